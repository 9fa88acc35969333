//! A group on the training rows, from a matrix that is computed once for all θ.

use std::sync::Arc;

use faer::Mat;

use super::functions::BasisFunctions;
use crate::kernel::shorthand::{hyperparameters, pairwise_from_tiles};
use crate::kernel::{Hyperparameter, Kernel, Points, Variance};
use crate::numerics::matrix::{add_lower_product, column, mirror_lower};
use crate::numerics::simd;

/// φ(a)·φ(b) for each pair of rows of one x.
#[derive(Debug, Clone)]
pub struct Table(Arc<Mat<f64>>);

impl Table {
    pub fn new(functions: &BasisFunctions, x: Points<'_>) -> Self {
        let (values, mut products) = (functions.at(x), Mat::zeros(x.len(), x.len()));
        add_lower_product(products.as_mut(), 1.0, values.as_ref(), values.transpose());
        mirror_lower(products.as_mut());
        Self(Arc::new(products))
    }

    /// The kernel of the group with this variance.
    pub fn times(&self, variance: f64) -> Box<dyn Kernel> {
        Box::new(Tabulated { table: self.clone(), variance: variance.into() })
    }

    #[inline(always)]
    fn columns(&self, a: Points<'_>, b: Points<'_>) -> impl Iterator<Item = &[f64]> {
        let rows = a.range();
        b.range().map(move |j| &column((*self.0).as_ref(), j)[rows.clone()])
    }
}

/// It knows a point only by its place in x. So it serves the dense likelihood and its gradient, which
/// walk x itself, and nothing else.
#[derive(Debug, Clone)]
struct Tabulated {
    table: Table,
    variance: Hyperparameter,
}

impl Kernel for Tabulated {
    pairwise_from_tiles!();
    hyperparameters!(variance);

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let variance = self.variance.value();
        simd::run(
            #[inline(always)]
            || {
                for (out, entries) in tile.chunks_mut(a.len().max(1)).zip(self.table.columns(a, b))
                {
                    out.iter_mut().zip(entries).for_each(|(out, entry)| *out = variance * entry);
                }
            },
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let mut total = 0.0;
        simd::run(
            #[inline(always)]
            || {
                for (weights, entries) in
                    weights.chunks(a.len().max(1)).zip(self.table.columns(a, b))
                {
                    total += self.variance.value() * simd::dot(weights, entries);
                }
            },
        );
        sums[0] += total;
        total
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        for (out, i) in out.iter_mut().zip(points.range()) {
            *out = Variance { signal: self.variance.value() * self.table.0[(i, i)], noise: 0.0 };
        }
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        for (weight, i) in weights.iter().zip(points.range()) {
            sums[0] += weight.signal * self.variance.value() * self.table.0[(i, i)];
        }
    }
}
