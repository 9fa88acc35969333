//! The kernel that shares one function among several outputs.

use super::shorthand::pairwise_from_tiles;
use super::{Hyperparameter, Kernel, Kind, Points, Variance};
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

    /// The place of each point's output.
    fn places(&self, points: Points<'_>) -> Vec<Option<usize>> {
        if self.column >= points.dimensions() {
            return vec![None; points.len()];
        }
        points
            .coordinate(self.column)
            .iter()
            .map(|own| self.numbers.iter().position(|number| number == own))
            .collect()
    }

    pub(crate) fn weights(&self, points: Points<'_>) -> Vec<f64> {
        let factors = [1.0]
            .into_iter()
            .chain(self.couplings.iter().map(|c| 0.5 * (c.value() - 1.0 / c.value())));
        let weights =
            Vec::from_iter(factors.zip(&self.scales).map(|(factor, scale)| factor * scale));
        self.places(points)
            .into_iter()
            .map(|place| place.map_or(0.0, |place| weights[place]))
            .collect()
    }

    /// The chain rule, from the derivative with respect to each point's weight.
    fn add_derivatives(
        &self,
        points: Points<'_>,
        by_weight: impl Iterator<Item = f64>,
        sums: &mut [f64],
    ) {
        for (place, derivative) in self.places(points).into_iter().zip(by_weight) {
            if let Some(place @ 1..) = place {
                let coupling = self.couplings[place - 1].value();
                sums[place - 1] +=
                    derivative * self.scales[place] * 0.5 * (coupling + 1.0 / coupling);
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
        self.add_derivatives(a, by_a.iter().copied(), sums);
        self.add_derivatives(b, columns.map(|weights| simd::dot(weights, &of_a)), sums);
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
        self.add_derivatives(points, by_weight, sums);
    }

    fn contract_query(&self, _: Points<'_>, _: &[f64], _: &[f64], _: &mut [f64]) {}
}
