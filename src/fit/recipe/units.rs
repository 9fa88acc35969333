//! The size of y on the transformed scale, which the priors of all variances follow.

use super::priors::{NOISE_SHARE, noise_around};
use crate::data::Dataset;
use crate::error::{Result, require};
use crate::fit::scales::{TargetScale, TargetVariance};
use crate::kernel::Constant;
use crate::memory::MemoryLimit;
use crate::model::Model;
use crate::numerics::statistics::{deviation, varies};
use crate::parameter::Hyperparameter;
use crate::posterior::Problem;

/// Each output adds a function, and a coupling to every earlier one.
const MOST_OUTPUTS: usize = 32;
/// The bounds of an output's noise, over its variance. They limit the condition number: jitter is
/// relative to the mean variance, and would swamp a small output.
const NOISE_BOUNDS: [f64; 2] = [1e-9, 1e2];

#[derive(Clone)]
pub struct Units {
    /// The column that says which output a row measures.
    pub column: Option<usize>,
    /// In increasing order. Without that column there is one.
    pub outputs: Vec<Output>,
    gap_between_ties: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub number: f64,
    pub size: TargetVariance,
    pub rows: usize,
}

impl Units {
    /// For the mean and the transform of this model.
    pub fn new(model: &Model, data: Dataset, limit: MemoryLimit) -> Result<Self> {
        let problem = Problem::new(data, &model.with_kernel(Constant::new(1.0).into()), limit)?;
        let TargetScale { size, gap_between_ties } = TargetScale::new(&problem)?;
        let column @ Some(j) = model.mean.output_column() else {
            let outputs = vec![Output { number: 0.0, size, rows: problem.data.len() }];
            return Ok(Self { column: None, outputs, gap_between_ties });
        };
        let Dataset { x, y, .. } = problem.transformed_data();
        let groups = problem.data.groups(column);
        let count = groups.len();
        require(count <= MOST_OUTPUTS, "the number of outputs", count as f64, "at most 32")?;
        let variance = |values: &[f64]| {
            Some(deviation(values).powi(2)).filter(|it| varies(values) && it.is_normal())
        };
        let of_output = |rows: &Vec<usize>| {
            let own = variance(y.select_rows(rows).as_slice());
            let variance = own.or_else(|| variance(y.as_slice())).unwrap_or(1.0);
            let size = TargetVariance { mean_square: variance, variance };
            Output { number: x[(rows[0], j)], size, rows: rows.len() }
        };
        Ok(Self { column, outputs: groups.iter().map(of_output).collect(), gap_between_ties: None })
    }

    pub fn with_variance(mut self, variance: f64) -> Self {
        let size = TargetVariance { mean_square: variance, variance };
        self.outputs.iter_mut().for_each(|output| output.size = size);
        self
    }

    /// The noise of an output, at the median of its prior.
    pub fn noise(&self, output: usize) -> Hyperparameter {
        let TargetVariance { mean_square, variance } = self.outputs[output].size;
        let [least, most] = NOISE_BOUNDS;
        let least = match self.gap_between_ties {
            // Tied values would pass for proof of no noise, so there is at least that of rounding.
            Some(gap) => (gap * gap / 12.0).min(NOISE_SHARE * variance),
            None if self.column.is_some() => least * variance,
            None => return noise_around(variance),
        };
        noise_around(variance).with_bounds(least, most * mean_square)
    }
}
