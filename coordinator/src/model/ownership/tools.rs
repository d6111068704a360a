//! What well-known tools write by themselves.

use jkz_weave::evidence::Step;

/// For each package manager: its names, the commands that change its manifests, those manifests, and its lock files.
const INSTALLERS: [[&str; 4]; 11] = [
    [
        "npm pnpm yarn bun deno",
        "install i add remove rm uninstall un update up upgrade version pkg init fix",
        "package.json deno.json pnpm-workspace.yaml",
        "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock",
    ],
    ["cargo", "add remove rm upgrade", "Cargo.toml", "Cargo.lock"],
    ["go", "get mod work", "go.mod go.work", "go.sum go.work.sum"],
    [
        "uv poetry pdm pixi",
        "add remove version",
        "pyproject.toml pixi.toml",
        "uv.lock poetry.lock pdm.lock pixi.lock",
    ],
    ["pipenv", "install uninstall", "Pipfile", "Pipfile.lock"],
    ["bundle", "add remove", "Gemfile", "Gemfile.lock"],
    [
        "composer",
        "require remove",
        "composer.json",
        "composer.lock",
    ],
    ["mix", "", "", "mix.lock"],
    ["dart flutter", "pub", "pubspec.yaml", "pubspec.lock"],
    ["pod swift", "", "", "Podfile.lock Package.resolved"],
    ["nix terraform", "", "", "flake.lock .terraform.lock.hcl"],
];

/// A step with one of these words may change layout and imports, and `make fmt` is one.
const FORMATTING: &str = "fmt format reformat fix write black isort autopep8 yapf rustfmt gofmt gofumpt goimports shfmt \
    autocorrect spotlessApply ktlintFormat pre-commit clang-format";
/// Programs that write the files which they, or their scripts, name.
const WRITERS: &str = "sed gsed perl awk gawk ruby python python3 node deno bun tsx php tee sponge sort ed patch cp mv \
    install rsync truncate touch sh bash zsh";
/// Other programs that are over before anyone can save a file.
const QUICK: &str = "cd pushd popd mkdir mktemp echo printf cat head tail grep rg find ls wc tr cut uniq jq test [ true set \
    export rm ln chmod git for done fi } diff date basename dirname";

/// The git commands that write files as the index or a commit has them.
const CHECKING_OUT: &str = "checkout restore reset switch merge pull rebase cherry-pick revert stash am rm read-tree checkout-index";

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// What an installer does with a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kept {
    Lock,
    /// People write there too.
    Manifest,
}

/// How the file of this name is kept by an installer that the step runs.
pub fn installs(step: &Step, name: &str) -> Option<Kept> {
    let (program, args) = step.program();
    let [_, verbs, manifests, locks] = INSTALLERS
        .iter()
        .find(|[programs, ..]| is_among(program, programs))?;
    let args = args
        .iter()
        .take_while(|word| *word != ">")
        .map(String::as_str);
    let operands: Vec<&str> = args
        .filter(|word| !word.starts_with('-') && *word != "2")
        .collect();
    if manifests.contains("package.json")
        && operands
            .first()
            .is_some_and(|verb| is_among(verb, "test t run start exec"))
    {
        return None;
    }
    // With nothing after it, `install` only installs what the manifest has.
    let adds = |at: usize| at + 1 < operands.len() || !is_among(operands[at], "install i");
    let changes_manifest = operands
        .iter()
        .position(|word| is_among(word, verbs))
        .is_some_and(adds);
    match is_among(name, locks) {
        true => Some(Kept::Lock),
        false => (changes_manifest && is_among(name, manifests)).then_some(Kept::Manifest),
    }
}

pub fn may_write(step: &Step) -> bool {
    let (program, args) = step.program();
    let runs_a_module = args.first().is_some_and(|first| first == "-m");
    let is_a_script = [".py", ".sh", ".js", ".mjs"]
        .iter()
        .any(|ending| program.ends_with(ending));
    step.redirects()
        || is_a_script
        || step.has("apply")
        || step.has("-exec")
        || (is_among(program, WRITERS) && !runs_a_module)
}

/// Whether it may take so long that someone saves a file meanwhile. A script that is spelt out is taken not to.
pub fn may_take_long(step: &Step) -> bool {
    let (program, args) = step.program();
    let runs_a_file = is_among(
        program,
        "python python3 node deno bun tsx ruby php sh bash zsh",
    ) && step.input.is_empty()
        && !args.iter().any(|arg| is_among(arg, "-c -e"));
    runs_a_file || !(program.is_empty() || is_among(program, QUICK) || is_among(program, WRITERS))
}

/// Whether a test runner keeps its snapshots at such a path.
pub fn is_snapshot(path: &str) -> bool {
    [".snap", ".snap.new", ".pending-snap", ".ambr"]
        .iter()
        .any(|ending| path.ends_with(ending))
        || ["__snapshots__/", "-snapshots/"]
            .iter()
            .any(|folder| path.contains(folder))
}

pub fn formats(step: &Step) -> bool {
    let is_formatting = |word: &str| {
        word.trim_start_matches('-')
            .split(':')
            .any(|part| is_among(part, FORMATTING))
    };
    let (program, args) = step.program();
    let is_a_tool = !is_among(program, QUICK) && (!is_among(program, WRITERS) || step.has("-m"));
    let name = program.split('.').next().unwrap_or_default();
    is_a_tool
        && !step.has("--check")
        && !step.has("--dry-run")
        && (is_formatting(name) || args.iter().any(|arg| is_formatting(arg)))
}

pub fn checks_out(step: &Step) -> bool {
    let (program, args) = step.program();
    let only_reads = step.has("list") || step.has("show");
    is_among(program, "git gh")
        && !only_reads
        && args.iter().take(4).any(|word| is_among(word, CHECKING_OUT))
}

#[cfg(test)]
mod tests {
    use super::*;
    use jkz_weave::evidence::steps;

    #[test]
    fn a_manifest_is_an_installers_only_when_it_adds_or_removes() {
        for (command, name, kept) in [
            (
                "cd web && npm install -D pad 2>&1 | tail",
                "package.json",
                Some(Kept::Manifest),
            ),
            ("npm install 2>&1", "package.json", None),
            ("npm audit", "package.json", None),
            ("npm install", "package-lock.json", Some(Kept::Lock)),
            ("npm run add", "package.json", None),
            ("echo 'npm install'", "package-lock.json", None),
            ("cargo test", "Cargo.lock", Some(Kept::Lock)),
            ("cargo test", "Cargo.toml", None),
            ("go mod tidy", "go.mod", Some(Kept::Manifest)),
            (
                "~/.local/bin/uv add httpx",
                "pyproject.toml",
                Some(Kept::Manifest),
            ),
        ] {
            assert_eq!(
                steps(command).iter().find_map(|step| installs(step, name)),
                kept,
                "{command}: {name}"
            );
        }
    }

    #[test]
    fn a_checker_is_no_formatter() {
        let formats = |command: &str| steps(command).iter().any(formats);
        assert_eq!(
            [
                "cargo fmt",
                "npm run lint:fix",
                "npx prettier --write .",
                "python3 -m black .",
                "./format.sh"
            ]
            .map(formats),
            [true; 5]
        );
        assert_eq!(
            [
                "npm run lint",
                "ruff check .",
                "tsc src/format.ts",
                "cargo fmt --check",
                "git commit -m fix"
            ]
            .map(formats),
            [false; 5]
        );
    }
}
