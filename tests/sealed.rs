//! Real installers and build tools in a view: they find that chat's code alone, and change nothing of the checkout's.

use crate::support::tools::{node_tools, python_tools};
use crate::support::*;

const PYPROJECT: &str = "[project]\nname = 'shop'\nversion = '1'\n[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n";
const PRINT: &str = "-Ic 'import shop; print(shop.total(), shop.tax())'";

/// The names, contents and link targets of all that lies in these folders.
fn contents(project: &Project, folders: &str) -> String {
    let files = format!("find {folders} -name .git -prune -o -name __pycache__ -prune -o");
    project.sh(&format!(
        "({files} -printf '%p %l\\n'; {files} -type f -exec cksum {{}} +) | sort"
    ))
}

/// Each chat changes one number in `file`, and `line` prints both numbers.
fn assert_sealed(project: &Project, file: &str, line: &str, folders: &str) {
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit(file, "return 1", "return 10");
    bob.edit(file, "return 2", "return 20");
    assert_eq!(project.sh(line), "10 20\n");
    let before = contents(project, folders);
    for _ in 0..2 {
        assert_eq!(ann.jkz(&["check", "--", line]).ok(), "10 2\n");
        assert_eq!(bob.jkz(&["check", "--", line]).ok(), "1 20\n");
    }
    assert_eq!(contents(project, folders), before);
}

fn python_package(pyproject: &str) -> Project {
    let project = Project::new();
    project.write("pyproject.toml", pyproject);
    project.write("src/shop/__init__.py", CART);
    project.write(".gitignore", ".venv\n*.egg-info\n__pycache__\nuv.lock\n");
    project.commit_all("Package");
    project
}

#[test]
#[ignore = "needs Python with venv"]
fn pip_in_an_environment_within_the_checkout_or_outside_it() {
    for place in ["shop/.venv", "outer"] {
        let (mut project, tools) = (
            python_package("[project]\nname = 'shop'\nversion = '1'\n"),
            python_tools(),
        );
        let (environment, tools) = (
            project.root.join(place).display().to_string(),
            tools.display(),
        );
        project.sh(&format!(
            "{tools}/python -m venv --without-pip {environment}
            cp -r {tools}/../lib/*/site-packages/pip* {tools}/../lib/*/site-packages/*tools* {tools}/../lib/*/site-packages/_distutils_hack {environment}/lib/*/site-packages"
        ));
        project.env.insert(
            "PATH".into(),
            format!("{environment}/bin:{}", project.env["PATH"]),
        );
        project
            .env
            .insert("VIRTUAL_ENV".into(), environment.clone());
        let line = format!(
            "python -m pip install -q --no-index --no-build-isolation -e . && python {PRINT}"
        );
        assert_sealed(
            &project,
            "src/shop/__init__.py",
            &line,
            &format!(". {environment}"),
        );
    }
}

#[test]
#[ignore = "needs Python with venv"]
fn uv() {
    let (project, tools) = (python_package(PYPROJECT), python_tools());
    let line = format!(
        "{0}/uv run -q --offline --python {0}/python python {PRINT}",
        tools.display()
    );
    assert_sealed(&project, "src/shop/__init__.py", &line, ".");
}

#[test]
fn npm_and_pnpm() {
    let pnpm = node_tools().join(".bin/pnpm").display().to_string();
    for (install, version) in [
        ("npm install --offline --no-audit --no-fund".into(), "*"),
        (
            format!("CI=1 {pnpm} install --offline --no-frozen-lockfile"),
            "workspace:*",
        ),
    ] {
        let project = Project::new().with_node();
        let package = json!({ "workspaces": ["packages/*"], "dependencies": { "cart": version } });
        project.write("package.json", package.to_string());
        project.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
        project.write(
            "packages/cart/package.json",
            json!({ "name": "cart", "version": "1.0.0", "bin": "cli.js" }).to_string(),
        );
        project.script("packages/cart/cli.js", "");
        project.write(
            "packages/cart/cli.js",
            "#!/usr/bin/env node\nconst cart = require(process.cwd() + '/node_modules/cart');\nconsole.log(cart.total(), require('.').tax());\n",
        );
        project.write(
            "packages/cart/index.js",
            "exports.total = () => { return 1 };\nexports.tax = () => { return 2 };\n",
        );
        project.write(".gitignore", "node_modules/\n");
        project.sh(&install);
        project.commit_all("Workspace");
        let line = format!(
            "{install} >&2 && echo $PWD > node_modules/generated && node_modules/.bin/cart"
        );
        assert_sealed(&project, "packages/cart/index.js", &line, ".");
    }
}

#[test]
fn cargo_with_its_own_folder_or_a_shared_one() {
    for is_shared in [false, true] {
        let mut project = Project::new();
        project.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n");
        project.write(
            "src/main.rs",
            "fn total() -> u8 { return 1 }\nfn tax() -> u8 { return 2 }\nfn main() { println!(\"{} {}\", total(), tax()) }\n",
        );
        project.write(".gitignore", "target\nCargo.lock\n");
        project.commit_all("Crate");
        let built = project.root.join("built");
        std::fs::create_dir(&built).unwrap();
        project
            .env
            .extend(is_shared.then(|| ("CARGO_TARGET_DIR".into(), built.display().to_string())));
        let toolchain = std::path::Path::new(env!("CARGO"))
            .parent()
            .unwrap()
            .display();
        project.env.insert(
            "PATH".into(),
            format!("{toolchain}:{}", project.env["PATH"]),
        );
        assert_sealed(
            &project,
            "src/main.rs",
            "cargo run -q --offline",
            ". ../built",
        );
    }
}
