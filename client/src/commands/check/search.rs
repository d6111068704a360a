//! Finding the smallest sets of owners under whose changes a command fails, in few runs.

use jkz_proto::Result;
use std::collections::BTreeSet;

pub type Owners = BTreeSet<usize>;

/// `fails` is never asked twice about one set. An empty set in the result says that it fails with nobody's changes.
pub fn smallest_failing(
    owners: usize,
    fails: impl FnMut(&Owners) -> Result<bool>,
) -> Result<Vec<Owners>> {
    let (mut ask, mut known) = (fails, std::collections::BTreeMap::new());
    let mut fails = |set: &Owners| -> Result<bool> {
        if !known.contains_key(set) {
            known.insert(set.clone(), ask(set)?);
        }
        Ok(known[set])
    };
    if fails(&Owners::new())? {
        return Ok(vec![Owners::new()]);
    }
    let (mut found, mut sound) = (Vec::<Owners>::new(), Owners::new());
    for owner in 0..owners {
        if fails(&[owner].into())? {
            found.push([owner].into());
        } else {
            sound.insert(owner);
        }
    }
    // Any further set lacks one owner of each that has been found.
    let mut open = vec![sound];
    while let Some(all) = open.pop() {
        let mut culprits = found.iter().find(|known| known.is_subset(&all)).cloned();
        if culprits.is_none() && fails(&all)? {
            let mut needed = all.clone();
            for owner in &all {
                let without = &needed - &[*owner].into();
                if fails(&without)? {
                    needed = without;
                }
            }
            found.push(needed.clone());
            culprits = Some(needed);
        }
        open.extend(
            culprits
                .into_iter()
                .flatten()
                .map(|owner| &all - &[owner].into()),
        );
    }
    Ok(found)
}

#[test]
fn each_smallest_set_is_found_and_a_sound_project_costs_a_run_for_each_and_two_more() {
    let search = |causes: &[&[usize]]| {
        let mut runs = 0;
        let fails = |set: &Owners| {
            runs += 1;
            Ok(causes
                .iter()
                .any(|cause| cause.iter().all(|owner| set.contains(owner))))
        };
        let found = smallest_failing(5, fails).unwrap();
        (
            BTreeSet::from_iter(found.into_iter().map(Vec::from_iter)),
            runs,
        )
    };
    assert_eq!(search(&[]), (BTreeSet::new(), 7));
    assert_eq!(search(&[&[]]), ([vec![]].into(), 1));
    assert_eq!(
        search(&[&[1], &[0, 2], &[2, 3, 4]]).0,
        [vec![1], vec![0, 2], vec![2, 3, 4]].into()
    );
}
