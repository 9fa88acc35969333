//! A scale for each target, so that one kernel suits targets in any units and with unequal noise.

use super::estimate::best_stretch;
use super::{Mean, Problem, Winsorized};
use crate::data::{self, Dataset};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::numerics::matrix::column;
use crate::numerics::statistics::{deviation, spread_about};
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
        let Winsorized { y, residuals } = plain.trend.winsorized(&plain.data);
        let size = |j| spread_about(0.0, column(residuals.as_ref(), j));
        let varies = |&j: &usize| size(j) > ROUNDING * spread_about(0.0, data::column(&y, j));
        let free = Vec::from_iter((0..targets).filter(varies));
        // A target that is left out can go only by its deviation, and so must the first that is not.
        let deviations = Vec::from_iter((0..targets).map(|j| deviation(data::column(&y, j))));
        let unit = deviations.iter().find(|deviation| **deviation > 0.0).unwrap_or(&1.0);
        let mut scales =
            Vec::from_iter(deviations.iter().map(|deviation| usable(deviation / unit)));
        if let [first, others @ ..] = &free[..] {
            others
                .iter()
                .for_each(|&j| scales[j] = usable(scales[*first] * size(j) / size(*first)));
        }
        let mut problem = Self::new(plain.data, mean, scales, plan)?;
        problem.trend.free_targets = Some(free).filter(|free| !free.is_empty());
        Ok(problem)
    }

    /// The problem with any free scales held at their best for `kernel`.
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
        let rows = self.data.len() as f64;
        let misfit = |j: usize| posterior.estimate.quadratic_forms[j] / rows;
        // Priors make the first target's error bars more cautious, and the others should follow.
        let has_priors = kernel.hyperparameters().iter().any(|p| p.prior().is_some());
        let usual = if has_priors { misfit(free[0]).clamp(0.5, 2.0) } else { 1.0 };
        let mut scales = self.trend.scales.clone();
        free[1..]
            .iter()
            .for_each(|&j| scales[j] = usable(scales[j] * best_stretch(misfit(j) / usual)));
        Self::new(self.data, self.trend.mean, scales, plan)
    }
}

fn usable(scale: f64) -> f64 {
    if scale.is_normal() { scale } else { 1.0 }
}
