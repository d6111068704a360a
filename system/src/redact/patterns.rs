//! Secrets that are known by their format, or by their place in a command.

use super::looks::{is_random, is_stand_in};
use leakguard::{Kind, Redactor};
use regex::bytes::{Regex, RegexBuilder};
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

/// Its rules for `sk-`, private keys and URLs also take ordinary text, so jkz has its own for those.
static PROVIDERS: LazyLock<Redactor> = LazyLock::new(|| {
    use Kind::*;
    Redactor::only(&[
        Jwt,
        AwsAccessKey,
        GitHubToken,
        SlackToken,
        StripeKey,
        GoogleApiKey,
        TelegramToken,
        DiscordToken,
    ])
});

/// A pattern whose last group that matches is the secret. It is compiled only once a text holds one of its `cues`.
struct Rule {
    /// In lower case, with `|` between them.
    cues: &'static str,
    /// `VALUE` stands for one word of the shell, and `ARGS` for any arguments.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
    compiled: OnceLock<Regex>,
}

const VALUE: &str = r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';|&]+))"#;
const ARGS: &str = r"(?:[^\n|;&]|\\\n)*?";

/// Whatever stands in that place is a secret.
const fn placed(cues: &'static str, pattern: &'static str) -> Rule {
    Rule {
        cues,
        pattern,
        is_secret: |value| !is_stand_in(value),
        compiled: OnceLock::new(),
    }
}

/// Only a random value there is one.
const fn random(cues: &'static str, pattern: &'static str) -> Rule {
    Rule {
        cues,
        pattern,
        is_secret: |value| is_random(value) && !is_stand_in(value),
        compiled: OnceLock::new(),
    }
}

