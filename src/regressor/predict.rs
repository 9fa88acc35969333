//! Prediction from the cached factor (Rasmussen and Williams, eq. 2.41 and 2.42).

use std::sync::LazyLock;

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use super::GaussianProcessRegressor;
use super::prediction::{PerTarget, PointPrediction, Prediction};
use crate::data::{AsRows, matrix, require_finite, with_columns};
use crate::error::{Result, require_computed, require_size};
use crate::kernel::{Constant, Kernel, Points, Variance, tiles};
use crate::numerics::matrix::{add_product, column, product};
use crate::numerics::threads::{Threads, pieces};
use crate::numerics::triangular::forward_rows;
use crate::posterior::Estimate;
use crate::solver::{Covariance, Projection, QUERY_BLOCK, Route};

/// The part of the model to predict: all of it, one term of its kernel, or the mean function.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub kernel: &'a dyn Kernel,
    pub with_mean: bool,
}

impl Part<'_> {
    pub fn mean_function() -> Self {
        static NOTHING: LazyLock<Constant> = LazyLock::new(|| Constant::new(0.0));
        Self { kernel: &*NOTHING, with_mean: true }
    }
}

/// A posterior at some queries, before the prior covariance comes in.
pub(super) struct Shift {
    /// A column for each target, in its own units.
    pub means: Mat<f64>,
    /// What to take from the prior covariance.
    pub reduction: Mat<f64>,
}

/// Rounding can take a variance that should be tiny below zero. NaN stays, to be reported.
pub(super) fn not_negative(variance: f64) -> f64 {
    if variance < 0.0 { 0.0 } else { variance }
}

impl GaussianProcessRegressor {
    /// The mean and the variances at each row of `x`.
    ///
    /// Queries go through in blocks, so memory does not grow with their number times n.
    ///
    /// # Errors
    /// If `x` is not finite, or has another number of columns than the training inputs.
    pub fn predict(&self, x: &(impl AsRows + ?Sized)) -> Result<Prediction> {
        self.predict_part(self.whole(), &self.queries(x)?, Covariance::Each)
    }

    /// The mean alone of the first target. It takes time n for each query, where the variance takes n².
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_mean(&self, x: &(impl AsRows + ?Sized)) -> Result<DVector<f64>> {
        Ok(self
            .predict_part(self.whole(), &self.queries(x)?, Covariance::None)?
            .means
            .vectors
            .swap_remove(0))
    }

