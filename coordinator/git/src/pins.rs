//! The refs by which jkz keeps objects from `git gc`.
//!
//! Each lies directly under `refs/`, as the stash does. Git never pushes such a ref, not even with `--mirror`.

use crate::Git;
use jkz_proto::Result;

const FLAT: &str = "refs/jkz+";
/// Where earlier releases kept them, and where a fetch puts them.
pub const UNPINNED: &str = "refs/jkz/";

const SETTINGS: [&str; 4] = [
    crate::objects::DURABLE[0],
    crate::objects::DURABLE[1],
    "core.logAllRefUpdates=false",
    "core.filesRefLockTimeout=2000",
];

/// The ref of a pin. Its name is like a path, as in `parked/ID`.
pub fn pin_ref(name: &str) -> String {
    format!("{FLAT}{}", name.replace('/', "+"))
}

impl Git {
    /// Sets pins in one step, and deletes those with no object.
    pub fn pin(&self, pins: &[(String, Option<&str>)]) -> Result<()> {
        self.update_refs(pins.iter().map(|(name, id)| match id {
            Some(id) => format!("update {} {id}\n", pin_ref(name)),
            None => format!("delete {}\n", pin_ref(name)),
        }))
    }

    /// Makes a pin of each ref under [`UNPINNED`] that begins with `folder`. Returns their names.
    pub fn pin_refs_in(&self, folder: &str) -> Result<Vec<String>> {
        let rows = self
            .call(&[
                "for-each-ref",
                "--format=%(objectname) %(refname)",
                &format!("{UNPINNED}{folder}"),
            ])
            .lines()?;
        let found = Vec::from_iter(
            rows.iter()
                .filter_map(|row| row.split_once(&format!(" {UNPINNED}"))),
        );
        self.update_refs(found.iter().map(|(id, name)| {
            format!("update {} {id}\ndelete {UNPINNED}{name}\n", pin_ref(name))
        }))?;
        Ok(found.into_iter().map(|(_, name)| name.to_owned()).collect())
    }

    fn update_refs(&self, orders: impl Iterator<Item = String>) -> Result<()> {
        let orders: String = orders.collect();
        if orders.is_empty() {
            return Ok(());
        }
        self.call_with(&SETTINGS, &["update-ref", "--stdin"])
            .input(orders)
            .run()
    }
}
