//! A cheaper problem on which to compare starts and models, where the full one is too slow for that.

use nalgebra::DMatrix;

use super::backend::Backend;
use super::cost::{Cost, Held};
use super::state_space::cost as shortcut_cost;
use super::system::Shape;
use crate::data::column;
use crate::kernel::Kernel;
use crate::numerics::statistics;

/// An evaluation on these rows with these neighbours takes less time than a dense one on 1,000 rows.
/// With the row itself, the neighbours fill whole vectors.
const SAMPLE_ROWS: usize = 4000;

/// An exact shortcut gets more rows, up to that same cost.
const SAMPLE_FLOPS: f64 = 1.2e9;

/// More rows than this would not change the choice, and each refinement's test passes over them all.
const MOST_SAMPLE_ROWS: usize = 32_000;

/// Where neighbours are in use already, starts are compared on these rows with these neighbours,
/// at an eighth of that cost.
const SMALL_SAMPLE_ROWS: usize = 1000;

/// Choosing a model takes hundreds of evaluations, and the exact run after it only tens. So these
/// neighbours on all the rows choose it where they cost this many times less: from about 1,000 rows.
/// With a smaller saving they are not worth their slightly worse choices among outliers.
const LEAST_SAVING: f64 = 5.0;

/// The places in the data from which a sample takes rows that are close together.
const PATCHES: usize = 10;

/// Some rows, and the backend for them.
pub struct Screening {
    pub rows: Vec<usize>,
    pub backend: Backend,
    /// Whether a long run on all the rows takes minutes at most: up to 20,000 dense rows.
    pub has_time_for_a_poor_start: bool,
}

impl Screening {
    /// One that is good enough to choose a model on. `None` if the full problem is cheap enough.
    pub fn new(full: &Backend, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Option<Self> {
        let cost = full.cost(kernel, x);
        let is_cheap = match cost.uses_neighbors() {
            true => x.nrows() <= SAMPLE_ROWS,
            false => cost.is_affordable() && x.nrows() <= 2 * MOST_SAMPLE_ROWS,
        };
        if is_cheap {
            return None;
        }
        let has_cheap_shortcut = |&rows: &usize| {
            let cost = shortcut_cost(kernel, Shape { rows, columns: x.ncols() });
            cost.is_some_and(|cost| cost.flops <= SAMPLE_FLOPS)
        };
        let sizes = (SAMPLE_ROWS..x.nrows().min(MOST_SAMPLE_ROWS + 1)).step_by(SAMPLE_ROWS);
        let count = sizes.take_while(has_cheap_shortcut).last().unwrap_or(SAMPLE_ROWS);
        Some(Self::of(sample_rows(x, count), full.within(SAMPLE_FLOPS), cost))
    }

    /// The same for the library's own kernel, whose length scales make neighbours reliable.
    pub fn of_default_kernel(
        full: &Backend,
        kernel: &dyn Kernel,
        x: &DMatrix<f64>,
    ) -> Option<Self> {
        Self::new(full, kernel, x).or_else(|| {
            let cost = full.cost(kernel, x);
            let backend = full.within(cost.flops / LEAST_SAVING);
            let is_dense =
                cost.held == Held::Nothing && shortcut_cost(kernel, Shape::of(x)).is_none();
            let pays = backend.cost(kernel, x).held == Held::Neighbors { share: 1.0 };
            (is_dense && pays).then(|| Self::of((0..x.nrows()).collect(), backend, cost))
        })
    }

    /// One that need only tell good starts from poor ones.
    pub fn of_starts(full: &Backend, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Option<Self> {
        Self::new(full, kernel, x).or_else(|| {
            let cost = full.cost(kernel, x);
            (cost.uses_neighbors() && x.nrows() > 2 * SMALL_SAMPLE_ROWS).then(|| {
                let backend = full.within(SAMPLE_FLOPS / 8.0);
                Self::of(sample_rows(x, SMALL_SAMPLE_ROWS), backend, cost)
            })
        })
    }

    fn of(rows: Vec<usize>, backend: Backend, full: Cost) -> Self {
        Self {
            rows,
            backend,
            has_time_for_a_poor_start: full.flops <= 1e3 * Cost::AFFORDABLE_FLOPS,
        }
    }
}

/// Rows that show both the large and the small scales: half from all over, half close together.
fn sample_rows(x: &DMatrix<f64>, count: usize) -> Vec<usize> {
    let n = x.nrows();
    if n <= count {
        return (0..n).collect();
    }
    let columns = (0..x.ncols()).map(|j| column(x, j)).filter(|values| statistics::varies(values));
    let columns = Vec::from_iter(columns.map(|values| (values, statistics::deviation(values))));
    // One long stretch of a series holds whole cycles.
    let patches = if columns.len() > 1 { PATCHES } else { 1 };
    let (mut rows, patch) = (statistics::spread_indices(n, count / 2), count / 2 / patches);
    for centre in (0..patches).map(|k| (2 * k + 1) * n / (2 * patches)) {
        let mut distances = Vec::from_iter((0..n).map(|row| (0.0, row)));
        for (values, deviation) in &columns {
            for (entry, value) in distances.iter_mut().zip(*values) {
                entry.0 += ((value - values[centre]) / deviation).powi(2);
            }
        }
        distances.select_nth_unstable_by(patch, |a, b| f64::total_cmp(&a.0, &b.0));
        rows.extend(distances[..patch].iter().map(|entry| entry.1));
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}
