//! Three chats add features to a generated program, in and around each other's lines. Whatever is committed, or is left
//! after a discard, is really run.

use crate::support::*;
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    JavaScript,
    Python,
}

#[derive(Clone)]
enum Step {
    /// Adds the value of this expression to the result.
    Add(String),
    Let(String, String),
    /// Runs its steps if the item has this key.
    If(String, Vec<Step>),
    Blank,
}

#[derive(Clone)]
struct Program {
    parameters: Vec<String>,
    is_wrapped: bool,
    steps: Vec<Step>,
    /// The functions of the other file. Each returns its own name.
    helpers: Vec<String>,
    imported: Vec<String>,
    /// The variable that is returned, if it is not the list itself.
    result: Option<String>,
}

/// The result has `marker`, and lacks it once the item lacks `key`.
struct Feature {
    marker: String,
    key: Option<String>,
}

impl Program {
    fn files(&self, language: Language) -> [(&'static str, String); 2] {
        let is_python = language == Language::Python;
        let mut parameters = vec!["item".to_owned()];
        parameters.extend(
            self.parameters
                .iter()
                .map(|name| format!("{name}='{name}'")),
        );
        let parameters = match self.is_wrapped {
            true => format!("\n    {},\n", parameters.join(",\n    ")),
            false => parameters.join(", "),
        };
        let mut steps = vec![Step::Let("parts".into(), "[]".into())];
        steps.extend(self.steps.clone());
        steps.extend(self.result.iter().map(|name| {
            Step::Let(
                name.clone(),
                format!("[{}parts, '{name}']", if is_python { "*" } else { "..." }),
            )
        }));
        let (body, result) = (
            render(&steps, 1, language),
            self.result.as_deref().unwrap_or("parts"),
        );
        let imported = self.imported.join(", ");
        let helpers = |one: fn(&String) -> String| {
            self.helpers.iter().map(one).collect::<Vec<_>>().join("\n")
        };
        match language {
            Language::Python => [
                (
                    "helpers.py",
                    helpers(|name| format!("def {name}():\n    return '{name}'\n\n")),
                ),
                (
                    "label.py",
                    format!(
                        "from helpers import {imported}\n\n\ndef label({parameters}):\n{body}    return {result}\n"
                    ),
                ),
            ],
            Language::JavaScript => [
                (
                    "helpers.mjs",
                    helpers(|name| {
                        format!("export function {name}() {{\n    return '{name}';\n}}\n")
                    }),
                ),
                (
                    "label.mjs",
                    format!(
                        "import {{ {imported} }} from './helpers.mjs';\n\nexport function label({parameters}) {{\n{body}    return {result};\n}}\n"
                    ),
                ),
            ],
        }
    }

    /// Makes one random change, and returns what that adds.
    fn change(&mut self, name: &str, random: &mut Rng) -> Option<Feature> {
        let (mut marker, mut key, at) = (name.to_owned(), None, random.usize(..=self.steps.len()));
        let literal = Step::Add(format!("'{name}'"));
        let mut add_to = |value: &str| {
            marker = format!("{value}{name}");
            format!(" + '{name}'")
        };
        match random.u8(..9) {
            0 => {
                key = Some(name.to_owned());
                self.steps
                    .splice(at..at, [Step::If(name.into(), vec![literal]), Step::Blank]);
            }
            1 => {
                let blocks = self.steps.iter_mut().filter_map(|step| {
                    if let Step::If(key, steps) = step {
                        Some((key, steps))
                    } else {
                        None
                    }
                });
                let (condition, steps) = random.choice(Vec::from_iter(blocks))?;
                steps.insert(random.usize(..=steps.len()), literal);
                key = Some(condition.clone());
            }
            2 => drop(self.steps.splice(
                at..at,
                [
                    Step::Let(name.into(), format!("'{name}'")),
                    Step::Add(name.into()),
                ],
            )),
            3 => {
                let locals = self.steps[..at].iter().filter_map(|step| {
                    if let Step::Let(name, _) = step {
                        Some(name)
                    } else {
                        None
                    }
                });
                let local = random
                    .choice(Vec::from_iter(locals.chain(&self.parameters)))?
                    .clone();
                self.steps
                    .insert(at, Step::Add(local.clone() + &add_to(&local)));
            }
            4 => {
                self.helpers
                    .insert(random.usize(..=self.helpers.len()), name.into());
                self.imported.push(name.into());
                self.steps.insert(at, Step::Add(format!("{name}()")));
            }
            5 => {
                let helper = random.choice(&self.helpers)?.clone();
                self.imported
                    .extend((!self.imported.contains(&helper)).then(|| helper.clone()));
                self.steps
                    .insert(at, Step::Add(format!("{helper}(){}", add_to(&helper))));
            }
            6 => {
                self.parameters.push(name.into());
                self.is_wrapped |= random.bool();
                self.steps.insert(at, Step::Add(name.into()));
            }
            7 => {
                let inner = self
                    .steps
                    .get(at)
                    .filter(|step| matches!(step, Step::Add(_) | Step::If(..)))?
                    .clone();
                self.steps[at] = Step::If(name.into(), vec![inner, literal]);
                key = Some(name.to_owned());
            }
            _ if self.result.is_none() => self.result = Some(name.into()),
            _ => return None,
        }
        Some(Feature { marker, key })
    }
}

fn render(steps: &[Step], depth: usize, language: Language) -> String {
    let indent = "    ".repeat(depth);
    let line = |step: &Step| match (step, language) {
        (Step::Blank, _) => "\n".to_owned(),
        (Step::Add(value), Language::Python) => format!("{indent}parts.append({value})\n"),
        (Step::Add(value), _) => format!("{indent}parts.push({value});\n"),
        (Step::Let(name, value), Language::Python) => format!("{indent}{name} = {value}\n"),
        (Step::Let(name, value), _) => format!("{indent}const {name} = {value};\n"),
        (Step::If(key, steps), Language::Python) => format!(
            "{indent}if item('{key}'):\n{}",
            render(steps, depth + 1, language)
        ),
        (Step::If(key, steps), _) => format!(
            "{indent}if (item('{key}')) {{\n{}{indent}}}\n",
            render(steps, depth + 1, language)
        ),
    };
    steps.iter().map(line).collect()
}

#[track_caller]
fn assert_works(
    project: &Project,
    language: Language,
    folder: &str,
    features: &[&Feature],
    seed: u64,
) {
    let keys = Vec::from_iter(
        features
            .iter()
            .map(|feature| feature.key.clone().unwrap_or_default()),
    );
    let keys = json!([&[String::new()][..], &keys].concat());
    let script = match language {
        Language::Python => {
            format!(
                "from label import label\nfor lacking in {keys}: print(*label(lambda key: key != lacking))"
            )
        }
        Language::JavaScript => {
            format!(
                "import {{ label }} from './label.mjs'; for (const lacking of {keys}) console.log(...label(key => key != lacking))"
            )
        }
    };
    let (program, options) = if language == Language::Python {
        (which("python3"), &["-Bc"][..])
    } else {
        (which("node"), &["--input-type=module", "-e"][..])
    };
    let mut command = project.command(program);
    let output = Output::of(
        command
            .args(options)
            .arg(script)
            .current_dir(project.dir.join(folder)),
        b"",
    );
    let results = Vec::from_iter(
        output
            .stdout
            .lines()
            .map(|row| Vec::from_iter(row.split(' '))),
    );
    let is_right = |(at, feature): (usize, &&Feature)| {
        let has_it = |row: usize| {
            results
                .get(row)
                .is_some_and(|result| result.contains(&feature.marker.as_str()))
        };
        has_it(0) && has_it(at + 1) == feature.key.is_none()
    };
    let markers = Vec::from_iter(features.iter().map(|feature| &feature.marker));
    assert!(
        features.iter().enumerate().all(is_right),
        "seed {seed} lacks some of {markers:?}:\n{}{}\n{}",
        output.stdout,
        output.stderr,
        project.sh(&format!("cat {folder}/*.*; git diff"))
    );
}

/// Returns how many commits went through at the first try.
fn play(language: Language, seed: u64) -> usize {
    let (project, mut random) = (Project::empty(), Rng::with_seed(seed));
    let old_step = |name: &str| Step::If(name.into(), vec![Step::Add(format!("'{name}'"))]);
    let steps = vec![
        old_step("code"),
        Step::Blank,
        Step::Add("first()".into()),
        old_step("size"),
        Step::Blank,
    ];
    let mut program = Program {
        parameters: Vec::new(),
        is_wrapped: false,
        steps,
        helpers: vec!["first".into()],
        imported: vec!["first".into()],
        result: None,
    };
    let old = [("code", true), ("size", true), ("first", false)].map(|(name, has_key)| Feature {
        marker: name.into(),
        key: has_key.then(|| name.into()),
    });
    program
        .files(language)
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    project.commit_all("Start");

    let chats = ["ann", "bob", "cat"].map(|name| project.chat(name));
    let mut features: [Vec<Feature>; 3] = Default::default();
    for number in 0..6 {
        let (chat, mut changed) = (random.usize(..3), program.clone());
        let Some(feature) = changed.change(&format!("{}{number}", chats[chat].name), &mut random)
        else {
            continue;
        };
        for (path, text) in changed
            .files(language)
            .iter()
            .filter(|(path, text)| project.read(path) != *text)
        {
            let answer = chats[chat].write(path, text);
            assert_eq!(
                answer.decision,
                "",
                "seed {seed}: {answer:?}\n{}\n{text}",
                project.read(path)
            );
        }
        program = changed;
        features[chat].push(feature);
    }
    let of = |chats: &[usize]| {
        Vec::from_iter(
            old.iter()
                .chain(chats.iter().flat_map(|&chat| &features[chat])),
        )
    };

    for chat in (0..3).filter(|&chat| !features[chat].is_empty()) {
        let before = project.git(&["diff"]);
        chats[chat].jkz(&["discard"]);
        assert_works(
            &project,
            language,
            ".",
            &of(&[(chat + 1) % 3, (chat + 2) % 3]),
            seed,
        );
        if project.git(&["diff"]) != before {
            chats[chat].jkz(&["undo"]).ok();
        }
    }
    let (mut order, mut committed) = ([0, 1, 2], Vec::new());
    random.shuffle(&mut order);
    for chat in order
        .into_iter()
        .filter(|&chat| chats[chat].jkz(&["commit", "-m", "Feature"]).code == 0)
    {
        committed.push(chat);
        project.sh("mkdir -p ../committed; git archive HEAD | tar x -C ../committed");
        assert_works(&project, language, "../committed", &of(&committed), seed);
    }
    committed.len()
}

/// `JKZ_TEST_SEEDS` runs more of them.
fn play_all(language: Language) {
    let seeds = std::env::var("JKZ_TEST_SEEDS").map_or(12, |count| count.parse().unwrap());
    let commits: usize = (0..seeds).map(|seed| play(language, seed)).sum();
    assert!(
        commits as u64 > seeds,
        "only {commits} commits went through"
    );
}

#[test]
fn in_javascript() {
    play_all(Language::JavaScript);
}

#[test]
#[ignore = "needs Python"]
fn in_python() {
    play_all(Language::Python);
}
