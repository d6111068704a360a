use super::*;

const ANN: Owner = Owner::reported(AuthorId(1));

fn content(text: &str) -> Content {
    Content {
        mode: FileMode::File,
        bytes: text.as_bytes().into(),
        ..Content::default()
    }
}

/// Takes one step, and adds the new texts to `texts`.
fn step(known: &Opened, text: &str, by: Owner, texts: &mut TextsById) -> (Opened, Vec<AuthorId>) {
    let step = Step::new(content(text), by);
    let mut revision = Revision::of(known);
    revision.take_step(&step, texts);
    let revised = revision.finish(Time(1));
    texts.extend(revised.texts);
    assert!(revised.ledger.texts().all(|id| texts.contains_key(id)));
    (
        Opened::new(revised.ledger, known.base.clone(), step.content.bytes).unwrap(),
        revised.victims,
    )
}

#[test]
fn a_change_that_vanishes_is_a_loss_and_its_owners_again_when_it_comes_back() {
    let mut texts = TextsById::new();
    let (edited, _) = step(
        &Opened::unchanged(&content("a\nb\n")),
        "a\nB\n",
        ANN,
        &mut texts,
    );
    let (reset, victims) = step(&edited, "a\nb\n", Owner::NOBODY, &mut texts);
    assert_eq!(
        (
            victims,
            reset.ledger.shares.len(),
            reset.ledger.losses.len()
        ),
        (vec![ANN.author], 0, 1)
    );
    let (popped, _) = step(&reset, "a\nB\n", Owner::NOBODY, &mut texts);
    assert_eq!(
        (popped.ledger.shares, popped.ledger.losses),
        (edited.ledger.shares, Vec::new())
    );
}

#[test]
fn a_file_that_a_command_empties_and_writes_again_keeps_its_owners() {
    let bob = Owner::seen(AuthorId(2));
    let base = Opened::unchanged(&content("a\nb\nc\nd\ne\n"));
    for anns in [
        "a\nb\nC\nd\ne\n",
        "a\nb\nd\ne\n",
        "a\nb\nc\nx\nd\ne\n",
        "A\nb\nd\ny\nz\n",
    ] {
        let mut texts = TextsById::new();
        let (edited, _) = step(&base, anns, ANN, &mut texts);
        let (empty, _) = step(&edited, "", bob, &mut texts);
        let (whole, _) = step(&empty, &format!("{anns}f\n"), bob, &mut texts);
        let own = whole
            .weave()
            .select(|author| author == ANN.author)
            .content();
        assert_eq!(String::from_utf8_lossy(&own), anns);
    }
}

#[test]
fn a_change_that_was_committed_is_no_loss_and_no_longer_anyones() {
    let (edited, _) = step(
        &Opened::unchanged(&content("a\n")),
        "A\n",
        ANN,
        &mut TextsById::new(),
    );
    let checkout = Step::new(content("a\n"), Owner::NOBODY);
    let mut left = Revision::of(&edited);
    left.take_step(&checkout, &TextsById::new());
    left.note_commit(b"A\n");
    assert!(left.finish(Time(1)).ledger.is_empty());

    let committed = content("A\n");
    let mut stayed = Revision::of(&edited);
    stayed.rebase(&committed);
    assert!(stayed.finish(Time(1)).ledger.is_empty());
}
