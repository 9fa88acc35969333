//! What a search maximises: the log marginal likelihood plus the log prior.

use super::budget::Budget;
use super::choices::KernelSource;
use super::scales::InputScales;
use super::space::Space;
use crate::error::Result;
use crate::model::Model;
use crate::posterior::Problem;
use crate::solver::{Backend, Held, Workspace};

#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub problem: &'a Problem,
    pub inputs: &'a InputScales,
    pub space: &'a Space,
    pub backend: &'a Backend,
    pub budget: &'a Budget,
    pub source: KernelSource,
}

/// A θ, with the backend that keeps the objective smooth around it.
#[derive(Clone)]
pub struct Position {
    pub theta: Vec<f64>,
    pub backend: Backend,
}

/// One evaluation without a gradient.
pub fn log_likelihood(
    problem: &Problem,
    model: &Model,
    backend: &Backend,
    budget: &Budget,
    workspace: &mut Workspace,
) -> Result<f64> {
    budget.count_evaluation();
    let factorization = problem.condition(model, backend, workspace)?;
    let likelihood = problem.log_likelihood(&factorization);
    factorization.factor.recycle(workspace);
    Ok(likelihood)
}

impl Objective<'_> {
    /// `theta`, with the backend adapted to it.
    pub fn position(&self, theta: Vec<f64>) -> Result<Position> {
        let backend = self.problem.adapt(&self.space.model_at(&theta), self.backend)?;
        Ok(Position { theta, backend })
    }

    /// Where a run begins. θ was fitted to the inducing points of an earlier fit, so new ones may be worse.
    pub fn start(&self, theta: Vec<f64>, workspace: &mut Workspace) -> Result<Position> {
        let cost = self.problem.cost(&self.space.model, self.backend);
        if !(self.backend.holds_chosen_points() && cost.held == Held::InducingPoints) {
            return self.position(theta);
        }
        let kept = Position { theta, backend: self.backend.clone() };
        // A comparison could use up the limit before the run has begun.
        if self.budget.is_limited() {
            return Ok(kept);
        }
        let adapted = self.position(kept.theta.clone())?;
        let is_better = self.value(&kept, workspace).ok() > self.value(&adapted, workspace).ok();
        Ok(if is_better { kept } else { adapted })
    }

    /// The objective without its gradient, at a third of the cost.
    pub fn value(&self, position: &Position, workspace: &mut Workspace) -> Result<f64> {
        let (model, backend) = (self.space.model_at(&position.theta), &position.backend);
        let likelihood = log_likelihood(self.problem, &model, backend, self.budget, workspace)?;
        Ok(likelihood + self.space.log_prior(&position.theta))
    }

    /// As many of these starts as the budget lets it evaluate, best first.
    pub fn rank(
        &self,
        starts: impl IntoIterator<Item = Vec<f64>>,
        workspace: &mut Workspace,
    ) -> Vec<Vec<f64>> {
        let starts = starts.into_iter().take_while(|_| self.budget.allows_more());
        let mut valued = Vec::from_iter(starts.map(|theta| {
            let value = self.position(theta.clone()).and_then(|at| self.value(&at, workspace));
            (value.ok().filter(|value| !value.is_nan()).unwrap_or(f64::NEG_INFINITY), theta)
        }));
        valued.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        valued.into_iter().map(|(_, theta)| theta).collect()
    }

    /// Minus the objective, and its gradient, with exactly this backend.
    pub fn loss(
        &self,
        theta: &[f64],
        backend: &Backend,
        gradient: &mut [f64],
        workspace: &mut Workspace,
    ) -> Result<f64> {
        self.budget.count_evaluation();
        let model = self.space.model_at(theta);
        let factorization = self.problem.factorize(&model, backend, workspace)?;
        let evaluation = self.problem.differentiate(&model, factorization, workspace)?;
        let mut value = evaluation.value;
        for (i, prior) in self.space.log_priors(theta).enumerate() {
            gradient[i] = -(evaluation.gradient[i] + prior.slope);
            value += prior.value;
        }
        Ok(-value)
    }

    /// The gain that is not worth another step.
    pub fn tolerance(&self) -> f64 {
        // No prediction shows a gain of 0.01 in all, or of 0.0002 for each row up to 1 in all.
        let of_library = (2e-4 * self.problem.data.len() as f64).clamp(0.01, 1.0);
        let least = if self.source == KernelSource::User { 0.0 } else { of_library };
        let (kernel, data) = (&*self.space.model.kernel_without_groups(), &self.problem.data);
        self.backend.negligible_gain(kernel, &data.x, data.y.ncols()).max(least)
    }
}
