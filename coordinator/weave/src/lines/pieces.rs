//! A selection piece by piece, for finding what else it has to take.

use super::select::Selection;
use super::weave::{AuthorId, Mark, Piece, Weave};
use super::words::is_layout;
use std::ops::Range;

impl<'w, 'a> Selection<'w, 'a> {
    pub fn weave(&self) -> &'w Weave<'a> {
        self.weave
    }

    fn pieces(&self) -> &[Piece<'_>] {
        &self.weave.pieces
    }

    pub fn all(&self) -> Range<usize> {
        0..self.taken.len()
    }

    pub fn text(&self, piece: usize) -> &[u8] {
        self.pieces()[piece].text
    }

    pub fn mark(&self, piece: usize) -> Mark {
        self.pieces()[piece].mark
    }

    pub fn is_taken(&self, piece: usize) -> bool {
        self.taken[piece]
    }

    pub fn set(&mut self, piece: usize, is_taken: bool) {
        self.taken[piece] = is_taken;
    }

    /// The author of a change that is not taken.
    pub fn left_by(&self, piece: usize) -> Option<AuthorId> {
        self.mark(piece).author().filter(|_| !self.taken[piece])
    }

    /// The change that is not taken and lies nearest to this piece.
    pub fn nearest_left(&self, piece: usize) -> Option<usize> {
        self.all()
            .filter(|&at| self.left_by(at).is_some())
            .min_by_key(|at| at.abs_diff(piece))
    }

    /// The pieces that are added in these bytes of the present text, and not taken.
    pub fn left_within(&self, bytes: &Range<usize>) -> impl Iterator<Item = usize> {
        let pieces = self.weave.offsets(Mark::is_present).within(bytes);
        pieces.filter(|&at| self.mark(at).is_present() && self.left_by(at).is_some())
    }

    /// The number of the present line that this piece is in, or stood above.
    pub fn line_of(&self, piece: usize) -> u32 {
        self.weave.numbers()[piece]
    }

    fn ends_present_line(&self, piece: usize) -> bool {
        self.mark(piece).is_present() && self.text(piece).ends_with(b"\n")
    }

    /// The pieces of the present lines that hold these, with what was removed in their place.
    pub fn lines_around(&self, pieces: Range<usize>) -> Range<usize> {
        let start = (0..pieces.start).rfind(|&at| self.ends_present_line(at));
        let end = (pieces.end.max(1) - 1..self.taken.len()).find(|&at| self.ends_present_line(at));
        start.map_or(0, |at| at + 1)..end.map_or(self.taken.len(), |at| at + 1)
    }

    /// The pieces around this one, out to the nearest lines that nobody has changed.
    pub fn stretch_around(&self, piece: usize) -> Range<usize> {
        let is_changed = |line: &Range<usize>| line.clone().any(|at| self.mark(at) != Mark::Kept);
        let mut stretch = self.lines_around(piece..piece + 1);
        while let Some(above) = stretch
            .start
            .checked_sub(1)
            .map(|at| self.lines_around(at..at + 1))
            .filter(is_changed)
        {
            stretch.start = above.start;
        }
        while let Some(below) = Some(stretch.end)
            .filter(|&at| at < self.taken.len())
            .map(|at| self.lines_around(at..at + 1))
            .filter(is_changed)
        {
            stretch.end = below.end;
        }
        stretch
    }

    /// Those of these pieces that are not taken, and only lay out what is committed or taken.
    pub fn layout_in(&self, pieces: Range<usize>) -> Vec<usize> {
        let (mut layout, mut next) = (Vec::new(), pieces.start);
        while next < pieces.end {
            let line = self.lines_around(next..next + 1);
            next = line.end;
            let is_solid = |at: usize| !self.text(at).trim_ascii().is_empty();
            if !line
                .clone()
                .any(|at| self.mark(at).is_present() && self.shows(at) && is_solid(at))
            {
                continue;
            }
            let line = Vec::from_iter(line);
            for run in line.split(|&at| self.left_by(at).is_none()) {
                let is_all = run.iter().all(|&at| is_layout(self.text(at)));
                layout.extend(
                    run.iter()
                        .filter(|&&at| is_all || (at + 1 == next && !is_solid(at))),
                );
            }
        }
        layout
    }

    /// With the changes too that were there when the last of the taken ones was made. No later one can be what they stand in.
    pub fn with_earlier(&self) -> Self {
        let taken = self.all().filter(|&piece| self.taken[piece]);
        let last = taken
            .map(|piece| self.mark(piece).turn())
            .max()
            .unwrap_or(0);
        self.weave
            .select_where(|piece, _| self.taken[piece] || self.mark(piece).turn() <= last)
    }

    /// Leaves the spaces and commas that are taken in lines which show nothing else. They go with those lines.
    pub fn leave_stray_layout(&mut self) {
        for row in self.weave.split_rows() {
            let mut next = row.start;
            while next < row.end {
                let line = self.lines_around(next..next + 1);
                next = line.end;
                let present = || line.clone().filter(|&at| self.mark(at).is_present());
                let is_spare = |at: usize| self.text(at).iter().all(|byte| b" \t,".contains(byte));
                let has_no_old_text = line
                    .clone()
                    .all(|at| !self.mark(at).is_committed() || self.taken[at]);
                if has_no_old_text
                    && present().any(|at| !self.shows(at))
                    && present().all(|at| !self.shows(at) || (self.taken[at] && is_spare(at)))
                {
                    for at in Vec::from_iter(present()) {
                        self.taken[at] = false;
                    }
                }
            }
        }
    }

    /// The taken lines that would not begin a line, though they do on disk.
    pub fn lines_run_together(&self) -> Vec<usize> {
        let (mut found, mut in_view, mut on_disk) = (Vec::new(), true, true);
        let last = self.all().rfind(|&at| self.mark(at).is_committed());
        for at in self.all() {
            let ends = self.text(at).ends_with(b"\n");
            let has_text = !self.text(at).trim_ascii().is_empty();
            if self.taken[at] && self.shows(at) && has_text && ends && on_disk && !in_view {
                found.push(at);
            }
            in_view = if self.shows(at) {
                ends || Some(at) == last
            } else {
                in_view
            };
            on_disk = if self.mark(at).is_present() {
                ends
            } else {
                on_disk
            };
        }
        found
    }
}
