//! Passing a branch's unpushed commits through the gate.

use super::{Finding, Gate};
use jkz_git::{Git, Reader};
use jkz_proto::{CommitId, Failure, Result};
use std::collections::HashMap;

struct Commit {
    id: CommitId,
    parents: Vec<CommitId>,
    /// The name, the address and the date.
    author: [String; 3],
    message: String,
}

/// The commits made anew, so that they can leave.
pub struct Mended {
    pub tip: CommitId,
    pub rewritten: Vec<(CommitId, CommitId)>,
}

/// The commits of `tip` that the remote lacks, oldest first. `published` names what it has, as for `git rev-list`.
fn unpushed(git: &Git, tip: &str, published: &[String]) -> Result<Vec<Commit>> {
    let options = [
        "log",
        "-z",
        "--reverse",
        "--topo-order",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--date=raw",
        "--format=%H%n%P%n%an%n%ae%n%ad%n%B",
    ];
    let read = |row: &String| {
        let [id, parents, name, address, date, message] =
            row.splitn(6, '\n').collect::<Vec<_>>()[..]
        else {
            return Err(Failure::new("cannot read the branch's commits"));
        };
        Ok(Commit {
            id: CommitId::parse(id)?,
            parents: parents
                .split_whitespace()
                .map(CommitId::parse)
                .collect::<Result<_>>()?,
            author: [name, address, date].map(str::to_owned),
            message: message.to_owned(),
        })
    };
    git.call(&options)
        .args(&[tip, "--not"])
        .args(published)
        .args(&["--"])
        .fields()?
        .iter()
        .map(read)
        .collect()
}

impl Gate {
    /// Refuses a branch whose files cannot leave. What only its earlier commits or its messages have is taken out of
    /// those, or a chat could never mend its mistake. None if they can leave as they are.
    pub fn pass_branch(
        &self,
        reader: &Reader,
        tip: &CommitId,
        published: &[String],
    ) -> Result<Option<Mended>> {
        let git = reader.git();
        let commits = unpushed(git, tip, published)?;
        let mut findings: Vec<Finding> = Vec::new();
        for commit in &commits {
            findings.extend(self.in_commit(
                reader,
                &commit.id,
                &Vec::from_iter(commit.parents.iter().map(CommitId::as_str)),
            )?);
        }
        let parents = commits.iter().flat_map(|commit| &commit.parents);
        let known = Vec::from_iter(
            parents
                .filter(|parent| commits.iter().all(|commit| commit.id != **parent))
                .map(CommitId::as_str),
        );
        findings.retain(|finding| !finding.is_in(git, &known));
        self.refuse(&found_in(reader, tip, &findings)?)?;
        self.mend(reader, &commits, &findings)
    }

    /// A commit that has one of the `findings` becomes part of the next.
    fn mend(
        &self,
        reader: &Reader,
        commits: &[Commit],
        findings: &[Finding],
    ) -> Result<Option<Mended>> {
        let mut stand_ins: HashMap<&CommitId, Vec<CommitId>> = HashMap::new();
        let (mut messages, mut rewritten) = (Vec::new(), Vec::new());
        for commit in commits {
            let mut parents = Vec::new();
            for parent in commit.parents.iter().flat_map(|parent| {
                stand_ins
                    .get(parent)
                    .cloned()
                    .unwrap_or(vec![parent.clone()])
            }) {
                if !parents.contains(&parent) {
                    parents.push(parent);
                }
            }
            messages.push(self.cleaned(&commit.message));
            if !found_in(reader, &commit.id, findings)?.is_empty() {
                stand_ins.insert(&commit.id, parents);
                continue;
            }
            messages.dedup();
            let message = std::mem::take(&mut messages).join("\n");
            if parents != commit.parents || message != commit.message {
                let new = remake(reader, commit, &parents, &message)?;
                stand_ins.insert(&commit.id, vec![new.clone()]);
                rewritten.push((commit.id.clone(), new));
            }
        }
        Ok(rewritten
            .last()
            .cloned()
            .map(|(_, tip)| Mended { tip, rewritten }))
    }
}

fn found_in(reader: &Reader, commit: &str, findings: &[Finding]) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for finding in findings {
        if finding.is_still_in(reader, commit)? {
            found.push(finding.clone());
        }
    }
    Ok(found)
}

/// The hooks have seen these files already.
fn remake(
    reader: &Reader,
    commit: &Commit,
    parents: &[CommitId],
    message: &str,
) -> Result<CommitId> {
    let mut call = reader
        .git()
        .as_user(&["commit-tree", &format!("{}^{{tree}}", commit.id)]);
    for parent in parents {
        call = call.args(&["-p", parent]);
    }
    if reader.flag("commit.gpgSign")? == Some(true) {
        call = call.args(&["-S"]);
    }
    for (field, value) in ["NAME", "EMAIL", "DATE"].iter().zip(&commit.author) {
        call = call.env(&format!("GIT_AUTHOR_{field}"), value);
    }
    call.input(message).commit()
}
