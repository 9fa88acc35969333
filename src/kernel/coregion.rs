//! The kernel that shares one function among several outputs.

use super::shorthand::pairwise_from_tiles;
use super::{Dimension, Geometry, Hyperparameter, Kernel, Kind, Points, Variance};
use crate::data::require_finite;
use crate::error::{Result, require, require_index};
use crate::numerics::simd;

/// k = w(a) w(b), where w is the weight of the output whose number a point has in one column.
///
/// Times a kernel of the other columns, it adds one function to each output with that output's weight.
/// A sum of such terms is the linear model of coregionalisation. An output that is not listed has the
/// weight 0, so `White::new(0.1) * Coregion::new(column, &[(number, 1.0)])` is one output's noise.
///
/// The first weight is held. A fit multiplies each of the others by (c − 1/c)/2, where its `coupling` c
/// starts at 1 + √2. So it may take either sign, and a coupling of 1 makes it 0.
///
/// ```
/// use gaussian_process::kernel::{Constant, Coregion, Kernel, Rbf};
///
/// // Column 1 is 0 for a cheap simulator, and 1 for a costly one that adds a correction to it.
/// let function = || Constant::new(1.0) * Rbf::new(1.0).on_columns(&[0]);
/// let kernel = function() * Coregion::new(1, &[(0.0, 1.0), (1.0, 2.0)]) + function() * Coregion::new(1, &[(1.0, 1.0)]);
/// assert!((kernel.value(&[0.0, 0.0], &[0.0, 1.0]) - 2.0).abs() < 1e-15);
/// ```
#[derive(Debug, Clone)]
pub struct Coregion {
    column: usize,
    numbers: Vec<f64>,
    scales: Vec<f64>,
    couplings: Vec<Hyperparameter>,
}

impl Coregion {
    /// The kernel on this column, with the number and the weight of each output.
    #[must_use]
    pub fn new(column: usize, outputs: &[(f64, f64)]) -> Self {
        let (numbers, scales) = outputs.iter().copied().unzip();
        let coupling = |j| {
            Hyperparameter::new(format!("coupling[{j}]"), 1.0 + 2f64.sqrt(), Kind::Shape)
                .with_bounds(1e-4, 1e4)
        };
        Self { column, numbers, scales, couplings: (1..outputs.len()).map(coupling).collect() }
    }

    pub(crate) fn column(&self) -> usize {
        self.column
    }

    /// An output that is not listed has a weight of 0.
    pub(crate) fn weights(&self, points: Points<'_>) -> Vec<f64> {
        let mut weights = vec![0.0; points.len()];
        // One output at a time has no branches. In reverse, the first of two equal numbers counts.
        for (place, (&number, scale)) in self.numbers.iter().zip(&self.scales).enumerate().rev() {
            let coupling = place.checked_sub(1).map(|place| self.couplings[place].value());
            let own = scale * coupling.map_or(1.0, |coupling| 0.5 * (coupling - 1.0 / coupling));
            for (weight, &other) in weights.iter_mut().zip(points.coordinate_or_empty(self.column))
            {
                *weight = if other == number { own } else { *weight };
            }
        }
        weights
    }

    /// The chain rule, from the derivative with respect to each point's weight.
    fn add_derivatives(&self, points: Points<'_>, by_weight: &[f64], sums: &mut [f64]) {
        for (earlier, coupling) in self.couplings.iter().enumerate() {
            let (number, scale) = (self.numbers[earlier + 1], self.scales[earlier + 1]);
            if !self.numbers[..=earlier].contains(&number) {
                let own = |other, derivative| if other == number { derivative } else { 0.0 };
                let slope = scale * 0.5 * (coupling.value() + 1.0 / coupling.value());
                sums[earlier] += slope
                    * simd::sum_pairs(points.coordinate_or_empty(self.column), by_weight, own);
            }
        }
    }
}

impl Kernel for Coregion {
    pairwise_from_tiles!();

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.couplings.iter().collect()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.couplings.iter_mut().collect()
    }

    fn settings(&self) -> Vec<f64> {
        let outputs =
            self.numbers.iter().zip(&self.scales).flat_map(|(&number, &scale)| [number, scale]);
        [self.column as f64].into_iter().chain(outputs).collect()
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        Geometry::new(typical.len(), [(self.column, Dimension::Output)])
    }

    fn validate(&self, columns: usize) -> Result<()> {
        require(!self.numbers.is_empty(), "the number of outputs of Coregion", 0.0, "at least 1")?;
        require_finite("the outputs of Coregion", 1, &self.settings()[1..])?;
        require_index("column", self.column, columns)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let of_a = self.weights(a);
        for (entries, weight) in tile.chunks_mut(a.len().max(1)).zip(self.weights(b)) {
            entries.iter_mut().zip(&of_a).for_each(|(entry, other)| *entry = other * weight);
        }
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let (of_a, of_b, columns) =
            (self.weights(a), self.weights(b), weights.chunks(a.len().max(1)));
        let mut by_a = vec![0.0; a.len()];
        columns
            .clone()
            .zip(&of_b)
            .for_each(|(weights, &weight)| simd::add_scaled(&mut by_a, weight, weights));
        self.add_derivatives(a, &by_a, sums);
        let by_b = Vec::from_iter(columns.map(|weights| simd::dot(weights, &of_a)));
        self.add_derivatives(b, &by_b, sums);
        simd::dot(&by_a, &of_a)
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        out.iter_mut()
            .zip(self.weights(points))
            .for_each(|(out, weight)| *out = Variance { signal: weight * weight, noise: 0.0 });
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        let by_weight = self
            .weights(points)
            .into_iter()
            .zip(weights)
            .map(|(own, weight)| 2.0 * own * weight.signal);
        self.add_derivatives(points, &Vec::from_iter(by_weight), sums);
    }

    fn contract_query(&self, _: Points<'_>, _: &[f64], _: &[f64], _: &mut [f64]) {}
}
