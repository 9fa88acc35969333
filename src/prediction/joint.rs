//! The joint distribution of a set of points, and draws from it.

use std::f64::consts::TAU;
use std::sync::Arc;

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use super::scores::observed;
use super::{moments, sampling};
use crate::data::{AsRows, matrix, require_filled};
use crate::error::{Error, Result, require_computed, require_index};
use crate::kernel::{Kernel, Variance, expression};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Model, Response, Scale, log_sum_exp};
use crate::numerics::matrix::{column, view_mut};
use crate::numerics::pivoted::ROUNDING;
use crate::numerics::threads::Threads;
use crate::numerics::{cholesky, triangular};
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
    /// On the transformed scale. Targets that share a kernel share the covariance.
    locations: Vec<f64>,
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
        Self::new(
            vec![JointNormal::prior(
                &Model::new(kernel.boxed(), Mean::Zero),
                &x,
                Mat::zeros(x.nrows(), 1),
                limit,
            )?],
            limit,
        )
    }

    pub(crate) fn new(parts: Vec<JointNormal>, limit: MemoryLimit) -> Result<Self> {
        let mut targets = Vec::new();
        for JointNormal { means, covariance, prior, response } in parts {
            require_computed("the predicted covariance", covariance.as_slice())?;
            let (normal, prior) = (Arc::new(covariance), Arc::<[Variance]>::from(prior));
            if response != Response::default() {
                let values = (1 + means.ncols()) as f64 * normal.len() as f64;
                limit.allow("the covariances of this many queries", values)?;
            }
            for j in 0..means.ncols() {
                let locations = column(means.as_ref(), j).to_vec();
                targets.push(OfTarget::new(locations, normal.clone(), prior.clone(), response)?);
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
        moments::covariance(target.response, &target.locations, &target.with_noise())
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
        self.draw(&self.targets[0].normal.diagonal(), count, seed)
    }

    /// `count` draws of new observations, noise included, one in each column.
    ///
    /// # Errors
    /// If they would exceed the memory limit.
    pub fn observation_draws(&self, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        self.draw(&self.targets[0].observation_variances(), count, seed)
    }

    /// The joint log density of one observation at each point.
    ///
    /// # Errors
    /// Unless `y` has one finite value for each point, or if the observations' covariance is singular.
    pub fn log_density(&self, y: &(impl AsRows + ?Sized)) -> Result<f64> {
        let (y, target) = (observed(self.mean().len(), y)?, &self.targets[0]);
        let Response { transform, tails } = target.response;
        let z = y.map(|y| transform.forward(y));
        if let Some(row) = z.iter().position(|z| !z.is_finite()) {
            return Err(Error::OutsideTransform { row, value: y[row] });
        }
        let (mut covariance, count) = (target.with_noise(), z.len() as f64);
        let floors = Vec::from_iter(
            sampling::rounding_scales(&target.normal, &target.prior).iter().map(|it| ROUNDING * it),
        );
        let (mut root, threads) = (view_mut(&mut covariance), Threads::for_flops(count.powi(3)));
        threads
            .enter(|| cholesky::factorize(root.as_mut(), &floors, threads))
            .map_err(|_| Error::NoDensity)?;
        let mut errors = Mat::from_fn(z.len(), 1, |i, _| z[i] - target.locations[i]);
        triangular::forward(root.as_ref(), errors.as_mut());
        let squares = errors.squared_norm_l2();
        let of_scale = move |Scale { probability, factor }| {
            probability.ln() - count * factor.ln() - 0.5 * squares / (factor * factor)
        };
        let density = log_sum_exp(tails.scales().map(of_scale))
            - 0.5 * (cholesky::log_determinant(root.as_ref()) + count * TAU.ln())
            + z.iter().map(|&z| transform.slope_at(z).ln()).sum::<f64>();
        require_computed("the log density", &[density])?;
        Ok(density)
    }

    fn draw(&self, variances: &DVector<f64>, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        let target = &self.targets[0];
        self.limit.allow("this many draws", 2.0 * variances.len().max(1) as f64 * count as f64)?;
        let errors = sampling::draw(&target.normal, variances, &target.prior, count, seed);
        sampling::in_units_of_y(errors, &target.locations, target.response, seed)
    }
}

impl OfTarget {
    fn new(
        locations: Vec<f64>,
        normal: Arc<DMatrix<f64>>,
        prior: Arc<[Variance]>,
        response: Response,
    ) -> Result<Self> {
        let observed =
            |i: usize| moments::moments(response, locations[i], normal[(i, i)] + prior[i].noise);
        let observed = Vec::from_iter((0..locations.len()).map(observed));
        let mean = DVector::from_vec(observed.iter().map(|it| it.mean).collect());
        require_computed("the predicted mean", mean.as_slice())?;
        require_computed(
            "the predicted variance",
            &Vec::from_iter(observed.iter().map(|it| it.variance)),
        )?;
        let mut latent = normal.clone();
        if response != Response::default() {
            latent = Arc::new(moments::covariance(response, &locations, &normal));
            require_computed("the predicted covariance", latent.as_slice())?;
        }
        Ok(Self { locations, normal, prior, response, mean, latent })
    }

    fn observation_variances(&self) -> DVector<f64> {
        DVector::from_fn(self.mean.len(), |i, _| self.normal[(i, i)] + self.prior[i].noise)
    }

    fn with_noise(&self) -> DMatrix<f64> {
        let mut covariance = DMatrix::clone(&self.normal);
        covariance.set_diagonal(&self.observation_variances());
        covariance
    }
}
