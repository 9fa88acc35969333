//! A recursion over many blocks, with the state between each two.
//!
//! Each row waits for the one before, which leaves most of a processor idle. But a filter forgets
//! its start. So a long series is cut into segments that run side by side in the lanes of a vector,
//! each from a guess. Then each runs again from the end of its neighbour, until its state agrees
//! with that of the first run to rounding. If one never does, the series runs in a single segment.

use std::ops::Range;

use super::block::Band;
use super::series::Series;

/// With fewer blocks in each segment, a filter seldom forgets early enough for this to pay.
const SHORTEST_SEGMENT: usize = 8;

/// States agree if they differ by this share, which is about the rounding error that builds up in a
/// filter that remembers thousands of rows.
const AGREEMENT: f64 = 1e-12;

/// States of one length, one after another.
#[derive(Debug, Clone)]
pub struct States {
    values: Vec<f64>,
    length: usize,
}

impl States {
    pub fn get(&self, index: usize) -> &[f64] {
        &self.values[index * self.length..][..self.length]
    }

    /// Puts `more` in place of the states from `index` on.
    pub fn replace_from(&mut self, index: usize, more: &Self) {
        self.values.truncate(index * self.length);
        self.values.extend(&more.values);
    }

    /// Writes the first numbers of the states of a band's blocks side by side.
    pub fn load(&self, band: Band, out: &mut [f64]) {
        band.indices()
            .enumerate()
            .for_each(|(segment, index)| insert(self.get(index), segment, band.segments, out));
    }
}

/// Writes one of some states that lie side by side.
fn insert(state: &[f64], segment: usize, segments: usize, out: &mut [f64]) {
    out.chunks_exact_mut(segments).zip(state).for_each(|(out, &value)| out[segment] = value);
}

fn extract(states: &[f64], segment: usize, segments: usize, out: &mut [f64]) {
    states.chunks_exact(segments).zip(out).for_each(|(values, out)| *out = values[segment]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Advances the segments' states through a band. A band may be visited again, so it must overwrite
/// its results, not add to them.
pub type Visit<'a> = dyn FnMut(Band, &mut [f64]) + 'a;

pub struct Sweep<'a> {
    pub series: &'a Series,
    pub direction: Direction,
    pub blocks: Range<usize>,
    /// The most segments to try.
    pub segments: usize,
}

pub struct Swept {
    /// The state on entering each block.
    pub checkpoints: States,
    pub end: Vec<f64>,
    /// The segments that worked.
    pub segments: usize,
}

impl<'a> Sweep<'a> {
    pub fn forward(series: &'a Series, blocks: Range<usize>) -> Self {
        let most = series.recursion.most_segments();
        let segments = if blocks.len() > SHORTEST_SEGMENT * most { most } else { 1 };
        Self { series, direction: Direction::Forward, blocks, segments }
    }

    /// The last block always runs alone, as it may be short and may grow.
    pub fn run(&self, start: Vec<f64>, visit: &mut Visit<'_>) -> Swept {
        let (length, Range { start: first, end }) = (start.len(), self.blocks.clone());
        let checkpoints = States { values: vec![0.0; self.blocks.len() * length], length };
        let mut swept = Swept { checkpoints, end: start, segments: self.segments };
        let split = first + (self.blocks.len() - 1) / self.segments * self.segments;
        if self.direction == Direction::Backward {
            self.run_segments(split..end, 1, &mut swept, visit);
        }
        if !self.run_segments(first..split, self.segments, &mut swept, visit) {
            swept.segments = 1;
            self.run_segments(first..split, 1, &mut swept, visit);
        }
        if self.direction == Direction::Forward {
            self.run_segments(split..end, 1, &mut swept, visit);
        }
        swept
    }

    /// Takes `swept.end` through these blocks and says so, unless the segments do not join up.
    fn run_segments(
        &self,
        blocks: Range<usize>,
        segments: usize,
        swept: &mut Swept,
        visit: &mut Visit<'_>,
    ) -> bool {
        let (spacing, length) = (blocks.len() / segments, swept.end.len());
        // The ith of some places in the direction of travel.
        let nth =
            |i, count: usize| if self.direction == Direction::Forward { i } else { count - 1 - i };
        let band = |i| Band { first: blocks.start + nth(i, spacing), spacing, segments };
        let place = |index: usize| {
            (index - self.blocks.start) * length..(index - self.blocks.start + 1) * length
        };
        let (mut states, mut one) = (vec![0.0; segments * length], vec![0.0; length]);
        let stored = &mut swept.checkpoints.values;

        (0..segments).for_each(|segment| insert(&swept.end, segment, segments, &mut states));
        for band in (0..spacing).map(band) {
            for (segment, index) in band.indices().enumerate() {
                extract(&states, segment, segments, &mut stored[place(index)]);
            }
            visit(band, &mut states);
        }

        let ends = states.clone();
        insert(&swept.end, nth(0, segments), segments, &mut states);
        for i in 1..segments {
            extract(&ends, nth(i - 1, segments), segments, &mut one);
            insert(&one, nth(i, segments), segments, &mut states);
        }
        let has_joined = segments == 1
            || (0..spacing).map(band).any(|band| {
                let mut all_agree = true;
                for (segment, index) in band.indices().enumerate() {
                    extract(&states, segment, segments, &mut one);
                    all_agree &= self.agree(&one, &stored[place(index)]);
                    stored[place(index)].copy_from_slice(&one);
                }
                if !all_agree {
                    visit(band, &mut states);
                }
                all_agree
            });
        if has_joined {
            extract(&ends, nth(segments - 1, segments), segments, &mut swept.end);
        }
        has_joined
    }

    fn agree(&self, a: &[f64], b: &[f64]) -> bool {
        let (width, size) = (self.series.recursion.width(), self.series.stationary.len());
        let scale = |i: usize| a[i * (width + 1)].abs().sqrt();
        let matrices_agree = (0..size)
            .all(|k| (a[k] - b[k]).abs() <= AGREEMENT * scale(k / width) * scale(k % width));
        matrices_agree
            && a[size..].chunks(width).zip(b[size..].chunks(width)).all(|(a, b)| {
                let largest = a.iter().fold(0.0, |largest, a| a.abs().max(largest));
                a.iter().zip(b).all(|(a, b)| (a - b).abs() <= AGREEMENT * largest)
            })
    }
}
