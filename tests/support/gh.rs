//! A stand-in for GitHub's `gh`, with the output that its manual gives for `pr list`, `pr create` and `pr edit`.

use super::{Project, Value, json};

/// It keeps its pull requests in `pulls.json`, newest first. As the real one does, `--head` goes by the name alone.
const PROGRAM: &str = r#"exec node -e '
    const text = { type: "string" };
    const options = { head: text, base: text, title: text, body: text, state: text, json: text, limit: text, draft: { type: "boolean" } };
    const { values: given, positionals: [, verb, number] } = util.parseArgs({ options, allowPositionals: true });
    const file = `${process.env.HOME}/pulls.json`;
    const pulls = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)) : [];
    if (verb == "list") {
        const found = pulls.filter(pull => (!given.head || pull.headRefName == given.head) && (given.state == "all" || pull.state == "OPEN"));
        console.log(JSON.stringify(found.map(pull => Object.fromEntries(given.json.split(",").map(key => [key, pull[key]])))));
    } else {
        if (verb == "create") {
            const number = pulls.length + 1;
            pulls.unshift({ number, url: `https://github.example/shop/shop/pull/${number}`, state: "OPEN",
                headRefName: given.head, baseRefName: given.base, title: given.title,
                isDraft: !!given.draft, isCrossRepository: false, headRepositoryOwner: { login: "shop" } });
        }
        const pull = verb == "create" ? pulls[0] : pulls.find(pull => pull.number == number);
        pull.body = given.body;
        fs.writeFileSync(file, JSON.stringify(pulls));
        console.log(pull.url);
    }
' -- "$@""#;

impl Project {
    pub fn with_gh(self) -> Self {
        self.program("gh", PROGRAM);
        self
    }

    pub fn pull_requests(&self) -> Value {
        std::fs::read(self.home.join("pulls.json"))
            .map_or(json!([]), |bytes| serde_json::from_slice(&bytes).unwrap())
    }
}
