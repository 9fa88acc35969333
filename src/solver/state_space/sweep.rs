//! A recursion over many blocks, with the state between each two.
//!
//! Each row waits for the one before, which leaves most of a processor idle. But a filter forgets
//! its start. So a long series is cut into stretches that run side by side in the lanes of a vector,
//! each from a guess. Then each runs again from the end of its neighbour, until its state agrees
//! with that of the first run to rounding. If one never does, the series runs in a single stretch.

use std::ops::Range;

use super::band::Band;
use super::series::Series;

/// With fewer blocks in each stretch, a filter seldom forgets early enough for this to pay.
const SHORTEST_STRETCH: usize = 8;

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
            .for_each(|(way, index)| insert(self.get(index), way, band.ways, out));
    }
}

/// Writes one of some states that lie side by side.
fn insert(state: &[f64], way: usize, ways: usize, out: &mut [f64]) {
    out.chunks_exact_mut(ways).zip(state).for_each(|(out, &value)| out[way] = value);
}

fn extract(states: &[f64], way: usize, ways: usize, out: &mut [f64]) {
    states.chunks_exact(ways).zip(out).for_each(|(values, out)| *out = values[way]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Takes the states of a band's stretches through it. It may see a band again, and then only the
/// last visit to each row counts, as does the last with each first block.
pub type Visit<'a> = dyn FnMut(Band, &mut [f64]) + 'a;

pub struct Sweep<'a> {
    pub series: &'a Series,
    pub direction: Direction,
    pub blocks: Range<usize>,
    /// The most stretches to try.
    pub ways: usize,
}

pub struct Swept {
    /// The state on entering each block.
    pub checkpoints: States,
    pub end: Vec<f64>,
    /// The stretches that worked.
    pub ways: usize,
}

impl<'a> Sweep<'a> {
    pub fn forward(series: &'a Series, blocks: Range<usize>) -> Self {
        let most = series.recursion.most_ways();
        let ways = if blocks.len() > SHORTEST_STRETCH * most { most } else { 1 };
        Self { series, direction: Direction::Forward, blocks, ways }
    }

    /// The last block always runs alone, as it may be short and may grow.
    pub fn run(&self, start: Vec<f64>, visit: &mut Visit<'_>) -> Swept {
        let (length, Range { start: first, end }) = (start.len(), self.blocks.clone());
        let checkpoints = States { values: vec![0.0; self.blocks.len() * length], length };
        let mut swept = Swept { checkpoints, end: start, ways: self.ways };
        let split = first + (self.blocks.len() - 1) / self.ways * self.ways;
        if self.direction == Direction::Backward {
            self.run_stretches(split..end, 1, &mut swept, visit);
        }
        if !self.run_stretches(first..split, self.ways, &mut swept, visit) {
            swept.ways = 1;
            self.run_stretches(first..split, 1, &mut swept, visit);
        }
        if self.direction == Direction::Forward {
            self.run_stretches(split..end, 1, &mut swept, visit);
        }
        swept
    }

    /// Takes `swept.end` through these blocks and says so, unless the stretches do not join up.
    fn run_stretches(
        &self,
        blocks: Range<usize>,
        ways: usize,
        swept: &mut Swept,
        visit: &mut Visit<'_>,
    ) -> bool {
        let (spacing, length) = (blocks.len() / ways, swept.end.len());
        // The ith of some places in the direction of travel.
        let nth =
            |i, count: usize| if self.direction == Direction::Forward { i } else { count - 1 - i };
        let band = |i| Band { first: blocks.start + nth(i, spacing), spacing, ways };
        let place = |index: usize| {
            (index - self.blocks.start) * length..(index - self.blocks.start + 1) * length
        };
        let (mut states, mut one) = (vec![0.0; ways * length], vec![0.0; length]);
        let stored = &mut swept.checkpoints.values;

        (0..ways).for_each(|way| insert(&swept.end, way, ways, &mut states));
        for band in (0..spacing).map(band) {
            for (way, index) in band.indices().enumerate() {
                extract(&states, way, ways, &mut stored[place(index)]);
            }
            visit(band, &mut states);
        }

        let ends = states.clone();
        insert(&swept.end, nth(0, ways), ways, &mut states);
        for i in 1..ways {
            extract(&ends, nth(i - 1, ways), ways, &mut one);
            insert(&one, nth(i, ways), ways, &mut states);
        }
        let has_joined = ways == 1
            || (0..spacing).map(band).any(|band| {
                let mut all_agree = true;
                for (way, index) in band.indices().enumerate() {
                    extract(&states, way, ways, &mut one);
                    all_agree &= self.agree(&one, &stored[place(index)]);
                    stored[place(index)].copy_from_slice(&one);
                }
                if !all_agree {
                    visit(band, &mut states);
                }
                all_agree
            });
        if has_joined {
            extract(&ends, nth(ways - 1, ways), ways, &mut swept.end);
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