    /// The means alone of all targets, a column for each.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_means(&self, x: &(impl AsRows + ?Sized)) -> Result<DMatrix<f64>> {
        Ok(self.predict_part(self.whole(), &self.queries(x)?, Covariance::None)?.means())
    }

    /// The mean and the variances of the first target at one point.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_one(&self, point: &[f64]) -> Result<PointPrediction> {
        let query = self.query(point)?;
        let shift = self.shift(self.whole(), query, Covariance::Each);
        let mut prior = [Variance::default()];
        self.kernel.fill_diagonal(query, &mut prior);
        let (mean, latent) =
            (shift.means[(0, 0)], not_negative(prior[0].signal - shift.reduction[(0, 0)]));
        let observation = latent + not_negative(prior[0].noise);
        require_computed("the prediction", &[mean, observation])?;
        Ok(PointPrediction { mean, latent, observation })
    }

    pub(super) fn whole(&self) -> Part<'_> {
        Part { kernel: &*self.kernel, with_mean: true }
    }

    /// The number of points that a query is compared with.
    pub(super) fn support(&self) -> usize {
        match self.route() {
            Route::Dense => self.x().nrows(),
            Route::LowRank { rank } | Route::Sparse { inducing_points: rank } => rank,
        }
    }

    pub(super) fn queries(&self, x: &(impl AsRows + ?Sized)) -> Result<DMatrix<f64>> {
        with_columns("columns of the query", self.x().ncols(), matrix("the query", x)?)
    }

    pub(super) fn query<'a>(&self, point: &'a [f64]) -> Result<Points<'a>> {
        require_size("columns of the query", self.x().ncols(), point.len())?;
        require_finite("the query", 1, point)?;
        Ok(Points::single(point))
    }

    /// With [`Covariance::None`], the variances are left at zero.
    pub(super) fn predict_part(
        &self,
        part: Part<'_>,
        x: &DMatrix<f64>,
        covariance: Covariance,
    ) -> Result<Prediction> {
        let support = self.support();
        let per_pair =
            40 + 3 * x.ncols() + if covariance == Covariance::None { 0 } else { support };
        let threads = Threads::for_flops(x.nrows() as f64 * support as f64 * per_pair as f64);
        let block = |rows| {
            let queries = Points::from(x).rows(rows);
            self.shifted_prior(&self.shift(part, queries, covariance), part, queries, covariance)
        };
        if x.nrows() <= QUERY_BLOCK {
            return block(0..x.nrows()).checked();
        }
        let blocks = threads.map(pieces(0..x.nrows(), QUERY_BLOCK), block);
        let mut prediction = Prediction::zeros(x.nrows(), self.target_scales());
        pieces(0..x.nrows(), QUERY_BLOCK)
            .zip(&blocks)
            .for_each(|(rows, block)| prediction.place(rows, block));
        prediction.checked()
    }

    pub(super) fn shifted_prior(
        &self,
        shift: &Shift,
        part: Part<'_>,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Prediction {
        let (mut latent, mut observation) =
            (DVector::zeros(queries.len()), DVector::zeros(queries.len()));
        if covariance == Covariance::Each {
            for (i, prior) in tiles::diagonal(part.kernel, queries).into_iter().enumerate() {
                latent[i] = not_negative(prior.signal - shift.reduction[(i, 0)]);
                observation[i] = latent[i] + not_negative(prior.noise);
            }
        }
        Prediction { means: self.per_target(&shift.means), latent, observation }
    }

    pub(super) fn per_target(&self, columns: &Mat<f64>) -> PerTarget {
        let vectors =
            (0..columns.ncols()).map(|j| DVector::from_column_slice(column(columns.as_ref(), j)));
        PerTarget { vectors: vectors.collect(), scales: self.target_scales().to_vec() }
    }

    pub(super) fn shift(
        &self,
        part: Part<'_>,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Shift {
        let projection =
            self.posterior.factor.project(&self.system(), part.kernel, queries, covariance);
        self.shift_by(projection, &self.posterior.estimate, part, queries, covariance)
    }

    /// The same from some of the rows, given what they explain and their estimate of the mean.
    pub(super) fn shift_by(
        &self,
        projection: Projection,
        estimate: &Estimate,
        part: Part<'_>,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Shift {
        let (trend, Projection { mut weighted, mut reduction }) = (&self.problem.trend, projection);
        let mut means = product(weighted.as_ref(), estimate.combination.as_ref());
        // What the kernel leaves of the basis functions carries the coefficients' uncertainty.
        let mut unexplained = weighted.get_mut(.., trend.targets()..);
        if part.with_mean && trend.basis.len() > 0 {
            let basis = trend.basis.at(queries);
            add_product(means.as_mut(), 1.0, basis.as_ref(), estimate.coefficients.as_ref());
            unexplained -= basis;
        }
        if covariance != Covariance::None && trend.basis.len() > 0 {
            forward_rows(estimate.root.as_ref(), unexplained.as_mut());
            covariance.add_squares(reduction.as_mut(), -1.0, unexplained.as_ref());
        }
        for (j, (scale, offset)) in trend.scales.iter().zip(&trend.offsets).enumerate() {
            let offset = if part.with_mean { *offset } else { 0.0 };
            means.col_mut(j).iter_mut().for_each(|mean| *mean = offset + scale * *mean);
        }
        Shift { means, reduction }
    }
}