static RULES: [Rule; 23] = [
    Rule {
        cues: "private key",
        pattern: r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[rn])*(?:[\w-]+: [^\n\\]*\n|[A-Za-z0-9+/=]{20,}))*(?:(?:(?:\s|\\[rn])+[A-Za-z0-9+/=]+){0,2}(?:\s|\\[rn])*-----END [A-Z ]*-----)?)",
        is_secret: |key| {
            !key.ends_with("-----")
                || key.contains("-----END") && key.contains(['\n', '\\'])
                || key.len() > 100
        },
        compiled: OnceLock::new(),
    },
    random(
        "sk-|k_live_|k_test_|whsec_|github_pat_|glpat-|glsa_|xox|xapp-|npm_|pypi-|hf_|sg.|_v1_|shpat_|hvs.|dckr_pat_|lin_api_|ntn_|gsk_|xai-|pplx-|r8_|tskey-|age-secret|sbp_|dapi|ya29.|gocspx-|aiza|ghp_",
        r"\b((?:sk-|[sr]k_(?:live|test)_|whsec_|github_pat_|ghp_|glpat-|glsa_|xox[a-z]-|xapp-|npm_|pypi-|hf_|SG\.|do[opr]_v1_|shpat_|hvs\.|dckr_pat_|lin_api_|ntn_|gsk_|xai-|pplx-|r8_|tskey-|AGE-SECRET-KEY-|sbp_|dapi|ya29\.|GOCSPX-|AIza)[\w-]{16,}(?:\.[\w-]{16,})?)",
    ),
    random(
        "hooks.slack|/webhook",
        r"(?:hooks\.slack\.com/services|/webhooks?)/([\w/-]{20,})",
    ),
    random(
        "${",
        r"(?i)\$\{\w*(?:passw|secret|token|_key)\w*:?[-=]([^}\s]+)\}",
    ),
    placed("://", r#"://[^\s/:@"']*:([^\s/"']+|[^\s/"'\d][^\s"']*)@"#),
    random("://", r#"://([^\s/:@"']+):?@"#),
    random(
        "authorization",
        r#"(?i)authorization\\?["']?\s*[:=,]\s*\\?["']?[a-z-]+ +([\w.~+/=:-]{8,})"#,
    ),
    placed(
        "basic ",
        r"(?i:authorization)\W+Basic +([A-Za-z0-9+/]{8,}=*)",
    ),
    random(
        "cookie|curl",
        r#"(?:(?i:cookie): *| (?:-b|--cookie) +["']?)(?:[\w.-]+=[^;\s"']{0,11}; *)*[\w.-]+=([^\s"']+(?:; [^\s"']+)*)"#,
    ),
    placed(
        "curl|http ",
        r#"\b(?:curl ARGS(?:-u|--user|--proxy-user)|http ARGS(?:-a|--auth))[ =]?['"]?[^\s:]+:([^\s'"]+)"#,
    ),
    random("curl", r#"\bcurl ARGS(?:-u|--user)[ =]?['"]?([^\s:]+):"#),
    placed(
        "mysql|mariadb|7z|rar ",
        r"\b(?:mysql\w*|mariadb[\w-]*|7za?|u?n?rar)\bARGS -pVALUE",
    ),
    placed(
        "login|sshpass|mongo",
        r"\b(?:(?:docker|podman|registry|az|oc|cf|oras|skopeo) login|mongo(?:sh|dump|restore|import|export)?)(?: ARGS)? -p +VALUE|\bsshpass -p *VALUE",
    ),
    placed(
        "redis-cli|valkey-cli",
        r"-cli\bARGS (?:-a|(?i:auth)) +VALUE",
    ),
    placed(
        "sqlcmd|zip |bcp |mosquitto|ipmitool",
        r"\b(?:sqlcmd|bcp|(?:un)?zip|mosquitto_\w+|ipmitool)\bARGS -P *VALUE",
    ),
    placed(
        "ldap|-generic-password",
        r"\b(?:ldap[a-z]+|add-generic-password)\bARGS -w +VALUE",
    ),
    placed(
        "openssl|smbclient|lftp",
        r#"(?: pass:|\bopenssl enc ARGS-k |\bsmbclient ARGS-U ['"]?[^\s%]+%|\blftp ARGS-u [^\s,]+,)VALUE"#,
    ),
    placed(
        "stdin|sudo -s|--with-token|chpasswd|secret ",
        r"\b(?:echo|printf)(?: -n| '%s')? VALUE *\|ARGS(?:-stdin|sudo -S|--with-token|chpasswd|secret (?:set|create|put))",
    ),
    placed(
        "htpasswd|rabbitmqctl",
        r"\b(?:htpasswd -\w*b\w* \S+|rabbitmqctl (?:add_user|change_password)) \S+ VALUE",
    ),
    placed(
        "identified |secret set",
        r"(?i)\bidentified (?:with \w+ )?by '([^'\n]+)'|\bsecret set ARGS(?:-b|--body|--value)[ =]VALUE",
    ),
    placed(
        "@tcp(|sqlplus",
        r#"\w:([^\s:"'@]+)@tcp\(|\bsqlplus ARGS\w/([^\s@]+)"#,
    ),
    random(
        "reset|invite|verify|/services/",
        r"://\S*/(?:[\w-]*(?:reset|invite|verify)[\w-]*|services/\w+/\w+)/([\w-]{20,})",
    ),
    random("vault ", r"\bvault (?:login|operator unseal) VALUE"),
];

impl Rule {
    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let pattern = self.pattern.replace("VALUE", VALUE).replace("ARGS", ARGS);
            RegexBuilder::new(&pattern)
                .unicode(false)
                .build()
                .expect("the patterns are valid")
        })
    }
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = PROVIDERS
        .find(text)
        .into_iter()
        .map(|found| found.start..found.end)
        .collect();
    secrets.retain(|secret| !is_stand_in(&text[secret.clone()]));
    let lower = text.to_ascii_lowercase();
    for rule in RULES
        .iter()
        .filter(|rule| rule.cues.split('|').any(|cue| lower.contains(cue)))
    {
        let found = rule
            .regex()
            .captures_iter(text.as_bytes())
            .filter_map(|groups| groups.iter().flatten().last());
        secrets.extend(
            found
                .map(|group| group.range())
                .filter(|range| text.get(range.clone()).is_some_and(rule.is_secret)),
        );
    }
    secrets
}

#[test]
fn every_pattern_compiles() {
    assert!(RULES.iter().all(|rule| rule.regex().captures_len() > 1));
}
