//! The joint distribution of a set of points, and draws from it.

use std::sync::Arc;

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use super::sampling::{self, Values};
use super::scores::observed;
use super::{density, function};
use crate::data::{AsRows, matrix, require_filled};
use crate::error::{Result, require_computed, require_index};
use crate::kernel::{Kernel, Variance, expression};
use crate::memory::MemoryLimit;
use crate::model::{Distribution, Mean, Model, Point, Response};
use crate::posterior::JointNormal;

/// The joint distribution of some points, in the units of y.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct JointPrediction {
    targets: Vec<OfTarget>,
    limit: MemoryLimit,
}

#[derive(Debug, Clone, PartialEq)]
struct OfTarget {
    points: Vec<Point>,
    /// The covariance of f. Targets that share a kernel share it.
    normal: Arc<DMatrix<f64>>,
    prior: Arc<[Variance]>,
    response: Response,
    /// In the units of y.
    mean: DVector<f64>,
    latent: Arc<DMatrix<f64>>,
}

impl JointPrediction {
    /// The prior of a kernel at the rows of `x`, with mean zero. It needs no data.
    ///
    /// # Errors
    /// If the kernel or `x` is invalid, or the covariance would exceed the default memory limit.
    pub fn prior(kernel: &dyn Kernel, x: &(impl AsRows + ?Sized)) -> Result<Self> {
        let x = matrix("x", x)?;
        require_filled("x", &x)?;
        expression::validate(kernel, x.ncols())?;
        let limit = MemoryLimit::default();
        let (model, means) = (Model::new(kernel.boxed(), Mean::Zero), Mat::zeros(x.nrows(), 1));
        Self::new(vec![JointNormal::prior(&model, &x, means, limit)?], limit)
    }

    pub(crate) fn new(parts: Vec<JointNormal>, limit: MemoryLimit) -> Result<Self> {
        let mut targets = Vec::new();
        for JointNormal { means, covariance, prior, circumstances, response } in parts {
            require_computed("the predicted covariance", covariance.as_slice())?;
            let (normal, prior) = (Arc::new(covariance), Arc::<[Variance]>::from(prior));
            if response != Response::default() {
                let values = (1 + means.ncols()) as f64 * normal.len() as f64;
                limit.allow("the covariances of this many queries", values)?;
            }
            for j in 0..means.ncols() {
                let point = |i: usize| {
                    let variance = Variance { signal: normal[(i, i)], noise: prior[i].noise };
                    Point::new(means[(i, j)], variance, circumstances.get(i))
                };
                let points = (0..prior.len()).map(point).collect();
                targets.push(OfTarget::new(points, normal.clone(), prior.clone(), response)?);
            }
        }
        Ok(Self { targets, limit })
    }

    /// The mean of new observations.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.targets[0].mean
    }

    /// The covariance of the function's values.
    #[must_use]
    pub fn latent_covariance(&self) -> &DMatrix<f64> {
        &self.targets[0].latent
    }

    /// The covariance of one new observation at each point. Their noise is independent, even where
    /// points repeat.
    #[must_use]
    pub fn observation_covariance(&self) -> DMatrix<f64> {
        let target = &self.targets[0];
        let mut covariance = function::covariance(&target.response, &target.points, &target.normal);
        covariance.set_diagonal(&DVector::from_vec(
            target.distributions().map(|at| at.summary().observation).collect(),
        ));
        covariance
    }

    /// The distribution of one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        require_index("target", target, self.targets.len())?;
        Ok(Self { targets: vec![self.targets[target].clone()], limit: self.limit })
    }

    /// `count` draws of the function, one in each column. The same seed gives the same draws.
    ///
    /// # Errors
    /// If they would exceed the memory limit.
    pub fn draws(&self, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        self.draw(Values::Function, count, seed)
    }

    /// `count` draws of new observations, noise included, one in each column.
    ///
    /// # Errors
    /// If they would exceed the memory limit.
    pub fn observation_draws(&self, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        self.draw(Values::Observations, count, seed)
    }

    /// The joint log density of one observation at each point. Where the errors are skewed, or there
    /// are rare, censored or whole values, it has no closed form, and is approximated one point after another.
    ///
    /// # Errors
    /// Unless `y` has one finite value for each point, or if the observations' covariance is singular.
    pub fn log_density(&self, y: &(impl AsRows + ?Sized)) -> Result<f64> {
        let (y, target) = (observed(self.mean().len(), y)?, &self.targets[0]);
        let checked =
            target.distributions().zip(y).enumerate().map(|(row, (at, y))| at.checked(row, y));
        let y: Vec<_> = checked.collect::<Result<_>>()?;
        let floors = sampling::rounding_scales(&target.normal, &target.prior);
        let density =
            density::joint(&target.response, &target.points, &target.normal, &floors, &y)?;
        require_computed("the log density", &[density])?;
        Ok(density)
    }

    /// The first target at each point alone.
    pub(super) fn marginals(&self) -> (Response, &[Point]) {
        (self.targets[0].response, &self.targets[0].points)
    }

    fn draw(&self, values: Values, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        let OfTarget { points, normal, prior, response, .. } = &self.targets[0];
        self.limit.allow("this many draws", 2.0 * points.len().max(1) as f64 * count as f64)?;
        if values == Values::Observations && *response == Response::default() {
            // With the noise in it the covariance needs no pivoting.
            let variances = DVector::from_fn(points.len(), |i, _| normal[(i, i)] + prior[i].noise);
            let errors = sampling::draw(normal, &variances, prior, count, seed);
            return sampling::in_units_of_y(errors, response, points, Values::Function, seed);
        }
        let errors = sampling::draw(normal, &normal.diagonal(), prior, count, seed);
        sampling::in_units_of_y(errors, response, points, values, seed)
    }
}

impl OfTarget {
    fn new(
        points: Vec<Point>,
        normal: Arc<DMatrix<f64>>,
        prior: Arc<[Variance]>,
        response: Response,
    ) -> Result<Self> {
        let (mean, latent) = (DVector::zeros(0), normal.clone());
        let mut target = Self { points, normal, prior, response, mean, latent };
        let observed = Vec::from_iter(target.distributions().map(Distribution::moments));
        target.mean = DVector::from_vec(observed.iter().map(|it| it.mean).collect());
        require_computed("the predicted mean", target.mean.as_slice())?;
        let variances = Vec::from_iter(observed.iter().map(|it| it.variance));
        require_computed("the predicted variance", &variances)?;
        if response != Response::default() {
            let mut latent = function::covariance(&response, &target.points, &target.normal);
            let of_rare = DVector::from_vec(
                target.distributions().map(Distribution::error_of_rare).collect(),
            );
            latent.ger(1.0, &of_rare, &of_rare, 1.0);
            require_computed("the predicted covariance", latent.as_slice())?;
            target.latent = Arc::new(latent);
        }
        Ok(target)
    }

    fn distributions(&self) -> impl Iterator<Item = Distribution<'_>> {
        self.points.iter().map(|&point| Distribution { response: &self.response, point })
    }
}
