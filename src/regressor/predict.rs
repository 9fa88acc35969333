//! Predictions at new points.

use nalgebra::{DMatrix, DVector};

use super::fitted::GaussianProcessRegressor;
use super::queries::Queries;
use crate::data::AsRows;
use crate::error::{Result, require_computed};
use crate::kernel::Points;
use crate::model::Distribution;
use crate::numerics::matrix::column;
use crate::posterior::{Component, JointNormal, Normals, Posterior};
use crate::prediction::sampling::{self, Values};
use crate::prediction::{JointPrediction, PointPrediction, Prediction, QueryGradient};
use crate::solver::Covariance;

impl GaussianProcessRegressor {
    /// The mean and the variances at each row of `x`.
    ///
    /// Queries go through in blocks, so memory does not grow with their number times n.
    ///
    /// # Errors
    /// If `x` is not finite, but for [missing cells](crate::Builder::missing_values) that the model
    /// takes, or if its columns are not those of the training inputs.
    pub fn predict(&self, x: &(impl AsRows + ?Sized)) -> Result<Prediction> {
        self.predict_component(Component::Whole, &self.queries(x)?)
    }

    /// The mean alone of the first target. On the dense route it takes time n for each query, where
    /// the variance takes n². Under a transform or with neighbours it costs as much as the variance.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_mean(&self, x: &(impl AsRows + ?Sized)) -> Result<DVector<f64>> {
        means(self.first(), &self.queries(x)?, 1).map(DVector::from_vec)
    }

    /// The means alone of all targets, a column for each.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_means(&self, x: &(impl AsRows + ?Sized)) -> Result<DMatrix<f64>> {
        let x = self.queries(x)?;
        let parts: Result<Vec<_>> =
            self.posteriors().map(|part| means(part, &x, part.targets())).collect();
        Ok(DMatrix::from_vec(x.x.nrows(), self.y().ncols(), parts?.concat()))
    }

    /// The mean and the variances of the first target at one point.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_one(&self, point: &[f64]) -> Result<PointPrediction> {
        let (part, whole, wanted) = (self.first(), Component::Whole, Covariance::Diagonal);
        PointPrediction::new(&match self.encoding.takes_gaps {
            true => self.queries(&[point])?.predict(part, whole, wanted),
            false => part.predict(whole, self.query(point)?, wanted),
        })
    }

    /// The joint posterior at the rows of `x`.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if the covariance would exceed the memory limit.
    pub fn predict_joint(&self, x: &(impl AsRows + ?Sized)) -> Result<JointPrediction> {
        let x = self.queries(x)?;
        let parts: Result<_> = self.posteriors().map(|part| x.predict_joint(part)).collect();
        JointPrediction::new(parts?, self.choices.memory_limit)
    }

    /// `count` draws of the first target's function at the rows of `x`, one in each column. The same
    /// seed gives the same draws.
    ///
    /// On the state-space route and with neighbours many queries need no covariance matrix, so time and
    /// memory are linear in the number of queries. Otherwise these are the draws of
    /// [`predict_joint`](Self::predict_joint).
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if the draws, or a covariance matrix that they need,
    /// would exceed the memory limit.
    pub fn draws(
        &self,
        x: &(impl AsRows + ?Sized),
        count: usize,
        seed: u64,
    ) -> Result<DMatrix<f64>> {
        let (queries, posterior) = (self.queries(x)?, self.first());
        let x = &queries.x;
        let direct = || posterior.draws(x, count, sampling::normal_sequences(seed));
        let (normals, errors) = match queries.are_points().then(direct).transpose()?.flatten() {
            Some(draws) => draws,
            None => {
                let values = 2.0 * x.nrows().max(1) as f64 * count as f64;
                posterior.backend.limit.allow("this many draws", values)?;
                let JointNormal { means, covariance, prior, circumstances, response } =
                    queries.predict_joint(posterior)?;
                require_computed("the predicted covariance", covariance.as_slice())?;
                let errors =
                    sampling::draw(&covariance, &covariance.diagonal(), &prior, count, seed);
                (Normals { means, variances: prior, circumstances, response }, errors)
            }
        };
        let points = Vec::from_iter((0..x.nrows()).map(|i| normals.point(i, 0)));
        sampling::in_units_of_y(errors, &normals.response, &points, Values::Function, seed)
    }

    /// The prior at the rows of `x`: the fitted kernel around the estimated mean function.
    ///
    /// # Errors
    /// As for [`predict_joint`](Self::predict_joint).
    pub fn prior(&self, x: &(impl AsRows + ?Sized)) -> Result<JointPrediction> {
        let x = self.queries(x)?;
        let parts: Result<_> = self.posteriors().map(|part| part.prior(&x.x)).collect();
        JointPrediction::new(parts?, self.choices.memory_limit)
    }

    /// The gradients of the mean and of the latent variance at one point.
    ///
    /// They are analytic for built-in kernels. For your own, see
    /// [`Kernel::contract_query`](crate::kernel::Kernel::contract_query).
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if the point has a missing cell.
    pub fn predict_gradient(&self, point: &[f64]) -> Result<QueryGradient> {
        let point = &self.encoding.completed(point);
        self.query(point)?;
        QueryGradient::new(self.posteriors(), point)
    }

    pub(super) fn predict_component(
        &self,
        component: Component,
        x: &Queries<'_>,
    ) -> Result<Prediction> {
        Prediction::new(
            self.posteriors().map(|part| x.predict(part, component, Covariance::Diagonal)),
        )
    }

    fn query<'a>(&self, point: &'a [f64]) -> Result<Points<'a>> {
        self.first().query(point).map_err(|error| self.choices.column_names.in_error(error))
    }
}

/// The means of the first few targets, one after another.
fn means(posterior: &Posterior, x: &Queries<'_>, targets: usize) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(x.x.nrows() * targets);
    if posterior.response().is_linear() {
        let means = x.predict(posterior, Component::Whole, Covariance::None).means;
        (0..targets).for_each(|j| values.extend_from_slice(column(means.as_ref(), j)));
    } else {
        let normals = x.predict(posterior, Component::Whole, Covariance::Diagonal);
        let points = (0..targets).flat_map(|j| (0..x.x.nrows()).map(move |i| (i, j)));
        let at = |(i, j)| Distribution { response: &normals.response, point: normals.point(i, j) };
        values.extend(points.map(at).map(|it| it.moments().mean));
    }
    require_computed("the predicted mean", &values)?;
    Ok(values)
}
