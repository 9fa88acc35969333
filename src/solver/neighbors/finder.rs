//! The choice of a point's neighbours among the first rows of an index.

use std::iter::successors;

use nalgebra::DMatrix;

use super::index::{Index, scattered, select};
use super::metric::Metric;
use super::tree::Scratch;
use crate::kernel::{Kernel, Points, tiles};

/// Each coarser level has this many times fewer rows.
const THINNING: usize = 8;

/// Up to one neighbour in this many is sure to have the point's own output or level.
const NEIGHBORS_PER_OWN: usize = 6;

/// Such a row comes with this many of its own neighbours, which tell what the function is there
/// without that output or level.
const COMPANIONS: usize = 3;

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
        if self.index.metric.needs_ranking() || !self.index.level_trees.is_empty() {
            return rows.extend(self.best_first(count));
        }
        let Index { tree, order, .. } = self.index;
        let found = tree.nearest(&self.coordinates, count, self.before, &mut self.scratch);
        rows.extend(found.iter().map(|found| order[found.rank()]));
    }

    /// Nearest first.
    fn nearest(&mut self, count: usize, before: usize) -> Vec<u32> {
        let (Index { tree, level_trees, of_small_levels, order, .. }, at) =
            (self.index, &self.coordinates);
        let of_any_level = tree.nearest(at, count, before, &mut self.scratch).iter();
        let mut found = Vec::from_iter(of_any_level.map(|it| it.farther_by(*of_small_levels)));
        // A row that shares a small level is nearer than that, and that level's tree finds it.
        for own in level_trees.iter().filter(|own| own.has_small_levels) {
            found.extend(&*own.tree.nearest(at, count, before, &mut self.scratch));
        }
        if found.len() > count.min(before) {
            found.sort_unstable_by_key(|&found| (found.rank(), found));
            found.dedup_by_key(|found| found.rank());
        }
        found.sort_unstable();
        found.iter().take(count).map(|found| order[found.rank()]).collect()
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

    /// The `count` best neighbours, best first.
    pub fn best_first(&mut self, count: usize) -> Vec<u32> {
        let best = match self.index.metric.needs_ranking() {
            true => self.nearest_and_most_correlated(count),
            false => self.nearest(count, self.before),
        };
        self.with_own_levels(best)
    }

    /// Every second one is the next by correlation.
    fn nearest_and_most_correlated(&mut self, count: usize) -> Vec<u32> {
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

    /// The rows of a rare output, or of one level among many, are seldom near. Yet only they tell how
    /// that output or level differs from the rest, so they take the places of the last of these rows.
    fn with_own_levels(&mut self, best: Vec<u32>) -> Vec<u32> {
        let Index { x, metric, tree, order, .. } = self.index;
        let (count, mut added) = (best.len() / NEIGHBORS_PER_OWN, Vec::new());
        for row in self.of_own_levels(count).into_iter().filter(|row| !best.contains(row)) {
            let at = Vec::from_iter(metric.coordinates(|j| x[(row as usize, j)]));
            let near = tree.nearest(&at, 1 + COMPANIONS, self.before, &mut self.scratch);
            near.sort_unstable();
            added.push(row);
            added.extend(near.iter().map(|found| order[found.rank()]));
        }
        if added.is_empty() {
            return best;
        }
        let mut rows = best[..count].to_vec();
        extend_distinct(&mut rows, [&added, &best[count..]].concat());
        rows.truncate(best.len());
        rows
    }

    /// For each column of levels or outputs, up to `count` of the nearest rows with the point's own.
    fn of_own_levels(&mut self, count: usize) -> Vec<u32> {
        let Index { metric, order, level_trees, output_trees, .. } = self.index;
        let mut rows = Vec::new();
        for own in level_trees {
            let wanted = (own.own_share * count as f64).round() as usize;
            let found = own.tree.nearest(&self.coordinates, wanted, self.before, &mut self.scratch);
            found.sort_unstable();
            rows.extend(found.iter().map(|found| order[found.rank()]));
        }
        let number = metric.output_column.map(|column| self.point[column]);
        if let Some(own) = output_trees.iter().find(|it| Some(it.number) == number) {
            let before = own.ranks.partition_point(|&rank| rank < self.before);
            let found = own.tree.nearest(&self.coordinates, count, before, &mut self.scratch);
            found.sort_unstable();
            rows.extend(found.iter().map(|found| order[own.ranks[found.rank()]]));
        }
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
