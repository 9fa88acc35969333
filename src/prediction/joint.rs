//! The joint distribution of a set of points, and draws from it.

use std::f64::consts::TAU;
use std::sync::Arc;

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use super::sampling;
use super::scores::observed;
use crate::data::{AsRows, matrix, require_filled};
use crate::error::{Error, Result, require_computed, require_index};
use crate::kernel::{Kernel, Variance, expression};
use crate::memory::MemoryLimit;
use crate::numerics::matrix::{column, view_mut};
use crate::numerics::pivoted::ROUNDING;
use crate::numerics::threads::Threads;
use crate::numerics::{cholesky, triangular};
use crate::posterior::JointNormal;

/// A multivariate normal distribution over some points.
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
    mean: DVector<f64>,
    /// Targets that share a kernel share these.
    latent: Arc<DMatrix<f64>>,
    prior: Arc<[Variance]>,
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
        Self::new(vec![JointNormal::prior(kernel, &x, Mat::zeros(x.nrows(), 1), limit)?], limit)
    }

    pub(crate) fn new(parts: Vec<JointNormal>, limit: MemoryLimit) -> Result<Self> {
        let mut targets = Vec::new();
        for JointNormal { means, covariance, prior } in parts {
            require_computed("the predicted covariance", covariance.as_slice())?;
            let (latent, prior) = (Arc::new(covariance), Arc::<[Variance]>::from(prior));
            for mean in (0..means.ncols()).map(|j| column(means.as_ref(), j)) {
                require_computed("the predicted mean", mean)?;
                let mean = DVector::from_column_slice(mean);
                let target = OfTarget { mean, latent: latent.clone(), prior: prior.clone() };
                require_computed(
                    "the predicted variance",
                    target.observation_variances().as_slice(),
                )?;
                targets.push(target);
            }
        }
        Ok(Self { targets, limit })
    }

    /// The mean.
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
        let mut covariance = self.latent_covariance().clone();
        covariance.set_diagonal(&self.targets[0].observation_variances());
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
        self.draw(&self.latent_covariance().diagonal(), count, seed)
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
        let errors = observed(self.mean().len(), y)? - self.mean();
        let mut covariance = self.observation_covariance();
        let floors = Vec::from_iter(self.targets[0].scales().iter().map(|scale| ROUNDING * scale));
        let threads = Threads::for_flops((errors.len() as f64).powi(3));
        let mut root = view_mut(&mut covariance);
        threads
            .enter(|| cholesky::factorize(root.as_mut(), &floors, threads))
            .map_err(|_| Error::NoDensity)?;
        let mut errors = Mat::from_fn(errors.len(), 1, |i, _| errors[i]);
        triangular::forward(root.as_ref(), errors.as_mut());
        let normalizer =
            cholesky::log_determinant(root.as_ref()) + errors.nrows() as f64 * TAU.ln();
        let density = -0.5 * (errors.squared_norm_l2() + normalizer);
        require_computed("the log density", &[density])?;
        Ok(density)
    }

    fn draw(&self, variances: &DVector<f64>, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        let target = &self.targets[0];
        self.limit.allow("this many draws", 2.0 * variances.len().max(1) as f64 * count as f64)?;
        let draws = sampling::draw(
            target.mean.as_slice(),
            &target.latent,
            variances.as_slice(),
            &target.scales(),
            count,
            seed,
        );
        require_computed("a draw", draws.as_slice())?;
        Ok(draws)
    }
}

impl OfTarget {
    fn observation_variances(&self) -> DVector<f64> {
        DVector::from_fn(self.mean.len(), |i, _| self.latent[(i, i)] + self.prior[i].noise)
    }

    /// What the rounding error of the covariance is in proportion to.
    fn scales(&self) -> Vec<f64> {
        (0..self.mean.len()).map(|i| self.prior[i].signal.max(self.latent[(i, i)])).collect()
    }
}
