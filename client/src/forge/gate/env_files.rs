//! What the checkout's ignored `.env` files hold. A value from there is a secret, whatever it looks like elsewhere.

use jkz_git::Reader;
use jkz_proto::json::decode;
use jkz_system::files::read_regular;
use jkz_system::redact;

/// A shorter value is found in code by chance.
const SHORTEST: usize = 8;

#[derive(Default)]
pub struct EnvFiles {
    pub secrets: Vec<String>,
    /// Each file's lines that set a value.
    settings: Vec<Vec<String>>,
}

/// What everybody uses on their own machine.
pub fn is_usual(password: &str) -> bool {
    [
        "postgres",
        "postgresql",
        "password",
        "rabbitmq",
        "minioadmin",
        "development",
        "localhost",
        "mariadb",
        "mongodb",
    ]
    .contains(&password)
}

pub fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with(".env") || name.ends_with(".env") || name == ".dev.vars"
}

fn name_and_value(row: &str) -> Option<(&str, &str)> {
    let (name, value) = row.strip_prefix("export ").unwrap_or(row).split_once('=')?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!name.starts_with('#') && !value.is_empty()).then_some((name.trim(), value))
}

impl EnvFiles {
    pub fn of(reader: &Reader) -> Self {
        let (git, mut found) = (reader.git(), Self::default());
        for path in git
            .ignored()
            .unwrap_or_default()
            .iter()
            .filter(|path| is_env_file(path))
        {
            let Ok(bytes) = std::fs::canonicalize(git.top.join(path))
                .and_then(|file| read_regular(&file, 1 << 20))
            else {
                continue;
            };
            found.add(&decode(&bytes));
        }
        found
    }

    fn add(&mut self, text: &str) {
        let rows = Vec::from_iter(
            text.lines()
                .map(str::trim)
                .filter(|row| name_and_value(row).is_some()),
        );
        for (name, value) in rows.iter().filter_map(|row| name_and_value(row)) {
            // An address may have a password in it.
            let within = redact::find(value).into_iter().map(|secret| &value[secret]);
            let all = within.chain(redact::is_secret_setting(name, value).then_some(value));
            self.secrets.extend(
                all.filter(|secret| secret.len() >= SHORTEST && !is_usual(secret))
                    .map(str::to_owned),
            );
        }
        self.settings
            .push(rows.into_iter().map(str::to_owned).collect());
    }

    /// If `text` is a copy of one, its longest line. A project's template may be just like it.
    pub fn copied_in(&self, path: &str, text: &str) -> Option<&String> {
        let is_template = [".example", ".sample", ".template", ".dist", ".md"]
            .iter()
            .any(|ending| path.ends_with(ending));
        let has = |setting: &String| text.lines().any(|row| row.trim() == setting);
        let copied = self
            .settings
            .iter()
            .filter(|rows| !is_template && rows.iter().all(has));
        copied.flatten().max_by_key(|row| row.len())
    }
}

#[test]
fn values_with_a_secrets_name_are_secrets_and_a_whole_copy_is_known() {
    let mut files = EnvFiles::default();
    files.add("# KEY=old\r\nexport DB_PASSWORD='plum tree 47'\r\nNODE_ENV=development\r\nREGION=us-east-1 # near\r\nAPI_KEY=\r\n");
    assert_eq!(files.secrets, ["plum tree 47"]);
    let copy = "NODE_ENV=development\nREGION=us-east-1 # near\nexport DB_PASSWORD='plum tree 47'\n";
    assert!(files.copied_in("env.bak", copy).is_some());
    assert!(
        files.copied_in(".env.example", copy).is_none()
            && files
                .copied_in("env.bak", "NODE_ENV=development\n")
                .is_none()
    );
}
