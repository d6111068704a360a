//! `jkz import`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::handoffs::found::send;
use crate::import::Found;
use crate::outcome::Outcome;
use jkz_proto::text::count;
use jkz_proto::{Failure, Result};
use jkz_system::project::Project;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    path: PathBuf,
    /// From a Session Watcher store, take other projects' handoffs too
    #[arg(long)]
    all: bool,
}

impl Command for Arguments {
    const NAME: &str = "import";
    const ABOUT: &str = "Read the saves or checkpoints of another tool";
    const EXAMPLES: &[&str] = &[
        "import .claude/session-cache.json",
        "import ~/.session-watcher/store.sqlite",
    ];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| import(context, &self.path, self.all))
    }
}

fn import(context: &Context, path: &Path, all: bool) -> Result<Outcome> {
    let is_ours = |dir: &str| {
        all || dir.is_empty()
            || Project::find(Path::new(dir))
                .is_ok_and(|project| project.state == context.project.state)
    };
    let Found { items, warnings } = Found::at(&context.cwd.join(path), &is_ours)?;
    if items.is_empty() {
        let why = if warnings.is_empty() {
            "give the file, or the folder of the project that it lies in".into()
        } else {
            warnings.join("; ")
        };
        return Err(
            Failure::no(format!("nothing to import was found in {}", path.display())).hint(why),
        );
    }
    let imported = send(context, items, false)?;
    let new = imported.iter().filter(|item| item.new).count();
    let rows = imported.iter().map(|item| {
        let kind = jkz_proto::json::words(&json!(item.kind));
        format!(
            "\n  {} {}{}: {}",
            kind,
            item.id,
            if item.new { "" } else { " (already here)" },
            item.preview
        )
    });
    let text = format!(
        "Imported {}.{}",
        count(new, "new item"),
        rows.collect::<String>()
    );
    Ok(
        Outcome::new(text, json!({ "imported": imported, "warnings": warnings }))
            .with_warnings(warnings),
    )
}
