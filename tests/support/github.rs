//! The real `gh`, with no network, and a mock of GitHub's API for it on a local socket.
//!
//! The repositories are bare ones under `hub/`, which git reaches as `git@github.com:OWNER/shop.git`.

use super::tools::gh_release;
use super::{Project, Value, json, text};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use tiny_http::{Header, Response, Server};

#[derive(Default)]
pub struct State {
    hub: PathBuf,
    pub pulls: Vec<Value>,
    /// The body of every request.
    pub received: String,
    /// The account that has taken over all of `acme`'s repositories.
    pub moved_to: Option<&'static str>,
    /// An operation that fails, and its error.
    pub refuses: Option<(&'static str, &'static str)>,
}

pub struct GitHub {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    /// Gives the project these remotes, each a name and an owner. Main follows the first, which `../clone` is a clone of.
    pub fn start(project: &Project, remotes: &[(&str, &str)]) -> Self {
        let (socket, hub) = (project.root.join("github"), project.root.join("hub"));
        project.program(
            "gh",
            &format!("exec unshare -rn {} \"$@\"", gh_release().display()),
        );
        project.write(
            "../home/.config/gh/config.yml",
            format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display()),
        );
        project.write(
            "../home/.config/gh/hosts.yml",
            "github.com:\n  oauth_token: made-up\n  user: me\n  git_protocol: ssh\n",
        );
        project.program(
            "to-hub",
            &format!(
                "for last; do :; done; cd {} && exec sh -c \"$last\"",
                hub.display()
            ),
        );
        project.sh(
            "git config --global core.sshCommand to-hub; git config --global ssh.variant simple",
        );
        for (name, owner) in remotes {
            project.sh(&format!(
                "git clone -q --bare . ../hub/{owner}/shop.git; git remote add {name} git@github.com:{owner}/shop.git; git fetch -q {name}"
            ));
        }
        let (name, owner) = remotes[0];
        project.sh(&format!(
            "git branch -qu {name}/main; git clone -q git@github.com:{owner}/shop.git ../clone"
        ));

