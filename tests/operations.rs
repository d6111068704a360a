//! Operations: each is logged, can be undone, survives an interruption, and takes its turn.

mod interruptions;
mod parking;
mod submodules;
mod turns;
mod undoing;

use crate::support::*;

/// Two chats with one change each in `cart.py`.
fn both_in_the_cart(project: &Project) -> (Chat<'_>, Chat<'_>) {
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    bob.edit("cart.py", "return 2", "return 20").passed();
    (ann, bob)
}

pub fn cart_with(total: u32, tax: u32) -> String {
    let lines = CART
        .replace("return 1", "return TOTAL")
        .replace("return 2", &format!("return {tax}"));
    lines.replace("TOTAL", &total.to_string())
}

fn logged(project: &Project, field: &str) -> Vec<String> {
    column(&project.operations(&[]), field)
}

/// A place at which a script of the test's stops until it is let go.
struct Gate<'a>(&'a Project);

impl Gate<'_> {
    fn script(&self) -> String {
        let root = self.0.root.display();
        format!(
            "touch {root}/there; while [ -d {root} ] && [ ! -e {root}/go ]; do sleep 0.02; done"
        )
    }

    /// Stops git once its move of `main` has reached `state`.
    fn hold_main(&self, state: &str) {
        let hook = format!(
            "if [ $1 = {state} ] && grep -q ' refs/heads/main$'; then {}; fi",
            self.script()
        );
        self.0.script(".git/hooks/reference-transaction", &hook);
    }

    fn await_arrival(&self) {
        wait_until("the script is at the gate", || {
            self.0.root.join("there").exists()
        });
    }

    fn open(&self) {
        self.0.write("../go", "");
    }
}
