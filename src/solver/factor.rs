//! What may be asked of a factorised covariance matrix.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Debug;
use std::ops::Range;

use dyn_clone::DynClone;
use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;

use super::coefficients::Coefficients;
use super::projection::{Covariance, Projection, Sensitivity};
use super::route::Route;
use super::summary::{Gram, Summary};
use super::system::{Signal, System};
use super::workspace::Workspace;
use crate::error::Result;
use crate::kernel::{Points, Variance, tiles};
use crate::memory::MemoryLimit;
use crate::numerics::matrix::{column, product, select_rows};
use crate::numerics::simd;
use crate::numerics::threads::{Threads, pieces};

/// What the rows before a block say about it.
pub(crate) struct Forecast<'a> {
    pub rows: Range<usize>,
    /// Of the earlier rows.
    pub past: &'a Gram,
    /// With [`Covariance::Diagonal`].
    pub projection: Projection,
}

/// What tells how far an approximate factor is from the exact one.
pub(crate) enum Accuracy {
    /// Its likelihood is a lower bound, and that of this summary is an upper one.
    UpperBound(Summary),
    /// Summaries with m and 2m neighbours. They use the same sample of rows, so that the sampling
    /// error cancels in their difference.
    Doubling { before: Summary, after: Summary },
}

/// Part of K⁻¹.
pub(crate) struct InverseBlock {
    /// The lower triangle, for the rows asked for.
    pub entries: Mat<f64>,
    /// For each of those rows, the prior variance that the factor leaves out.
    pub residuals: Vec<f64>,
}

impl InverseBlock {
    pub(super) fn without_residuals(entries: Mat<f64>) -> Self {
        Self { residuals: vec![0.0; entries.nrows()], entries }
    }
}

/// The diagonal of K⁻¹.
pub(crate) struct InverseDiagonal {
    pub entries: Vec<f64>,
    /// For each row, the prior variance that the factor leaves out.
    pub residuals: Vec<f64>,
}

impl InverseDiagonal {
    /// The rows to solve for at a time: the height at which matrix products are efficient.
    const ROWS: usize = 48;

    pub(super) fn without_residuals(entries: Vec<f64>) -> Self {
        Self { residuals: vec![0.0; entries.len()], entries }
    }

    /// From the entries of a few rows at a time, each of which costs the square of `support`.
    pub(super) fn in_pieces(
        rows: usize,
        support: usize,
        entries: impl Fn(Range<usize>) -> Vec<f64> + Send + Sync,
    ) -> Self {
        let threads = Threads::for_flops(rows as f64 * ((support + Self::ROWS) as f64).powi(2));
        Self::without_residuals(threads.map(pieces(0..rows, Self::ROWS), entries).concat())
    }
}

/// A system with further rows after those that a factor has.
pub(crate) struct Extension<'a> {
    pub system: System<'a>,
    /// How many rows of B, from the first, are as the factor last saw them.
    pub unchanged_rows: usize,
    pub limit: MemoryLimit,
    /// Called with the new summary. If it returns false, the factor is left unchanged.
    pub accept: &'a mut dyn FnMut(&Summary) -> bool,
}

/// The joint distribution of the function at some queries, given the mean's coefficients.
pub(crate) trait Sampler {
    /// Writes draws of the function less its prediction, one in each row. Returns the projection, with
    /// [`Covariance::Diagonal`].
    fn draw(self: Box<Self>, errors: MatMut<'_, f64>, normal: &mut Normal<'_>) -> Projection;
}

/// Gives the next standard normal number of the draw with this index. Each draw has its own sequence,
/// so asking for more draws leaves the first ones as they are.
pub(crate) type Normal<'a> = dyn FnMut(usize) -> f64 + 'a;

/// A factorised K. Each method takes the system that it was built from.
///
/// The first four methods are required. The others have defaults that work for any factor, so a
/// solver overrides them for speed, or where its predictions are approximate.
pub(crate) trait Factor: Any + DynClone + Debug + Send + Sync {
    fn route(&self) -> Route;

    fn summary(&self) -> &Summary;

    /// K⁻¹ times `columns`.
    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64>;

