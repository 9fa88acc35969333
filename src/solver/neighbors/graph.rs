//! Which rows each row is conditioned on.

use std::ops::Range;
use std::slice::ChunksExact;
use std::sync::Arc;

use super::finder::Finder;
use super::index::Index;
use crate::data::groups;
use crate::kernel::Kernel;
use crate::numerics::threads::{Threads, pieces};

/// The conditionals that one task takes.
pub const PIECE: usize = 128;

/// The conditionals of all rows or of a sample, with those of nearby rows close together.
#[derive(Debug)]
pub struct Graph {
    pub index: Arc<Index>,
    pub neighbors: usize,
    /// The number of conditionals that was asked for, at most that of the rows.
    pub wanted: usize,
    /// For each conditional, its neighbours and then its own row. The first rows in the order have
    /// too few neighbours, and their own row fills the places left.
    pub rows: Vec<u32>,
    /// For each conditional, how many it stands for.
    pub multiplicities: Vec<u32>,
}

impl Graph {
    /// With about `conditionals` of the rows, or all of them if there are no more.
    pub fn new(
        index: Arc<Index>,
        kernel: &dyn Kernel,
        neighbors: usize,
        conditionals: usize,
    ) -> Self {
        let of_rank = stratified(&index, conditionals);
        let ranks = Vec::from_iter(index.tree.ranks().filter(|&rank| of_rank[rank] > 0));
        let mut rows = vec![0; ranks.len() * (neighbors + 1)];
        let tasks = ranks.chunks(PIECE).zip(rows.chunks_mut(PIECE * (neighbors + 1)));
        Threads::for_flops(3e3 * (ranks.len() * neighbors) as f64).map(tasks, |(ranks, out)| {
            let (mut finder, mut block) = (Finder::new(&index, kernel), Vec::new());
            for (&rank, out) in ranks.iter().zip(out.chunks_exact_mut(neighbors + 1)) {
                let own = index.order[rank];
                finder.move_to((&index.x).into(), own as usize, rank);
                block.clear();
                finder.add_best(neighbors, &mut block);
                block.resize(neighbors + 1, own);
                out.copy_from_slice(&block);
            }
        });
        let multiplicities = ranks.iter().map(|&rank| of_rank[rank]).collect();
        Self { wanted: conditionals.min(index.len()), index, neighbors, rows, multiplicities }
    }

    pub fn len(&self) -> usize {
        self.multiplicities.len()
    }

    /// The rows in one conditional.
    pub fn width(&self) -> usize {
        self.neighbors + 1
    }

    /// The rows of each of these conditionals.
    pub fn blocks(&self, range: Range<usize>) -> ChunksExact<'_, u32> {
        self.rows[range.start * self.width()..range.end * self.width()].chunks_exact(self.width())
    }

    pub fn pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        pieces(0..self.len(), PIECE)
    }

    pub fn threads(&self) -> Threads {
        Threads::for_flops(self.len() as f64 * flops_per_conditional(self.neighbors, 0))
    }
}

/// The time of a conditional with its gradient, in the units of [`Cost::flops`](crate::solver::request::Cost).
pub fn flops_per_conditional(neighbors: usize, columns: usize) -> f64 {
    let size = neighbors as f64 + 4.0;
    size * size * (120.0 + 6.0 * columns as f64 + size)
}

/// The multiplicities of a sample in which a rare output has its part of a quarter of the conditionals.
fn stratified(index: &Index, conditionals: usize) -> Vec<u32> {
    let Some(column) = index.metric.output_column.filter(|_| conditionals < index.len()) else {
        return multiplicities(index.len(), conditionals);
    };
    let numbers = Vec::from_iter(index.order.iter().map(|&row| index.x[(row as usize, column)]));
    let outputs = groups(&numbers);
    let (mut of_rank, least) = (vec![0; index.len()], conditionals.div_ceil(4 * outputs.len()));
    for ranks in &outputs {
        let in_proportion = conditionals as f64 * ranks.len() as f64 / index.len() as f64;
        let own = multiplicities(ranks.len(), least.max(in_proportion as usize));
        ranks.iter().zip(own).for_each(|(&rank, times)| of_rank[rank] = times);
    }
    of_rank
}

/// For each rank, how many conditionals its own stands for: 0 if it is not in the sample.
///
/// The early rows are far apart, and alone tell of the long distances. So all of the first are
/// taken, and the step from one to the next grows with the rank until it reaches its largest.
fn multiplicities(rows: usize, conditionals: usize) -> Vec<u32> {
    if conditionals >= rows {
        return vec![1; rows];
    }
    let (early, largest) = (conditionals.div_ceil(16), (4 * rows).div_ceil(3 * conditionals));
    let (mut of_rank, mut rank) = (vec![0; rows], 0);
    while rank < rows {
        let step = (rank / early).clamp(1, largest).min(rows - rank);
        of_rank[rank + step / 2] = step as u32;
        rank += step;
    }
    of_rank
}
