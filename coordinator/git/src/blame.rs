//! Which commit brought each line.

use crate::Git;
use jkz_proto::CommitId;

pub struct Blamed {
    /// Its number in the file on disk.
    pub line: u32,
    pub commit: CommitId,
    /// When that was committed.
    pub seconds: i64,
    /// Its file and its number in that commit.
    pub path: String,
    pub line_there: u32,
}

impl Git {
    /// The committed lines of the file, or only `line`. Changes of spacing are looked through.
    pub fn blame(&self, path: &str, line: Option<u32>) -> Vec<Blamed> {
        let only: Vec<String> = line.iter().map(|line| format!("-L{line},{line}")).collect();
        let call = self.call_with(
            &["core.quotePath=false"],
            &["blame", "--line-porcelain", "-w", "--no-textconv"],
        );
        // Git fails for a file that no commit has.
        let rows = call
            .args(&only)
            .args(&["--", path])
            .lines()
            .unwrap_or_default();
        let blamed = rows
            .split_inclusive(|row| row.starts_with('\t'))
            .filter_map(|rows| read_line(rows, path));
        blamed
            .filter(|one| one.commit.bytes().any(|digit| digit != b'0'))
            .collect()
    }
}

fn read_line(rows: &[String], asked: &str) -> Option<Blamed> {
    let field = |name: &str| rows.iter().find_map(|row| row.strip_prefix(name));
    let [commit, there, here, ..] = rows.first()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(Blamed {
        line: here.parse().ok()?,
        commit: CommitId::parse(commit).ok()?,
        seconds: field("committer-time ")?.parse().ok()?,
        // A name that git has to quote is taken never to have changed.
        path: field("filename ")
            .filter(|name| !name.starts_with('"'))
            .unwrap_or(asked)
            .to_owned(),
        line_there: there.parse().ok()?,
    })
}
