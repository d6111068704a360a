//! Repositories and chats to measure in, with every setting at its default.

use crate::support::{Chat, Output, Project, Value, json};
use jkz_system::project::Project as Place;
use std::fs;
use std::fs::File;
use std::io::Write;
use std::process::Command;
use std::time::{Duration, SystemTime};

pub const CHATS: usize = 8;
pub const FILES: usize = 5_000;
pub const MANY_FILES: usize = 50_000;

/// A repository with one commit of `files` files.
pub fn project(files: usize) -> Project {
    let mut project = Project::empty();
    project.env.retain(|name, _| !name.starts_with("JKZ_"));
    add_files(&project, 0..files);
    project
}

/// Drops jkz from the page cache, so that it is read back from disk as it is after a reboot, and as `/bin/true` was.
/// How a file got into that cache sets the size of its pages there, and with it the cost of every start.
pub fn forget_binary() {
    let project = Project::empty();
    File::open(&project.binary).unwrap().sync_all().unwrap();
    let mut file = std::ffi::OsString::from("if=");
    file.push(&project.binary);
    Output::of(
        project
            .command("dd")
            .arg(file)
            .args(["iflag=nocache", "count=0"]),
        b"",
    )
    .ok();
}

pub fn place(project: &Project) -> Place {
    Place::opened_in(&project.dir).unwrap()
}

/// Fifty files to a folder, and twenty folders to a package.
pub fn path(file: usize) -> String {
    format!(
        "src/package{}/module{}/file{file}.py",
        file / 1000,
        file / 50 % 20
    )
}

/// Python of five lines a function.
pub fn source(file: usize, functions: usize) -> String {
    let function = |at| {
        format!(
            "def price_{at}(order):\n    total = order.sum({file})\n    return total + {at}_0\n\n\n"
        )
    };
    (0..functions).map(function).collect()
}

/// The file is dated an hour back, or git would not trust the index for it and would read it at every status.
fn write_old(project: &Project, path: &str, text: &str) {
    let path = project.dir.join(path);
    let create = || File::create(&path);
    let mut file = create()
        .or_else(|_| fs::create_dir_all(path.parent().unwrap()).and_then(|()| create()))
        .unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600))
        .unwrap();
}

/// Commits these files, packed as in a clone. The first hundred, which chats edit, have 300 lines.
pub fn add_files(project: &Project, files: std::ops::Range<usize>) {
    let mut stream = String::from(
        "commit refs/heads/main\ncommitter Dev <dev@example.com> now\ndata 8\nSources\n",
    );
    if files.start > 0 {
        stream += "from refs/heads/main^0\n";
    }
    let sources = files.map(|file| (path(file), source(file, if file < 100 { 60 } else { 4 })));
    for (path, text) in sources.chain([(".gitignore".into(), "node_modules/\n".into())]) {
        write_old(project, &path, &text);
        stream += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
    }
    Output::of(
        project
            .command("git")
            .args(["fast-import", "--quiet", "--date-format=now"]),
        stream.as_bytes(),
    )
    .ok();
    project.git(&["reset", "--quiet", "--refresh"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    flush(project);
}

pub fn add_ignored(project: &Project, files: usize) {
    for file in 0..files {
        write_old(
            project,
            &format!("node_modules/package{}/lib/file{file}.js", file / 25),
            "module.exports = {};\n",
        );
    }
    flush(project);
}

/// Writes out what the set-up left in the page cache, which would otherwise happen under the clock.
fn flush(project: &Project) {
    project.sh("sync");
}

pub fn session(number: usize) -> String {
    format!("{number:08x}-5a1e-4c0d-9b7f-3e2d1c0b4a59")
}

pub fn unstarted(project: &Project, number: usize) -> Chat<'_> {
    let mut chat = Chat::unstarted(project, &format!("chat{number}"), &project.dir);
    chat.session = session(number);
    chat
}

/// A live chat that has been given its task.
pub fn chat(project: &Project, number: usize) -> Chat<'_> {
    let mut chat = unstarted(project, number);
    chat.banner = chat.start("startup");
    chat.prompt(&format!(
        "Prices in module {number} are a cent off after a discount. Find out why, mend it and add a test."
    ));
    chat
}

pub fn chats(project: &Project, count: usize) -> Vec<Chat<'_>> {
    let chats: Vec<Chat> = (0..count).map(|number| chat(project, number)).collect();
    assert_eq!(project.live_names().len(), count);
    chats
}

/// Live chats, each with an uncommitted change in a file of its own.
pub fn working_chats(project: &Project) -> Vec<Chat<'_>> {
    let chats = chats(project, CHATS);
    for (number, chat) in chats.iter().enumerate() {
        chat.edit(&path(number), "total + 7_0", "round(total, 2)")
            .assert_silent();
    }
    chats
}

/// jkz as Claude Code runs it for `chat`.
pub fn jkz(project: &Project, chat: &Chat, args: &[&str]) -> Command {
    let mut command = project.command(&project.binary);
    command
        .env("CLAUDE_PID", chat.process.id().to_string())
        .env("CLAUDE_CODE_SESSION_ID", &chat.session);
    command.env("CLAUDE_PROJECT_DIR", &project.dir).args(args);
    command
}

/// A payload with the fields that Claude Code puts in every one.
pub fn payload(project: &Project, chat: &Chat, event: &str, mut fields: Value) -> Vec<u8> {
    fields["transcript_path"] = json!(
        project
            .home
            .join(format!(".claude/projects/shop/{}.jsonl", chat.session))
    );
    fields["prompt_id"] = json!(session(0xffff));
    fields["permission_mode"] = json!("default");
    fields["effort"] = json!({ "level": "medium" });
    chat.payload(event, fields)
}

/// What a model writes in a save.
pub fn save_body(number: usize) -> Value {
    json!({
        "summary": format!("Rounding of discounted prices, ticket{number}x: the cause is found and half mended."),
        "done": ["Reproduced the missing cent with a two-item order", "Moved rounding to the end of the sum"],
        "decisions": [{ "what": "Round once, on the total", "why": "Rounding each line loses up to a cent a line" }],
        "failed": ["Decimal contexts: the tax library resets them on every call"],
        "next_steps": ["Apply the same change to refunds", "Add a test with three discounts"],
        "gotchas": ["The fixtures hold prices as strings"],
        "paths_to_keep": [{ "path": path(0), "symbols": ["price_7"] }, { "path": path(1), "lines": [[10, 40]] }],
    })
}

/// The hooks that have given up on the coordinator, by jkz's own record.
pub fn failed_open(project: &Project) -> usize {
    let folder = project
        .root
        .join(format!("tmp/jkz-{}", jkz_proto::process::user_id()));
    assert!(
        folder.is_dir(),
        "jkz keeps its record somewhere other than {}",
        folder.display()
    );
    let record = fs::read_to_string(folder.join(format!("{}.failures", place(project).key())))
        .unwrap_or_default();
    eprint!("{record}");
    record.lines().count()
}

/// A field of the process's file under `/proc` that counts kibibytes, in mebibytes.
pub fn mebibytes(pid: u32, file: &str, field: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).expect("this section needs Linux");
    let row = text
        .lines()
        .find_map(|row| row.strip_prefix(field)?.strip_prefix(':'))
        .unwrap();
    row.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
