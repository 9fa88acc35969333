//! The rows in an order, with the trees that find the nearest of them.

use nalgebra::DMatrix;

use super::metric::Metric;
use super::tree::Tree;
use crate::data::groups;

#[derive(Debug)]
pub struct Index {
    pub x: DMatrix<f64>,
    pub metric: Metric,
    /// The row of each rank.
    pub order: Vec<u32>,
    pub tree: Tree,
    /// Empty unless the kernel has several outputs.
    pub outputs: Vec<OfOutput>,
}

/// The rows that measure one output.
#[derive(Debug)]
pub struct OfOutput {
    pub number: f64,
    /// In increasing order. A point's rank in the tree is its place here.
    pub ranks: Vec<usize>,
    pub tree: Tree,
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
        let tree_of = |rows: &[u32]| {
            let mut points = Vec::with_capacity(rows.len() * metric.dimensions());
            rows.iter()
                .for_each(|&row| points.extend(metric.coordinates(|j| x[(row as usize, j)])));
            Tree::new(&points, rows.len())
        };
        let mut outputs = Vec::new();
        if let Some(column) = metric.output_column {
            let numbers = Vec::from_iter(order.iter().map(|&row| x[(row as usize, column)]));
            for ranks in groups(&numbers) {
                let tree = tree_of(&Vec::from_iter(ranks.iter().map(|&rank| order[rank])));
                outputs.push(OfOutput { number: numbers[ranks[0]], ranks, tree });
            }
        }
        Self { x: x.clone(), tree: tree_of(&order), outputs, metric, order }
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
