//! A scale for each target, so that one kernel suits targets in any units and with any noise.

use super::{Mean, Problem, tempered_targets};
use crate::data::{self, Dataset};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::numerics::matrix::column;
use crate::numerics::statistics::spread_about;
use crate::solver::{Plan, Workspace};

/// Residuals below this share of the values are rounding error.
const ROUNDING: f64 = 1e-14;

impl Problem {
    /// A problem whose likelihood is at the best scales for each θ. Targets that the mean explains
    /// exactly have no best scale, and are left out of it.
    pub fn with_free_scales(data: Dataset, mean: Mean, plan: &Plan) -> Result<Self> {
        let targets = data.y.ncols();
        let plain = Self::new(data, mean, vec![1.0; targets], plan)?;
        if targets == 1 {
            return Ok(plain);
        }
        let (y, residuals) =
            (tempered_targets(&plain.data), plain.trend.tempered_residuals(&plain.data));
        let size = |j| spread_about(0.0, column(residuals.as_ref(), j));
        let varies = |&j: &usize| size(j) > ROUNDING * spread_about(0.0, data::column(&y, j));
        let free = Vec::from_iter((0..targets).filter(varies));
        let Some(&first) = free.first() else { return Ok(plain) };
        let mut scales = vec![1.0; targets];
        free.iter().for_each(|&j| scales[j] = size(j) / size(first));
        let mut problem = plain.rescaled(scales, plan)?;
        problem.trend.free_targets = Some(free);
        Ok(problem)
    }

    /// The problem with any free scales held where `kernel` fits all targets equally well.
    pub fn with_settled_scales(
        self,
        kernel: &dyn Kernel,
        plan: &Plan,
        jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let Some(free) = &self.trend.free_targets else { return Ok(self) };
        let posterior = self.condition(kernel, plan, jitter, workspace)?;
        posterior.factor.recycle(workspace);
        let (mut scales, misfits) = (self.trend.scales.clone(), posterior.estimate.misfits);
        free.iter().for_each(|&j| scales[j] *= (misfits[j] / misfits[free[0]]).sqrt());
        self.rescaled(scales, plan)
    }

    fn rescaled(self, mut scales: Vec<f64>, plan: &Plan) -> Result<Self> {
        scales.iter_mut().filter(|scale| !scale.is_normal()).for_each(|scale| *scale = 1.0);
        Self::new(self.data, self.trend.mean, scales, plan)
    }
}
