//! The kernel of a group of basis functions.

use std::any::Any;

use faer::{MatMut, MatRef};

use super::bumps::Bumps;
use super::functions::BasisFunctions;
use crate::error::Result;
use crate::kernel::pairs::fill_along;
use crate::kernel::shorthand::{hyperparameters, pairwise_from_tiles};
use crate::kernel::{Dimension, Geometry, Hyperparameter, Kernel, Kind, Points, Variance};
use crate::numerics::matrix::{add_product, add_row_dots, product, set_product};
use crate::numerics::simd;

/// k = variance · φ(a)·φ(b): a sum of the functions φ, with independent normal coefficients.
///
/// For offsets that is variance · [a = b], whether or not the functions list that level.
#[derive(Debug, Clone)]
pub struct Group {
    functions: BasisFunctions,
    variance: Hyperparameter,
}

impl Group {
    /// Whether a term of the default kernel stands for the doubt about an accident. No other bump is fixed.
    pub fn is_doubt(term: &dyn Kernel) -> bool {
        Self::of(term).is_some() && term.name() == Bumps::NAME && term.theta().is_empty()
    }

    pub fn new(functions: BasisFunctions, variance: impl Into<Hyperparameter>) -> Self {
        Self { functions, variance: variance.into().named("variance", Kind::Variance) }
    }

    /// The kernel as a group, if it is one.
    pub fn of(kernel: &dyn Kernel) -> Option<&Self> {
        (kernel as &dyn Any).downcast_ref()
    }

    pub fn functions(&self) -> &BasisFunctions {
        &self.functions
    }

    /// That of each coefficient.
    pub fn variance(&self) -> f64 {
        self.variance.value()
    }

    /// k(a, a) at each point.
    fn diagonal(&self, points: Points<'_>) -> Vec<f64> {
        if self.has_uniform_diagonal() {
            return vec![self.variance(); points.len()];
        }
        let (values, mut diagonal) = (self.functions.at(points), vec![0.0; points.len()]);
        add_row_dots(&mut diagonal, self.variance(), values.as_ref(), values.as_ref());
        diagonal
    }
}

impl Kernel for Group {
    pairwise_from_tiles!();
    hyperparameters!(variance);

    fn name(&self) -> &str {
        self.functions.name()
    }

    fn settings(&self) -> Vec<f64> {
        self.functions.settings()
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        let dimension = |j| match self.functions.label_column() == Some(j) {
            true => Dimension::Label { distance: f64::INFINITY },
            false => Dimension::Number { length: None, warp: None },
        };
        Geometry::new(
            typical.len(),
            self.functions.columns().into_iter().map(|j| (j, dimension(j))),
        )
    }

    fn validate(&self, columns: usize) -> Result<()> {
        self.functions.validate(columns)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let variance = self.variance();
        match self.functions.as_offsets().map(|offsets| offsets.column) {
            None => {
                let tile = MatMut::from_column_major_slice_mut(tile, a.len(), b.len());
                let [a, b] = [a, b].map(|points| self.functions.at(points));
                set_product(tile, variance, a.as_ref(), b.transpose());
            }
            Some(column) => {
                fill_along(a, b, column, tile, move |a, b| if a == b { variance } else { 0.0 })
            }
        }
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let mut tile = vec![0.0; weights.len()];
        self.fill(a, b, &mut tile);
        let total = simd::run(
            #[inline(always)]
            || simd::dot(&tile, weights),
        );
        sums[0] += total;
        total
    }

    fn has_uniform_diagonal(&self) -> bool {
        self.functions.as_offsets().is_some()
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        for (out, signal) in out.iter_mut().zip(self.diagonal(points)) {
            *out = Variance { signal, noise: 0.0 };
        }
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        let entries = weights.iter().zip(self.diagonal(points));
        sums[0] += entries.map(|(weight, signal)| weight.signal * signal).sum::<f64>();
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        if self.functions.as_offsets().is_some() {
            return;
        }
        let weights = MatRef::from_column_major_slice(weights, a.len(), 1);
        let coefficients = product(self.functions.at(a).transpose(), weights);
        let sums = MatMut::from_column_major_slice_mut(sums, query.len(), 1);
        let gradients = self.functions.gradients(query);
        add_product(sums, self.variance(), gradients.as_ref(), coefficients.as_ref());
    }
}
