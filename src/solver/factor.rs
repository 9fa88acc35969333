//! What may be asked of a factorised covariance matrix.

use std::fmt::Debug;
use std::ops::Range;

use dyn_clone::DynClone;
use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;

use super::projection::{Covariance, Projection};
use super::route::Route;
use super::summary::{Gram, Summary};
use super::system::System;
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::memory::MemoryLimit;
use crate::numerics::matrix::{column, product, select_rows};
use crate::numerics::simd;
use crate::numerics::square::Square;

/// One query's [`Projection`] as weighted sums over points, which a kernel can differentiate.
pub(crate) struct Sensitivity<'a> {
    pub points: Points<'a>,
    /// k(points, query).
    pub cross: Mat<f64>,
    /// k(query, points) times the first c columns is [`Projection::weighted`]. The last column gives
    /// the reduction, whose derivative is twice that of this sum at fixed weights.
    pub weights: Mat<f64>,
}

/// What the rows before a block say about it.
pub(crate) struct Forecast<'a> {
    pub rows: Range<usize>,
    /// Of the earlier rows.
    pub past: &'a Gram,
    /// With [`Covariance::Diagonal`].
    pub projection: Projection,
}

/// Two estimates of a summary from the same rows, so that their difference is accurate.
pub(crate) struct Doubling {
    pub before: Summary,
    pub after: Summary,
}

/// Part of K⁻¹.
pub(crate) struct InverseBlock {
    /// The lower triangle, for the rows asked for.
    pub entries: Mat<f64>,
    /// For each of those rows, the prior variance that the factor leaves out.
    pub residuals: Vec<f64>,
}

/// A system with further rows after those that a factor has.
pub(crate) struct Extension<'a> {
    pub system: System<'a>,
    /// How many rows of B, from the first, are as the factor last saw them.
    pub unchanged_rows: usize,
    pub limit: MemoryLimit,
    /// Has the last word on the result.
    pub accept: &'a mut dyn FnMut(&Summary) -> bool,
}

/// The joint distribution of the function at some queries, given the mean's coefficients.
pub(crate) trait Sampler {
    /// Turns standard normal numbers, a column for each query, into draws of the function less its
    /// prediction. Returns the projection, with [`Covariance::Diagonal`].
    fn correlate(self: Box<Self>, normals: MatMut<'_, f64>) -> Projection;
}

/// Memory that outlives one evaluation, so that a search allocates its n × n matrix once.
#[derive(Debug, Default)]
pub struct Workspace(pub(super) Square);

/// A factorised K. Each method takes the system that it was built from.
///
/// The first four methods are required. The others have defaults that work for any factor, so a
/// solver overrides them for speed, or where its predictions are approximate.
pub(crate) trait Factor: DynClone + Debug + Send + Sync {
    fn route(&self) -> Route;

    fn summary(&self) -> &Summary;

    /// K⁻¹ times `columns`.
    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64>;

    /// Differentiates the likelihood of the residuals Y − Hβ.
    ///
    /// Adds the part from pairs of points to each hyperparameter's sum, and returns the derivative
    /// with respect to each entry of the system's diagonal.
    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        beta: MatRef<'_, f64>,
        sums: &mut [f64],
        workspace: &mut Workspace,
    ) -> Vec<Variance>;

    /// The number of points that a query is compared with, which sets the cost of a prediction.
    fn support(&self, system: &System<'_>) -> usize {
        system.len()
    }

    /// The points that the factor is built on, if they are not simply the rows of x.
    fn points(&self) -> Option<&DMatrix<f64>> {
        None
    }

    /// If its likelihood is a lower bound, a summary whose likelihood is no less than the exact one.
    fn upper_bound(&self) -> Option<Summary> {
        None
    }

    /// If it conditions on neighbours, how its summary changes with twice as many.
    fn with_more_neighbors(&self, _system: &System<'_>) -> Option<Doubling> {
        None
    }

    /// K⁻¹B.
    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.solve(system, system.columns)
    }

    /// `kernel` is the system's or one of its terms.
    fn project(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let cross = tiles::matrix(kernel, system.points(), queries);
        let solved = self.solve(system, cross.as_ref());
        let dot = |i, _| simd::dot(column(cross.as_ref(), i), column(solved.as_ref(), i));
        let reduction = match covariance {
            Covariance::None => Mat::zeros(queries.len(), 0),
            Covariance::Diagonal => Mat::from_fn(queries.len(), 1, dot),
            Covariance::Full => product(cross.transpose(), solved.as_ref()),
        };
        Projection { weighted: product(solved.transpose(), system.columns), reduction }
    }

    /// A way to draw at these queries without their covariance matrix, if it has one.
    fn sampler(&self, _system: &System<'_>, _queries: Points<'_>) -> Option<Box<dyn Sampler>> {
        None
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        sensitivity_over_all_rows(self, system, query)
    }

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock {
        let units = Mat::from_fn(system.len(), rows.len(), |i, j| f64::from(i == rows[j]));
        let entries = select_rows(self.solve(system, units.as_ref()).as_ref(), rows);
        InverseBlock { entries, residuals: vec![0.0; rows.len()] }
    }

    /// For each of these rows, its projection on the others, with [`Covariance::Diagonal`]. Only a
    /// factor whose predictions use more rows than its inverse does has this.
    fn project_left_out(&self, _system: &System<'_>, _rows: &[usize]) -> Option<Projection> {
        None
    }

    /// Visits the rows from `first` on, in order, `block` at a time. If it visits none, the caller
    /// conditions on the earlier rows instead.
    fn forecast(
        &self,
        _system: &System<'_>,
        _first: usize,
        _block: usize,
        _visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        Ok(())
    }

    /// Hands its memory on.
    fn recycle(self: Box<Self>, _workspace: &mut Workspace) {}

    /// Takes in the further rows, if it can and the result is accepted. Otherwise it stays as it was.
    fn append(&mut self, _extension: Extension<'_>) {}

    /// The factor of a system with only the `kept` rows, if that is cheaper than starting anew.
    fn restricted(&self, _system: &System<'_>, _kept: &[usize]) -> Option<Box<dyn Factor>> {
        None
    }
}

dyn_clone::clone_trait_object!(Factor);

pub(crate) fn sensitivity_over_all_rows<'a>(
    factor: &(impl Factor + ?Sized),
    system: &System<'a>,
    query: &[f64],
) -> Sensitivity<'a> {
    let cross = tiles::matrix(system.kernel, system.points(), Points::single(query));
    let weights = faer::concat![[factor.solved(system), factor.solve(system, cross.as_ref())]];
    Sensitivity { points: system.points(), cross, weights }
}
