//! A cheaper problem on which to compare starts, where the full one is too slow for that.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::automatic::Automatic;
use super::backend::Backend;
use super::method::{Cost, Method, Shape};
use crate::data::column;
use crate::kernel::Kernel;
use crate::numerics::statistics;

/// The cost of an evaluation on the sample: 1,000 dense rows.
const SAMPLE_FLOPS: f64 = 1.2e9;

/// Some rows, and the backend for them.
pub struct Screening {
    pub rows: Vec<usize>,
    pub backend: Backend,
    /// Whether a long run on all the rows takes minutes at most: up to 20,000 dense rows.
    pub has_time_for_a_poor_start: bool,
}

impl Screening {
    /// `None` if the full problem is cheap enough itself.
    pub fn new(full: &Backend, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Option<Self> {
        let cost = full.cost(kernel, x);
        if cost.is_affordable() {
            return None;
        }
        let method = Automatic::default();
        let fits = |&rows: &usize| {
            method.cost(kernel, Shape { rows, columns: x.ncols() }).flops <= SAMPLE_FLOPS
        };
        let sizes = (1..).map(|hundreds| 100 * hundreds).take_while(|&rows| rows < x.nrows());
        Some(Self {
            rows: sample_rows(x, sizes.take_while(fits).last()?),
            backend: Backend { method: Arc::new(method), ..*full },
            has_time_for_a_poor_start: cost.flops <= 1e3 * Cost::AFFORDABLE_FLOPS,
        })
    }
}

/// Rows that show both the large and the small scales: half from all over, half close together.
fn sample_rows(x: &DMatrix<f64>, count: usize) -> Vec<usize> {
    let mut distances = vec![0.0; x.nrows()];
    for values in (0..x.ncols()).map(|j| column(x, j)).filter(|values| statistics::varies(values)) {
        let (centre, deviation) = (values[x.nrows() / 2], statistics::deviation(values));
        for (sum, value) in distances.iter_mut().zip(values) {
            *sum += ((value - centre) / deviation).powi(2);
        }
    }
    let mut rows = Vec::from_iter(0..x.nrows());
    rows.select_nth_unstable_by(count / 2, |&a, &b| distances[a].total_cmp(&distances[b]));
    rows.truncate(count / 2);
    rows.extend(statistics::spread_indices(x.nrows(), count / 2));
    rows.sort_unstable();
    rows.dedup();
    rows
}