        let state = Arc::new(Mutex::new(State {
            hub,
            ..State::default()
        }));
        let server = Arc::new(Server::http_unix(&socket).unwrap());
        let github = Self {
            server: server.clone(),
            state: state.clone(),
        };
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let answer = state.lock().unwrap().answer(&body).to_string();
                let _ =
                    request.respond(Response::from_string(answer).with_header(
                        Header::from_bytes("content-type", "application/json").unwrap(),
                    ));
            }
        });
        github
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn pull(&self, number: usize) -> Value {
        self.state().pulls[number - 1].clone()
    }

    /// Squashes it into its base, and deletes its branch.
    pub fn merge(&self, project: &Project, number: usize) {
        let [head, base] = ["headRefName", "baseRefName"].map(|key| text(&self.pull(number)[key]));
        project.sh(&format!(
            "cd ../clone; git fetch -q; git checkout -qB {base} origin/{base}; git merge -q --squash origin/{head}; git commit -qm Squashed; git push -q origin {base} :{head}"
        ));
        self.state().pulls[number - 1]["state"] = json!("MERGED");
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    fn present_name<'a>(&self, owner: &'a str) -> &'a str {
        self.moved_to.filter(|_| owner == "acme").unwrap_or(owner)
    }

    fn answer(&mut self, request: &Value) -> Value {
        self.received += &format!("{request}\n");
        let (query, given) = (
            request["query"].as_str().unwrap_or_default(),
            &request["variables"],
        );
        let operation = query.split(['(', '{']).find_map(|part| {
            part.split_whitespace()
                .skip_while(|word| !["query", "mutation"].contains(word))
                .nth(1)
        });
        let owner = given["owner"].as_str().unwrap_or_default();
        let data = match operation.unwrap_or_default() {
            name if self.refuses.is_some_and(|(refused, _)| refused == name) => {
                Err(self.refuses.unwrap().1.to_owned())
            }
            "RepositoryInfo" => Ok(json!({ "repository": {
                "id": owner, "name": "shop", "owner": { "login": self.present_name(owner) }, "viewerPermission": "WRITE", "defaultBranchRef": { "name": "main" },
            }})),
            "PullRequestList" | "PullRequestForBranch" => {
                let has = |list: &Value, value: &Value| {
                    list.as_array().is_none_or(|list| list.contains(value))
                };
                let is = |wanted: &Value, value: &Value| wanted.is_null() || wanted == value;
                let found = self.pulls.iter().rev().filter(|pull| {
                    pull["owner"] == self.present_name(owner)
                        && has(&given["state"], &pull["state"])
                        && has(&given["states"], &pull["state"])
                        && is(&given["headBranch"], &pull["headRefName"])
                        && is(&given["headRefName"], &pull["headRefName"])
                });
                let nodes = Vec::from_iter(found);
                Ok(
                    json!({ "repository": { "pullRequests": { "totalCount": nodes.len(), "nodes": nodes }, "defaultBranchRef": { "name": "main" } } }),
                )
            }
            "PullRequestByNumber" => Ok(
                json!({ "repository": { "pullRequest": self.pulls[given["pr_number"].as_u64().unwrap() as usize - 1] } }),
            ),
            "PullRequestProjectItems" => {
                Ok(json!({ "repository": { "pullRequest": { "projectItems": { "nodes": [] } } } }))
            }
            "PullRequestCreate" => self.create(&given["input"]),
            "PullRequestUpdate" => {
                let pull = self
                    .pulls
                    .iter_mut()
                    .find(|pull| pull["id"] == given["input"]["pullRequestId"])
                    .unwrap();
                for key in ["title", "body", "baseRefName"]
                    .into_iter()
                    .filter(|key| !given["input"][key].is_null())
                {
                    pull[key] = given["input"][key].clone();
                }
                Ok(json!({ "updatePullRequest": { "__typename": "UpdatePullRequestPayload" } }))
            }
            other => Err(format!("the mock lacks {other}: {request}")),
        };
        data.map_or_else(
            |message| json!({ "errors": [{ "message": message }] }),
            |data| json!({ "data": data }),
        )
    }

    fn create(&mut self, input: &Value) -> Result<Value, String> {
        let (base_owner, head) = (text(&input["repositoryId"]), text(&input["headRefName"]));
        let (head_owner, branch) = head.split_once(':').unwrap_or((&base_owner, &head));
        for (owner, name) in [
            (head_owner, branch),
            (&base_owner, &text(&input["baseRefName"])),
        ] {
            let mut git = Command::new(super::which("git"));
            git.env_clear()
                .current_dir(self.hub.join(owner).join("shop.git"))
                .args(["show-ref", "-q", &format!("refs/heads/{name}")]);
            if !git.status().unwrap().success() {
                return Err(format!("{owner} has no branch {name}"));
            }
        }
        if text(&input["title"]).chars().count() > 256
            || text(&input["body"]).chars().count() > 65_536
        {
            return Err("the title or the body is too long".into());
        }
        let (number, repository) = (self.pulls.len() + 1, self.present_name(&base_owner));
        let (id, url) = (
            format!("PR{number}"),
            format!("https://github.com/{repository}/shop/pull/{number}"),
        );
        self.pulls.push(json!({
            "id": id, "number": number, "url": url, "state": "OPEN", "owner": repository,
            "title": input["title"], "body": input["body"], "isDraft": input["draft"], "baseRefName": input["baseRefName"], "headRefName": branch,
            "isCrossRepository": head_owner != base_owner, "headRepositoryOwner": { "login": self.present_name(head_owner) },
        }));
        Ok(json!({ "createPullRequest": { "pullRequest": { "id": id, "url": url } } }))
    }
}
