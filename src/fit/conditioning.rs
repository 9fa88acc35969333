//! What `condition` takes as given, and what it still finds from the data.

use super::automatic;
use super::choices::{Choices, KernelSource};
use super::plan::{Plan, Policy};
use super::refinement::Refinement;
use super::space::with_values_of;
use crate::data::Dataset;
use crate::error::Result;
use crate::memory::MemoryLimit;
use crate::model::{Model, Tails};
use crate::parameter::Hyperparameter;

pub struct Given {
    pub model: Model,
    /// Its policies are on only for what is still to be found.
    plan: Plan,
    /// For the uncertainty of held values that an earlier fit found, unless its tails cover that.
    inflation: f64,
}

impl Given {
    /// Keeps as much of an earlier model as the choices allow.
    pub fn new(
        choices: &Choices,
        earlier: Option<&Model>,
        data: &Dataset,
        limit: MemoryLimit,
    ) -> Result<Self> {
        let mut plan = Plan::new(choices, data);
        earlier.inspect(|earlier| inherit(&mut plan, choices, earlier, data.x.ncols()));
        // Outliers belong to the data, so a model that was fitted without them must find them again.
        let is_inherited = |refinement| refinement == Refinement::Outliers && earlier.is_some();
        for refinement in Refinement::ALL.into_iter().filter(|&it| !is_inherited(it)) {
            if plan.policy(refinement) == Policy::ByEvidence {
                plan.set_policy(refinement, Policy::Off);
            }
        }
        let mut model = match &plan.kernel {
            Some(kernel) => plan.model(kernel.clone()),
            None => {
                let base = automatic::base_model(&plan, data, limit)?;
                earlier.into_iter().fold(base, with_values_of)
            }
        };
        for refinement in [Refinement::Transform, Refinement::VaryingNoise] {
            if !plan.is_unmet(refinement, &model) {
                plan.set_policy(refinement, Policy::Off);
            }
        }
        let tails = &mut model.observation.response.tails;
        let is_uncertain = plan.source == KernelSource::Library || plan.is_robust();
        let fitted = earlier.filter(|_| is_uncertain && *tails == Tails::default());
        let parameters = fitted.map_or(0, |earlier| earlier.kernel.theta().len());
        let inflation = automatic::inflation(parameters as f64, data.len() as f64);
        if !plan.has_refinements() {
            tails.scale *= inflation;
        }
        Ok(Self { model, plan, inflation })
    }

    /// The library's variances are in the units of y, so they must follow a transform that is found.
    fn is_held(&self, p: &Hyperparameter) -> bool {
        !(p.is_variance()
            && self.plan.source == KernelSource::Library
            && self.plan.is_unmet(Refinement::Transform, &self.model))
    }

    /// The plan of a fit with the hyperparameters held, if anything is still to be found.
    pub fn remaining_fit(&self) -> Option<Plan> {
        let mut plan = self.plan.has_refinements().then(|| self.plan.clone())?;
        let mut held = self.model.clone();
        held.free_mut().filter(|p| self.is_held(p)).for_each(|p| *p = p.clone().fix());
        (plan.kernel, plan.observation) = (Some(held.kernel), held.observation);
        Some(plan)
    }

    /// Puts back what was held into the model from that fit.
    pub fn restore(self, found: &mut Model) {
        let given = self.model.kernel.hyperparameters();
        for (p, given) in found.kernel.hyperparameters_mut().into_iter().zip(given) {
            if self.is_held(given) {
                *p = given.clone();
            }
        }
        let (given, found) = (self.model.observation, &mut found.observation);
        found.noise = given.noise.or(found.noise.take());
        found.response.tails.scale *= self.inflation;
        if given.response.tails != Tails::default() {
            found.response.tails = given.response.tails;
        }
    }
}

/// Takes over each part of `earlier` that no choice contradicts.
fn inherit(plan: &mut Plan, choices: &Choices, earlier: &Model, columns: usize) {
    let (asked, response) = (choices.refinements, earlier.observation.response);
    let keeps_transform = asked.transform.is_none_or(|it| it == response.transform.kind());
    if keeps_transform {
        plan.observation.response.transform = response.transform;
        // Only a robust fit has heavy tails.
        if plan.is_robust() == (response.tails.weight > 0.0) {
            plan.observation.response.tails = response.tails;
        }
        plan.observation.noise = earlier.observation.noise.clone().filter(|surface| {
            asked.varying_noise != Some(false) && surface.basis.centres.ncols() == columns
        });
    }
    let labels = earlier.label_columns(columns);
    let is_label = |j| choices.categorical.contains(&j) || choices.outputs == Some(j);
    let keeps_structure = asked.structure != Some(false)
        && earlier.mean.output_column() == choices.outputs
        && (0..columns).all(|j| labels.contains(&j) == is_label(j));
    if plan.source == KernelSource::User || (keeps_transform && keeps_structure) {
        plan.kernel = Some(earlier.kernel.clone());
        if choices.mean.is_none() && choices.outputs.is_none() {
            plan.mean = earlier.mean;
        }
    }
}
