//! What well-known tools write by themselves.

/// For each package manager: its names, the commands that change its manifests, those manifests, and its lock files.
const INSTALLERS: [[&str; 4]; 11] = [
    [
        "npm pnpm yarn bun deno",
        "install i add remove rm uninstall un update up upgrade version pkg init audit",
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

/// A command with one of these words may change layout and imports, and `make fmt` is one.
const FORMATTING: &str = "fmt format reformat fix lint tidy style black isort ruff autopep8 yapf prettier eslint biome \
    rustfmt gofmt gofumpt goimports shfmt dprint rubocop ktlint spotless pre-commit clang-format";

/// The git commands that write files as the index or a commit has them.
const CHECKING_OUT: &str = "checkout restore reset switch merge pull rebase cherry-pick revert stash am rm read-tree checkout-index";

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// The words of each simple command in `text`, roughly, with programs' folders left off.
pub fn commands(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.split([';', '&', '|', '\n', '(', ')']).map(|command| {
        let words = command.split_whitespace();
        words.filter_map(|word| word.rsplit('/').next()).collect()
    })
}

/// Whether the file of this name is the own output of an installer that `command` runs.
pub fn installs(command: &str, name: &str) -> bool {
    INSTALLERS
        .iter()
        .any(|[programs, verbs, manifests, locks]| {
            let is_lock = is_among(name, locks);
            let writes_it = |words: Vec<&str>| {
                let Some(at) = words.iter().position(|word| is_among(word, programs)) else {
                    return false;
                };
                let operands: Vec<&&str> = words[at + 1..]
                    .iter()
                    .filter(|word| !word.starts_with('-') && !word.contains('>'))
                    .collect();
                let verb = operands.iter().position(|word| is_among(word, verbs));
                // With nothing after it, `install` only installs what the manifest has.
                let adds = verb.is_some_and(|at| {
                    at + 1 < operands.len()
                        || !operands[at].starts_with('i')
                        || *operands[at] == "init"
                });
                let only_runs = programs.contains("npm")
                    && operands
                        .first()
                        .is_some_and(|verb| is_among(verb, "test t run start exec"));
                !only_runs && (is_lock || adds)
            };
            (is_lock || is_among(name, manifests)) && commands(command).any(writes_it)
        })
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

pub fn formats(command: &str) -> bool {
    let is_formatting = |word: &str| {
        word.trim_start_matches('-')
            .split([':', '.'])
            .any(|part| is_among(part, FORMATTING))
    };
    let only_checks = |words: &[&str]| words.iter().any(|word| is_among(word, "--check --dry-run"));
    commands(command)
        .any(|words| !only_checks(&words) && words.into_iter().take(6).any(is_formatting))
}

pub fn checks_out(command: &str) -> bool {
    commands(command).any(|words| {
        let mut after_git = words
            .iter()
            .skip_while(|word| !is_among(word, "git gh"))
            .take(5);
        after_git.any(|word| is_among(word, CHECKING_OUT))
    })
}

#[test]
fn a_manifest_is_an_installers_only_when_it_adds_or_removes() {
    for (command, name, is_its) in [
        (
            "cd web && npm install -D pad 2>&1 | tail",
            "package.json",
            true,
        ),
        ("npm install 2>&1", "package.json", false),
        ("npm install", "package-lock.json", true),
        ("npm run add", "package.json", false),
        ("npm test", "package-lock.json", false),
        ("cargo test", "Cargo.lock", true),
        ("cargo test", "Cargo.toml", false),
        ("go mod tidy", "go.mod", true),
        ("~/.local/bin/uv add httpx", "pyproject.toml", true),
        ("make", "uv.lock", false),
    ] {
        assert_eq!(installs(command, name), is_its, "{command}: {name}");
    }
}
