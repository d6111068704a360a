//! What the model is told when the user types one of jkz's commands. Each host gets these in its own form.
//!
//! A prompt has `{tool}`, `{find it}`, `{arguments}` and `{memory}` for a host's own words. The text in `{shell:…}`,
//! `{plan:…}` and `{crons:…}` is only for a host that has such a thing.

use super::host::Profile;

pub struct Prompt {
    pub name: &'static str,
    source: &'static str,
}

macro_rules! prompts {
    ($($name:literal)+) => { &[$(Prompt { name: $name, source: include_str!(concat!($name, ".md")) }),+] };
}

pub const ALL: &[Prompt] = prompts!(
    "save" "load" "quit" "send" "chats" "status" "crons" "checkpoint" "checkpoints" "restore" "rewind" "new-chat" "fork"
    "claim" "share" "commit" "pr" "pull" "land" "why"
);

impl Prompt {
    fn parts(&self) -> (&'static str, &'static str) {
        self.source
            .trim_start_matches("---\n")
            .split_once("---\n")
            .expect("every prompt has a header")
    }

    /// Its description, the hint for its arguments and the tools that it may use, as YAML.
    pub fn header(&self, host: &Profile) -> String {
        self.parts().0.replace("{tool}", host.tool_prefix)
    }

    pub fn description(&self) -> &'static str {
        self.parts()
            .0
            .lines()
            .find_map(|row| row.strip_prefix("description: "))
            .unwrap_or_default()
    }

    pub fn body(&self, host: &Profile) -> String {
        let find_it = host
            .tool_search
            .map(|tool| format!(" (if it is not loaded, load it with {tool})"));
        let mut text = self
            .parts()
            .1
            .replace("{tool}", host.tool_prefix)
            .replace("{find it}", &find_it.unwrap_or_default());
        let optional = [
            ("{shell:", host.shell_reaches_jkz),
            ("{plan:", host.asks_in_plan_mode),
            ("{crons:", host.cron_tool.is_some()),
        ];
        for (mark, applies) in optional {
            while let Some((before, rest)) = text.split_once(mark) {
                let (part, after) = rest.split_once('}').expect("every mark is closed");
                text = [before, if applies { part } else { "" }, after].concat();
            }
        }
        text.replace("{memory}", host.memory_file)
            .replace("{arguments}", host.arguments)
    }
}

#[test]
fn no_prompt_keeps_a_mark_or_names_what_its_host_lacks() {
    for host in super::ALL.iter().map(|host| host.profile()) {
        let all: String = ALL
            .iter()
            .map(|prompt| prompt.header(host) + &prompt.body(host))
            .collect();
        for mark in [
            "{tool", "{find", "{argu", "{memory", "{shell", "{plan", "{crons",
        ] {
            assert!(!all.contains(mark), "{mark} in {}", host.name);
        }
        assert_eq!(all.contains("ToolSearch"), host.tool_search.is_some());
        assert_eq!(all.contains("Create each cron"), host.cron_tool.is_some());
        assert_eq!(all.contains("run `jkz "), host.shell_reaches_jkz);
    }
}
