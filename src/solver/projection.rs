//! What the observations say about a set of queries, and how that changes with a query.

use std::borrow::Cow;

use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;

use crate::kernel::{Kernel, Points, tiles};
use crate::numerics::matrix::{
    add_column_squares, add_lower_product, add_product, add_row_dots, column_mut, inner_products,
};
use crate::numerics::simd;
use crate::numerics::threads::{Threads, column_bands, pieces};

/// How much of the queries' covariance is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Covariance {
    None,
    Diagonal,
    Full,
}

impl Covariance {
    /// Adds `scale` · FFᵀ to a target shaped like [`Projection::reduction`].
    pub fn add_squares(self, target: MatMut<'_, f64>, scale: f64, f: MatRef<'_, f64>) {
        match self {
            Self::None => {}
            Self::Diagonal if f.row_stride() != 1 => {
                add_column_squares(column_mut(target, 0), scale, f.transpose())
            }
            Self::Diagonal => add_row_dots(column_mut(target, 0), scale, f, f),
            Self::Full => {
                let threads = self.threads((f.nrows() as f64).powi(2) * f.ncols() as f64);
                threads.map(column_bands(target, QUERY_BLOCK), |band| {
                    let (top, below) = f.get(band.range.start.., ..).split_at_row(band.range.len());
                    let (corner, rest) =
                        band.entries.get_mut(band.range.start.., ..).split_at_row_mut(top.nrows());
                    add_lower_product(corner, scale, top, top.transpose());
                    add_product(rest, scale, below, top.transpose());
                });
            }
        }
    }

    /// The time of one query that is compared with this many points.
    pub(super) fn flops(self, points: usize, columns: usize) -> f64 {
        let solving = if self == Self::None { 0 } else { points };
        points as f64 * (40 + 3 * columns + solving) as f64
    }

    /// Separate queries are shared out by the caller, in blocks; joint ones cannot be.
    pub(super) fn threads(self, flops: f64) -> Threads {
        if self == Self::Full { Threads::for_flops(flops) } else { Threads::One }
    }
}

/// The queries that one task takes: enough for efficient products, and few enough for the cache.
pub const QUERY_BLOCK: usize = 192;

/// What the observations say about q queries, whose covariance with them is the n × q matrix C.
pub(crate) struct Projection {
    /// CᵀK⁻¹B, q × c.
    pub weighted: Mat<f64>,
    /// Of CᵀK⁻¹C: nothing, the diagonal as a column, or the lower triangle.
    pub reduction: Mat<f64>,
}

impl Projection {
    pub fn zeros(queries: usize, columns: usize, covariance: Covariance) -> Self {
        let width = match covariance {
            Covariance::None => 0,
            Covariance::Diagonal => 1,
            Covariance::Full => queries,
        };
        Self { weighted: Mat::zeros(queries, columns), reduction: Mat::zeros(queries, width) }
    }
}

/// One query's projection, in a form that can be differentiated with respect to the query.
///
/// With c the query's covariance with the rows, the projection is cᵀK⁻¹B and cᵀK⁻¹c.
pub(crate) struct Sensitivity<'a> {
    /// cᵀK⁻¹B, as a row.
    pub weighted: Mat<f64>,
    /// Each column holds the weights that give the gradient of one entry of that row.
    pub of_columns: Mat<f64>,
    /// The weights that give half the gradient of cᵀK⁻¹c.
    pub of_reduction: Mat<f64>,
    /// The weights multiply the kernel between the query and these. Without any, they are gradients.
    pub(super) points: Option<Cow<'a, DMatrix<f64>>>,
}

impl<'a> Sensitivity<'a> {
    /// `cross` is k(points, query).
    pub(super) fn over_points(
        points: Cow<'a, DMatrix<f64>>,
        cross: &Mat<f64>,
        of_columns: Mat<f64>,
        of_reduction: Mat<f64>,
    ) -> Self {
        let weighted = inner_products(cross.as_ref(), of_columns.as_ref());
        Self { weighted, of_columns, of_reduction, points: Some(points) }
    }

    /// Adds the gradient for a linear combination of its weights.
    pub fn add_gradient(
        &self,
        kernel: &dyn Kernel,
        query: &[f64],
        weights: &[f64],
        sums: &mut [f64],
    ) {
        let Some(points) = self.points.as_deref().map(Points::from) else {
            return simd::add_scaled(sums, 1.0, weights);
        };
        for rows in pieces(0..points.len(), tiles::AREA) {
            kernel.contract_query(points.rows(rows.clone()), query, &weights[rows], sums);
        }
    }
}
