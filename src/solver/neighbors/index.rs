//! The rows in an order, with the trees that find the nearest of them.

use std::mem;

use nalgebra::DMatrix;

use super::metric::{LabelAxis, Metric, Rules};
use super::tree::Tree;
use crate::data::groups;

/// A level of fewer rows than this may not fill a neighbourhood. A tree that is split by such levels
/// cannot find the nearest rows of the other levels, and any other tree cannot find those of its own.
const SMALL_LEVEL: f64 = 256.0;

#[derive(Debug)]
pub struct Index {
    pub x: DMatrix<f64>,
    pub metric: Metric,
    /// The row of each rank.
    pub order: Vec<u32>,
    /// It ignores the columns with small levels.
    pub tree: Tree,
    pub level_trees: Vec<LevelTree>,
    /// What those columns add to the squared distance where they all differ.
    pub of_small_levels: f64,
    /// By the rules of format 2, these stand in for the level tree of the outputs.
    pub output_trees: Vec<OutputTree>,
}

/// The rows that measure one output.
#[derive(Debug)]
pub struct OutputTree {
    pub number: f64,
    /// In increasing order. A point's rank in the tree is its place here.
    pub ranks: Vec<usize>,
    pub tree: Tree,
}

/// The tree that finds the nearest rows with a point's own level of one column.
#[derive(Debug)]
pub struct LevelTree {
    pub tree: Tree,
    pub has_small_levels: bool,
    /// As in the metric.
    pub own_share: f64,
}

/// The rows in a fixed order without pattern, so that any first few are a sample of them all.
pub fn scattered(rows: usize) -> Vec<u32> {
    // SplitMix64's output function.
    let mix = |row: u32| {
        let z = (u64::from(row) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb)
    };
    let mut keys =
        Vec::from_iter((0..rows as u32).map(|row| mix(row) >> 32 << 32 | u64::from(row)));
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}

impl Index {
    pub fn new(x: &DMatrix<f64>, metric: Metric, order: Vec<u32>) -> Self {
        let mut points = Vec::with_capacity(order.len() * metric.dimensions());
        order.iter().for_each(|&row| points.extend(metric.coordinates(|j| x[(row as usize, j)])));
        let weights = Vec::from_iter(metric.labels.iter().map(|axis| axis.distance.powi(2)));
        let (mut of_large_levels, mut of_small_levels) = (weights.clone(), 0.0);
        let mut level_trees = Vec::new();
        for (k, LabelAxis { levels, own_share, .. }) in metric.labels.iter().enumerate() {
            let has_small_levels = levels.coincidence * (order.len() as f64) < SMALL_LEVEL;
            if has_small_levels {
                of_small_levels += mem::take(&mut of_large_levels[k]);
            }
            if has_small_levels || *own_share > 0.0 {
                let mut separating = weights.clone();
                separating[k] = f64::INFINITY;
                let tree = Tree::new(&points, order.len(), separating);
                level_trees.push(LevelTree { tree, has_small_levels, own_share: *own_share });
            }
        }
        let tree = Tree::new(&points, order.len(), of_large_levels);
        let mut output_trees = Vec::new();
        if let Some(column) = metric.output_column.filter(|_| metric.rules == Rules::Format2) {
            let numbers = Vec::from_iter(order.iter().map(|&row| x[(row as usize, column)]));
            let point = |&rank: &usize| &points[rank * tree.dimensions..][..tree.dimensions];
            for ranks in groups(&numbers) {
                let own = Vec::from_iter(ranks.iter().flat_map(point).copied());
                let tree = Tree::new(&own, ranks.len(), Vec::new());
                output_trees.push(OutputTree { number: numbers[ranks[0]], ranks, tree });
            }
        }
        Self { x: x.clone(), metric, order, tree, level_trees, of_small_levels, output_trees }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }
}

/// These rows of x.
pub fn select(x: &DMatrix<f64>, rows: &[u32]) -> DMatrix<f64> {
    let mut selected = DMatrix::zeros(rows.len(), x.ncols());
    select_into(x, rows, &mut selected);
    selected
}

/// Writes these rows of x into the first rows of `out`, and fills it up with the last of them.
pub fn select_into(x: &DMatrix<f64>, rows: &[u32], out: &mut DMatrix<f64>) {
    let height = out.nrows().max(1);
    let columns = x.as_slice().chunks_exact(x.nrows());
    for (out, values) in out.as_mut_slice().chunks_exact_mut(height).zip(columns) {
        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = values[row as usize]);
        let last = out[rows.len() - 1];
        out[rows.len()..].fill(last);
    }
}
