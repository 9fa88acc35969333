//! A kernel restricted to chosen columns.

use nalgebra::DMatrix;

use super::markov::MarkovForm;
use super::operands::Operands;
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Geometry, Hyperparameter, Kernel, Points, Variance};
use crate::error::{Result, require, require_index};

/// A kernel that sees only some columns of the input, in the order given.
/// [`Kernel::on_columns`] builds one.
#[derive(Debug, Clone)]
pub struct Columns {
    pub(super) operands: Operands,
    pub(super) columns: Vec<usize>,
}

impl Columns {
    /// `kernel` on these columns, counted from 0.
    pub fn new(kernel: impl Into<Box<dyn Kernel>>, columns: &[usize]) -> Self {
        Self { operands: Operands::new([kernel.into()]), columns: columns.to_vec() }
    }

    pub(super) fn inner(&self) -> &dyn Kernel {
        &*self.operands.kernels()[0]
    }

    fn select(&self, points: Points<'_>) -> DMatrix<f64> {
        let mut values = Vec::with_capacity(points.len() * self.columns.len());
        for &column in &self.columns {
            if column < points.dimensions() {
                values.extend_from_slice(points.coordinate(column));
            } else {
                values.resize(values.len() + points.len(), f64::NAN);
            }
        }
        DMatrix::from_vec(points.len(), self.columns.len(), values)
    }
}

impl Kernel for Columns {
    pairwise_from_tiles!();
    hyperparameters!(of operands);

    fn markov_form(&self) -> Option<MarkovForm> {
        self.inner().markov_form().filter(|_| self.columns == [0])
    }

    fn settings(&self) -> Vec<f64> {
        self.columns.iter().map(|&column| column as f64).collect()
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        let chosen = self.select(Points::single(typical));
        self.inner().geometry(chosen.as_slice()).on_columns(&self.columns, typical.len())
    }

    fn validate(&self, columns: usize) -> Result<()> {
        require(
            !self.columns.is_empty(),
            "the number of columns chosen for a kernel",
            0.0,
            "at least 1",
        )?;
        self.columns.iter().try_for_each(|&column| require_index("column", column, columns))?;
        self.operands.validate(self.columns.len())
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        self.inner().fill((&self.select(a)).into(), (&self.select(b)).into(), tile);
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        self.inner().contract((&self.select(a)).into(), (&self.select(b)).into(), weights, sums)
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        self.inner().fill_diagonal((&self.select(points)).into(), out);
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        self.inner().contract_diagonal((&self.select(points)).into(), weights, sums);
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let mut chosen = vec![0.0; self.columns.len()];
        let query = self.select(Points::single(query));
        self.inner().contract_query(
            (&self.select(a)).into(),
            query.as_slice(),
            weights,
            &mut chosen,
        );
        for (&column, slope) in self.columns.iter().zip(chosen) {
            sums[column] += slope;
        }
    }
}