    /// Differentiates the likelihood at these coefficients, with respect to K.
    ///
    /// Adds the part from pairs of points to each hyperparameter's sum, and returns the derivative
    /// with respect to each entry of the system's diagonal.
    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        coefficients: Coefficients<'_>,
        sums: &mut [f64],
        workspace: &mut Workspace,
    ) -> Vec<Variance>;

    /// The number of points that a query is compared with.
    fn support(&self, system: &System<'_>) -> usize {
        system.len()
    }

    /// The time of one prediction, in the unit of [`Cost::flops`](super::request::Cost).
    fn query_flops(&self, system: &System<'_>, covariance: Covariance) -> f64 {
        covariance.flops(self.support(system), system.x.ncols())
    }

    /// The memory that it holds, if that grows faster than the data's own.
    fn bytes(&self) -> f64 {
        0.0
    }

    /// The points that the factor is built on, if they are not simply the rows of x.
    fn points(&self) -> Option<&DMatrix<f64>> {
        None
    }

    /// `None` if it is exact, or if the check would cost too much.
    fn accuracy(&self, _: &System<'_>) -> Option<Accuracy> {
        None
    }

    /// K⁻¹B.
    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.solve(system, system.columns)
    }

    fn project(
        &self,
        system: &System<'_>,
        signal: Signal,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let cross = tiles::matrix(system.kernel_of(signal), system.points(), queries);
        let solved = self.solve(system, cross.as_ref());
        let dot = |i, _| simd::dot(column(cross.as_ref(), i), column(solved.as_ref(), i));
        let reduction = match covariance {
            Covariance::None => Mat::zeros(queries.len(), 0),
            Covariance::Diagonal => Mat::from_fn(queries.len(), 1, dot),
            Covariance::Full => product(cross.transpose(), solved.as_ref()),
        };
        Projection { weighted: product(solved.transpose(), system.columns), reduction }
    }

    /// What the rows observe of a draw from the prior, whose values at any points are `draw`.
    fn observe(&self, system: &System<'_>, draw: &dyn Fn(&DMatrix<f64>) -> Vec<f64>) -> Vec<f64> {
        draw(system.x)
    }

    /// A way to draw at these queries without their covariance matrix, if it has one.
    fn sampler<'a>(
        &'a self,
        _: &'a System<'a>,
        _queries: Points<'a>,
    ) -> Option<Box<dyn Sampler + 'a>> {
        None
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        sensitivity_over_all_rows(self, system, query)
    }

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock {
        let units = Mat::from_fn(system.len(), rows.len(), |i, j| f64::from(i == rows[j]));
        InverseBlock::without_residuals(select_rows(
            self.solve(system, units.as_ref()).as_ref(),
            rows,
        ))
    }

    fn inverse_diagonal(&self, system: &System<'_>) -> InverseDiagonal {
        InverseDiagonal::in_pieces(system.len(), self.support(system), |rows| {
            let block = self.inverse_block(system, &Vec::from_iter(rows)).entries;
            block.diagonal().column_vector().iter().copied().collect()
        })
    }

    /// For each of these rows, its projection on the others, with [`Covariance::Diagonal`]. Only a
    /// factor whose predictions use more rows than its inverse does has this.
    fn project_left_out(&self, _system: &System<'_>, _rows: &[usize]) -> Option<Projection> {
        None
    }

    /// Visits the rows from `first` on, in order, `block` at a time. For any block that it leaves
    /// out, the caller conditions on the earlier rows instead.
    fn forecast(
        &self,
        _system: &System<'_>,
        _first: usize,
        _block: usize,
        _visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        Ok(())
    }

    /// Returns its n × n matrix to the workspace.
    fn recycle(self: Box<Self>, _workspace: &mut Workspace) {}

    /// Takes in the further rows, if it can and the result is accepted. Otherwise it stays as it was.
    fn append(&mut self, _extension: Extension<'_>) {}

    /// The factor of a system with only the `kept` rows and any columns, if that is cheaper than
    /// starting anew.
    fn restricted(&self, _system: &System<'_>, _kept: &[usize]) -> Option<Box<dyn Factor>> {
        None
    }
}

dyn_clone::clone_trait_object!(Factor);

pub(super) fn sensitivity_over_all_rows<'a>(
    factor: &(impl Factor + ?Sized),
    system: &System<'a>,
    query: &[f64],
) -> Sensitivity<'a> {
    let cross = tiles::matrix(system.kernel, system.points(), Points::single(query));
    let of_reduction = factor.solve(system, cross.as_ref());
    Sensitivity::over_points(Cow::Borrowed(system.x), &cross, factor.solved(system), of_reduction)
}
