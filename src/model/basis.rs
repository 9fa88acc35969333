//! The functions that span a mean function.

use faer::{Mat, MatRef};

use super::outputs::Outputs;
use super::polynomials::Polynomials;
use crate::error::Result;
use crate::kernel::Points;

/// Over the training inputs the functions are orthogonal, and each has a mean square of 1.
#[derive(Debug, Clone)]
pub enum Basis {
    Polynomials(Polynomials),
    Outputs(Outputs),
}

impl Basis {
    pub fn len(&self) -> usize {
        match self {
            Self::Polynomials(polynomials) => polynomials.len(),
            Self::Outputs(outputs) => outputs.numbers.len(),
        }
    }

    /// The functions at each point, in a row.
    pub fn at(&self, points: Points<'_>) -> Mat<f64> {
        match self {
            Self::Polynomials(polynomials) => polynomials.at(points),
            Self::Outputs(outputs) => outputs.at(points),
        }
    }

    /// Their derivatives at one point, a row for each column of x.
    pub fn gradients(&self, point: &[f64]) -> Mat<f64> {
        match self {
            Self::Polynomials(polynomials) => polynomials.gradients(point),
            Self::Outputs(_) => Mat::zeros(point.len(), self.len()),
        }
    }

    /// `offset` plus these coefficients of the functions, as the `terms` coefficients that users see.
    pub fn in_data_units(
        &self,
        coefficients: MatRef<'_, f64>,
        terms: usize,
        offset: f64,
    ) -> Vec<f64> {
        match self {
            Self::Polynomials(polynomials) => {
                polynomials.in_data_units(coefficients, terms, offset)
            }
            Self::Outputs(outputs) => outputs.in_data_units(coefficients, offset),
        }
    }

    pub fn outputs(&self) -> Option<&Outputs> {
        let Self::Outputs(outputs) = self else { return None };
        Some(outputs)
    }

    /// Refuses a point that names an output without a function.
    pub fn require_known(&self, points: Points<'_>) -> Result<()> {
        let Self::Outputs(outputs) = self else { return Ok(()) };
        let own = points.coordinate(outputs.column);
        let unknown = own.iter().position(|number| !outputs.numbers.contains(number));
        unknown.map_or(Ok(()), |row| Err(outputs.unknown(row, own[row])))
    }
}
