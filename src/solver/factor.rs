//! What the regressor may ask of a factorised covariance matrix.

use std::fmt::Debug;
use std::ops::Range;

use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;

use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance};
use crate::numerics::matrix::{
    add_column_squares, add_lower_product, add_product, add_row_dots, column_mut,
};
use crate::numerics::square::Square;
use crate::numerics::threads::{Threads, column_bands};

/// The way that a model's covariance matrix was factorised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// Exactly, as a whole.
    Dense,
    /// Exactly, through its small numerical rank.
    LowRank {
        /// That rank.
        rank: usize,
    },
    /// Approximately, through inducing points.
    Sparse {
        /// How many are in use. Those that the kernel cannot tell from the others are not.
        inducing_points: usize,
    },
}

/// The covariance K = k(X, X) + D of the observations, and the columns B to solve it for.
#[derive(Clone, Copy)]
pub(crate) struct System<'a> {
    pub kernel: &'a dyn Kernel,
    pub x: &'a DMatrix<f64>,
    /// The diagonal of k(X, X), and D: all noise and jitter.
    pub diagonal: &'a [Variance],
    /// B, n × c.
    pub columns: MatRef<'a, f64>,
    /// How many of those columns, from the first, are targets.
    pub targets: usize,
}

impl<'a> System<'a> {
    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub fn points(&self) -> Points<'a> {
        self.x.into()
    }
}

/// All that the likelihood needs.
#[derive(Debug, Clone)]
pub struct Summary {
    /// BᵀK⁻¹B.
    pub gram: Mat<f64>,
    /// ln det K.
    pub log_determinant: f64,
    /// Σ residualᵢ / noiseᵢ, over the prior variance that a low-rank factor leaves out.
    pub trace_residual: f64,
}

/// How much of the queries' covariance is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Covariance {
    None,
    Each,
    Joint,
}

impl Covariance {
    /// Adds this much of `scale` · FFᵀ to a target shaped like [`Projection::reduction`].
    pub fn add_squares(self, target: MatMut<'_, f64>, scale: f64, f: MatRef<'_, f64>) {
        match self {
            Self::None => {}
            Self::Each if f.row_stride() != 1 => {
                add_column_squares(column_mut(target, 0), scale, f.transpose())
            }
            Self::Each => add_row_dots(column_mut(target, 0), scale, f, f),
            Self::Joint => {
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

    /// Separate queries are shared out by the caller, in blocks; joint ones cannot be.
    pub(super) fn threads(self, flops: f64) -> Threads {
        if self == Self::Joint { Threads::for_flops(flops) } else { Threads::One }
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
    pub(super) fn zeros(queries: usize, columns: usize, covariance: Covariance) -> Self {
        let width = match covariance {
            Covariance::None => 0,
            Covariance::Each => 1,
            Covariance::Joint => queries,
        };
        Self { weighted: Mat::zeros(queries, columns), reduction: Mat::zeros(queries, width) }
    }
}

/// One query's [`Projection`] as weighted sums over points, which a kernel can differentiate.
pub(crate) struct Sensitivity<'a> {
    pub points: Points<'a>,
    /// k(points, query).
    pub cross: Mat<f64>,
    /// The projections are k(query, points) times the first c columns. The last column does the same
    /// for the reduction, whose derivative is twice that of this sum at fixed weights.
    pub weights: Mat<f64>,
}

/// What the rows before a block say about it.
pub(crate) struct Forecast<'a> {
    pub rows: Range<usize>,
    /// Of the earlier rows. Only its `gram` has a meaning.
    pub past: &'a Summary,
    /// With [`Covariance::Each`].
    pub projection: Projection,
}

/// Part of K⁻¹.
pub(crate) struct InverseBlock {
    /// The lower triangle, for the rows asked for.
    pub entries: Mat<f64>,
    /// For each of those rows, the prior variance that the factor leaves out.
    pub residuals: Vec<f64>,
}

/// Memory that outlives one evaluation, so that a search allocates its n × n matrix once.
#[derive(Debug, Default)]
pub struct Workspace(pub(super) Square);

/// A factorised K. Each method takes the system that it was built from.
pub(crate) trait Factor: Debug + Send + Sync {
    fn boxed(&self) -> Box<dyn Factor>;

    fn route(&self) -> Route;

    fn summary(&self) -> &Summary;

    /// A summary whose likelihood is no less than the exact one.
    fn optimistic_summary(&self) -> Summary {
        self.summary().clone()
    }

    /// K⁻¹B.
    fn solved(&self, system: &System<'_>) -> Mat<f64>;

    /// `kernel` is the system's or one of its terms.
    fn project(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection;

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a>;

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock;

    /// Visits the rows from `first` on, in order, `block` at a time.
    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()>;

    /// Differentiates the likelihood of the residuals B · `combination`.
    ///
    /// Adds the part from pairs of points to each hyperparameter's sum, and returns the derivative
    /// with respect to each entry of the system's diagonal.
    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        combination: MatRef<'_, f64>,
        sums: &mut [f64],
        workspace: &mut Workspace,
    ) -> Vec<Variance>;

    /// Hands its memory on.
    fn recycle(self: Box<Self>, _workspace: &mut Workspace) {}

    /// Extends the factor to a system with further rows, if it can and `accept` agrees to the
    /// result. Otherwise it stays as it was. `same_columns` says that B's earlier rows are unchanged.
    fn append(
        &mut self,
        system: &System<'_>,
        same_columns: bool,
        accept: &mut dyn FnMut(&Summary) -> bool,
    );

    /// The factor of a system with only the `kept` rows, if that is cheaper than starting anew.
    fn restricted(&self, system: &System<'_>, kept: &[usize]) -> Option<Box<dyn Factor>>;
}

impl Clone for Box<dyn Factor> {
    fn clone(&self) -> Self {
        self.boxed()
    }
}
