//! The rows in an order, and the choice of a point's neighbours among the first of them.

use std::iter::successors;

use nalgebra::DMatrix;

use super::metric::Metric;
use super::nearest::Scratch;
use super::tree::Tree;
use crate::kernel::{Kernel, Points, tiles};

/// Each coarser level has this many times fewer rows.
const THINNING: usize = 8;

#[derive(Debug)]
pub struct Index {
    pub x: DMatrix<f64>,
    pub metric: Metric,
    /// The row of each rank.
    pub order: Vec<u32>,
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
        let mut points = Vec::with_capacity(order.len() * metric.dimensions());
        for &row in &order {
            points.extend(metric.coordinates(|j| x[(row as usize, j)]));
        }
        Self { x: x.clone(), tree: Tree::new(&points, order.len()), metric, order }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }
}

/// For each of these rows of x, about `count` others that the kernel holds to be nearest.
pub fn nearest_rows(
    kernel: &dyn Kernel,
    x: &DMatrix<f64>,
    rows: &[usize],
    count: usize,
) -> Vec<Vec<usize>> {
    if rows.is_empty() {
        return Vec::new();
    }
    let index = Index::new(x, Metric::new(kernel, x), scattered(x.nrows()));
    let mut finder = Finder::new(&index, kernel);
    Vec::from_iter(rows.iter().map(|&row| {
        finder.move_to(x.into(), row, x.nrows());
        let found = finder.best_first(count + 1).into_iter().map(|other| other as usize);
        found.filter(|&other| other != row).collect()
    }))
}

/// Chooses neighbours for one point after another.
pub struct Finder<'a> {
    index: &'a Index,
    kernel: &'a dyn Kernel,
    point: Vec<f64>,
    coordinates: Vec<f64>,
    /// Only rows of a lower rank are candidates.
    before: usize,
    scratch: Scratch,
}

impl<'a> Finder<'a> {
    pub fn new(index: &'a Index, kernel: &'a dyn Kernel) -> Self {
        let (point, coordinates) = (Vec::new(), Vec::new());
        Self { index, kernel, point, coordinates, before: 0, scratch: Scratch::default() }
    }

    /// Turns to point `i` of `points`, and to the rows with a rank below `before`.
    pub fn move_to(&mut self, points: Points<'_>, i: usize, before: usize) {
        self.point.clear();
        self.point.extend((0..points.dimensions()).map(|j| points.coordinate(j)[i]));
        self.coordinates.clear();
        self.coordinates.extend(self.index.metric.coordinates(|j| self.point[j]));
        self.before = before;
    }

    pub fn point(&self) -> Points<'_> {
        Points::single(&self.point)
    }

    pub fn candidates(&self) -> usize {
        self.before
    }

    /// Adds the `count` best neighbours, or all candidates, to `rows`, in no order.
    pub fn add_best(&mut self, count: usize, rows: &mut Vec<u32>) {
        if self.index.metric.needs_ranking() {
            return rows.extend(self.best_first(count));
        }
        let Index { tree, order, .. } = self.index;
        let found = tree.nearest(&self.coordinates, count, self.before, &mut self.scratch);
        rows.extend(found.iter().map(|found| order[found.rank()]));
    }

    /// Nearest first.
    fn nearest(&mut self, count: usize, before: usize) -> Vec<u32> {
        let found = self.index.tree.nearest(&self.coordinates, count, before, &mut self.scratch);
        found.sort_unstable();
        found.iter().map(|found| self.index.order[found.rank()]).collect()
    }

    /// The `count` nearest in each of ever smaller samples of the candidates.
    fn coarse(&mut self, count: usize) -> Vec<u32> {
        let mut rows = Vec::new();
        let sizes = successors(Some(self.before / THINNING), |size| Some(size / THINNING));
        for size in sizes.take_while(|&size| size >= count.max(1)) {
            extend_distinct(&mut rows, self.nearest(count, size));
        }
        rows
    }

    /// The `count` best neighbours, best first. Where correlation does not follow distance, every
    /// second one is the next by correlation.
    pub fn best_first(&mut self, count: usize) -> Vec<u32> {
        if !self.index.metric.needs_ranking() {
            return self.nearest(count, self.before);
        }
        let mut candidates = self.nearest(2 * count, self.before);
        extend_distinct(&mut candidates, self.coarse(count));
        let x = select(&self.index.x, &candidates);
        let cross = tiles::matrix(self.kernel, (&x).into(), self.point());
        let variances = tiles::diagonal(self.kernel, (&x).into());
        // A variance of 0 gives NaN, and `max` turns that into no correlation.
        let scores = variances.iter().zip(cross.col(0).iter());
        let scores = scores.map(|(v, cross)| (cross.abs() / v.signal.sqrt()).max(0.0));
        let mut ranked = Vec::from_iter(scores.zip(candidates.iter().copied()));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let both = candidates.iter().zip(&ranked).flat_map(|(&near, ranked)| [near, ranked.1]);
        let mut rows = Vec::new();
        extend_distinct(&mut rows, both.take(2 * count));
        rows.truncate(count);
        rows
    }
}

/// Adds those of `more` that are new, in order.
fn extend_distinct(rows: &mut Vec<u32>, more: impl IntoIterator<Item = u32>) {
    for row in more {
        if !rows.contains(&row) {
            rows.push(row);
        }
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
