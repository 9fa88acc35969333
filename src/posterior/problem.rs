//! Data with their mean function, and what a kernel makes of them.

use super::{Diagonal, Estimate, Mean, Trend, more_jitter};
use crate::data::Dataset;
use crate::error::{Error, Result, require_computed};
use crate::kernel::{Kernel, Points, free_entries, tiles};
use crate::numerics::threads::pieces;
use crate::solver::{Factor, Plan, System, Workspace};

/// Everything about a model that does not depend on θ.
#[derive(Debug, Clone)]
pub struct Problem {
    pub data: Dataset,
    pub trend: Trend,
}

/// Everything that does.
#[derive(Debug, Clone)]
pub struct Posterior {
    pub diagonal: Diagonal,
    pub factor: Box<dyn Factor>,
    pub estimate: Estimate,
}

/// The log marginal likelihood and its gradient with respect to θ.
pub struct Evaluation {
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Problem {
    pub fn new(data: Dataset, mean: Mean, target_scales: Vec<f64>, plan: &Plan) -> Result<Self> {
        Ok(Self { trend: Trend::new(mean, &data, target_scales, plan)?, data })
    }

    /// The same mean over other data.
    pub fn with_data(&self, data: Dataset, plan: &Plan) -> Result<Self> {
        let mut problem = Self::new(data, self.trend.mean, self.trend.scales.clone(), plan)?;
        problem.trend.free_targets.clone_from(&self.trend.free_targets);
        Ok(problem)
    }

    pub fn system<'a>(&'a self, kernel: &'a dyn Kernel, diagonal: &'a Diagonal) -> System<'a> {
        System {
            kernel,
            x: &self.data.x,
            diagonal: &diagonal.entries,
            columns: self.trend.columns.as_ref(),
            targets: self.trend.targets(),
        }
    }

    /// The plan with its inducing points, if it has any, chosen for `kernel`.
    pub fn choose_points(&self, kernel: &dyn Kernel, plan: &Plan) -> Result<Plan> {
        if !plan.chooses_points() {
            return Ok(plan.clone());
        }
        plan.with_chosen_points(&self.system(kernel, &Diagonal::new(kernel, &self.data, 0.0)?))
    }

    /// Factorises with exactly this share of jitter.
    pub fn factorize(
        &self,
        kernel: &dyn Kernel,
        plan: &Plan,
        jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Posterior> {
        let diagonal = Diagonal::new(kernel, &self.data, jitter)?;
        let factor = plan.factorize(&self.system(kernel, &diagonal), workspace).map_err(
            |error| match error {
                Error::NotPositiveDefinite { .. } => Error::NotPositiveDefinite { jitter },
                other => other,
            },
        )?;
        match Estimate::new(&self.trend, factor.summary()) {
            Ok(estimate) => Ok(Posterior { diagonal, factor, estimate }),
            Err(error) => {
                factor.recycle(workspace);
                Err(error)
            }
        }
    }

    /// Factorises with the least jitter that works, from `jitter` up.
    pub fn condition(
        &self,
        kernel: &dyn Kernel,
        plan: &Plan,
        mut jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Posterior> {
        loop {
            match (self.factorize(kernel, plan, jitter, workspace), more_jitter(jitter)) {
                (Err(Error::NotPositiveDefinite { .. }), Some(more)) => jitter = more,
                (result, _) => return result,
            }
        }
    }

    /// Refuses data that no hyperparameters of this kernel could explain.
    pub fn check_consistent(&self, kernel: &dyn Kernel) -> Result<()> {
        // Extreme starting values are for the search to get away from, not an error yet.
        Diagonal::new(kernel, &self.data, 0.0)
            .map_or(Ok(()), |diagonal| diagonal.check_consistent(&self.data))
    }

    /// Uses up the posterior, whose factor becomes the inverse.
    pub fn differentiate(
        &self,
        kernel: &dyn Kernel,
        posterior: Posterior,
        workspace: &mut Workspace,
    ) -> Result<Evaluation> {
        let Posterior { diagonal, factor, estimate } = posterior;
        let hyperparameters = kernel.hyperparameters();
        let mut sums = vec![0.0; hyperparameters.len()];
        let system = self.system(kernel, &diagonal);
        let mut weights =
            factor.into_gradient(&system, estimate.combination.as_ref(), &mut sums, workspace);
        if diagonal.jitter > 0.0 {
            // The jitter follows the mean signal variance, so every row's moves it.
            let total: f64 = weights.iter().map(|weight| weight.noise).sum();
            let share = total * diagonal.jitter_share() / weights.len() as f64;
            weights.iter_mut().for_each(|weight| weight.signal += share);
        }
        for rows in pieces(0..weights.len(), tiles::AREA) {
            kernel.contract_diagonal(
                Points::from(&self.data.x).rows(rows.clone()),
                &weights[rows],
                &mut sums,
            );
        }
        let gradient = free_entries(&hyperparameters, sums);
        require_computed("the gradient of the log marginal likelihood", &gradient)?;
        Ok(Evaluation { value: estimate.log_marginal_likelihood, gradient })
    }
}
