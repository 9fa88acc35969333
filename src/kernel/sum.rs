//! Sums of kernels.

use super::markov::MarkovForm;
use super::operands::{Operands, plus, total};
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Geometry, Hyperparameter, Kernel, Points, Variance, expression};
use crate::error::Result;

/// k = k₁ + k₂ + …, the kernel of a sum of independent functions. `+` builds one.
#[derive(Debug, Clone)]
pub struct Sum {
    pub(super) operands: Operands,
}

impl Sum {
    /// The sum of these kernels. A term that is itself a sum contributes its own terms.
    pub fn new(terms: impl IntoIterator<Item: Into<Box<dyn Kernel>>>) -> Self {
        Self { operands: expression::flatten(terms, |sum: Self| sum.operands) }
    }

    /// The terms, in the order written.
    #[must_use]
    pub fn terms(&self) -> &[Box<dyn Kernel>] {
        self.operands.kernels()
    }
}

impl Kernel for Sum {
    pairwise_from_tiles!();
    hyperparameters!(of operands);

    fn markov_form(&self) -> Option<MarkovForm> {
        self.operands.markov_form(MarkovForm::default(), MarkovForm::plus)
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        Geometry::of_sum(self.terms(), typical)
    }

    fn validate(&self, columns: usize) -> Result<()> {
        self.operands.validate(columns)
    }

    fn uniform_value(&self) -> Option<f64> {
        self.terms().iter().map(|term| term.uniform_value()).sum()
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        self.operands.fill_combined(a, b, tile, 0.0, |a, b| a + b);
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        self.operands
            .iter()
            .map(|term| term.kernel.contract(a, b, weights, &mut sums[term.span]))
            .sum()
    }

    fn has_uniform_diagonal(&self) -> bool {
        self.operands.have_uniform_diagonals()
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        self.operands.fill_combined_diagonal(points, out, Variance::default(), plus);
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        if points.len() > 1 && self.has_uniform_diagonal() {
            return self.contract_diagonal(points.rows(0..1), &[total(weights)], sums);
        }
        for term in self.operands.iter() {
            term.kernel.contract_diagonal(points, weights, &mut sums[term.span]);
        }
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        for term in self.terms() {
            term.contract_query(a, query, weights, sums);
        }
    }
}
