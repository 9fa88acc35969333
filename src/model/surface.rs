//! A function of x that is fitted to residuals: the logarithm of the noise, or the log odds of a rare value.

use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::components::Components;
use crate::kernel::{BasisFunctions, Points};
use crate::numerics::matrix::{add_product, view_mut};
use crate::numerics::threads::pieces;

#[derive(Debug, Clone)]
pub enum SurfaceBasis {
    Components(Components),
    Functions(BasisFunctions),
}

impl SurfaceBasis {
    /// The functions at each point, in a row.
    pub fn at(&self, points: Points<'_>) -> Mat<f64> {
        match self {
            Self::Components(components) => components.at(points),
            Self::Functions(functions) => functions.at(points),
        }
    }
}

#[derive(Debug, Clone)]
pub struct SurfaceTerm {
    pub basis: SurfaceBasis,
    pub coefficients: Vec<f64>,
}

/// Every basis stays level beyond the data, and so does the surface.
#[derive(Debug, Clone)]
pub struct Surface {
    pub constant: f64,
    pub terms: Vec<SurfaceTerm>,
    /// The columns of x.
    pub columns: usize,
}

impl Surface {
    pub fn at(&self, points: Points<'_>) -> Vec<f64> {
        // All the functions at all the points would take far more memory than the result.
        const ROWS: usize = 2048;
        let mut values = DMatrix::from_element(points.len(), 1, self.constant);
        for SurfaceTerm { basis, coefficients } in &self.terms {
            let coefficients = MatRef::from_column_major_slice(coefficients, coefficients.len(), 1);
            for rows in pieces(0..points.len(), ROWS) {
                let functions = basis.at(points.rows(rows.clone()));
                add_product(
                    view_mut(&mut values).get_mut(rows, ..),
                    1.0,
                    functions.as_ref(),
                    coefficients,
                );
            }
        }
        values.data.into()
    }
}
