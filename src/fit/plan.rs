//! The user's choices with every default filled in: where a fit starts, and what it may change.

use std::sync::Arc;

use super::choices::{Choices, KernelSource};
use super::refinement::{Refinement, Refinements};
use super::scales::InputScales;
use crate::data::Dataset;
use crate::error::Result;
use crate::kernel::{Kernel, expression};
use crate::model::{FittedTransform, Map, Mean, Model, Observation, Transform};
use crate::solver::Solver;

/// Whether a fit is to make a refinement.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Policy {
    Off,
    ByEvidence,
    /// The user asked for it by name.
    Forced,
}

#[derive(Clone)]
pub struct Plan {
    pub source: KernelSource,
    /// `None` if it is still to be made from the data.
    pub kernel: Option<Box<dyn Kernel>>,
    pub mean: Mean,
    pub observation: Observation,
    pub categorical: Vec<usize>,
    /// Whether the library chooses both the kernel and the solver.
    pub may_approximate: bool,
    policies: [Policy; Refinement::ALL.len()],
}

impl Plan {
    pub fn new(choices: &Choices, data: &Dataset) -> Self {
        let mut observation = Observation::default();
        if choices.refinements.transform == Some(Transform::Log) {
            observation.response.transform = FittedTransform(Map::Log);
        }
        Self {
            source: choices.source(),
            kernel: choices.kernel.clone(),
            mean: choices.outputs.map(Mean::PerOutput).or(choices.mean).unwrap_or_default(),
            observation,
            categorical: choices.categorical.clone(),
            may_approximate: choices.kernel.is_none() && choices.solver == Solver::Auto,
            policies: Refinement::ALL.map(|refinement| policy(refinement, choices, data)),
        }
    }

    pub fn model(&self, kernel: Box<dyn Kernel>) -> Model {
        Model { kernel, mean: self.mean, observation: self.observation.clone() }
    }

    pub fn input_scales(&self, data: &Dataset) -> Result<Arc<InputScales>> {
        let of_kernel = |kernel: &dyn Kernel| expression::label_columns(kernel, data.x.ncols());
        let mut labels = self.kernel.as_deref().map_or_else(|| self.categorical.clone(), of_kernel);
        labels.extend(self.mean.output_column());
        InputScales::new(&data.x, &labels).map(Arc::new)
    }

    pub fn policy(&self, refinement: Refinement) -> Policy {
        self.policies[refinement as usize]
    }

    pub fn set_policy(&mut self, refinement: Refinement, policy: Policy) {
        self.policies[refinement as usize] = policy;
    }

    pub fn has_refinements(&self) -> bool {
        self.policies.iter().any(|policy| *policy != Policy::Off)
    }

    pub fn is_robust(&self) -> bool {
        self.policy(Refinement::Outliers) != Policy::Off
    }

    /// Whether the user asked for this refinement, and the model lacks it.
    pub fn is_unmet(&self, refinement: Refinement, model: &Model) -> bool {
        let is_lacking = match refinement {
            Refinement::Transform => model.transform().kind() != Transform::Fitted,
            Refinement::VaryingNoise => model.observation.noise.is_none(),
            _ => false,
        };
        is_lacking && self.policy(refinement) == Policy::Forced
    }

    /// With several outputs, only if the user asked for `robust(true)`: a costly output often has too
    /// few rows to tell an outlier from a peak.
    pub fn discounts_rows(&self) -> bool {
        match self.policy(Refinement::Outliers) {
            Policy::Off => false,
            Policy::ByEvidence => self.mean.output_column().is_none(),
            Policy::Forced => true,
        }
    }

    /// A row with known noise is discounted only if the user asked for `robust(true)`.
    pub fn may_discount(&self, data: &Dataset, row: usize) -> bool {
        let is_asked = self.policy(Refinement::Outliers) == Policy::Forced;
        self.discounts_rows() && (is_asked || data.known_noise(row) == 0.0)
    }
}

fn policy(refinement: Refinement, choices: &Choices, data: &Dataset) -> Policy {
    let Refinements { transform, robust, varying_noise, structure } = choices.refinements;
    let (has_no_mean, may_restructure) = (choices.mean.is_none(), structure != Some(false));
    // Several outputs each have a mean, a function and a noise of their own already.
    let has_one_output = choices.outputs.is_none();
    let (asked, is_suitable) = match refinement {
        Refinement::Outliers => (robust, true),
        // A named mean or known noise says that the user thinks in the units of y.
        Refinement::Transform => {
            (transform.map(|it| it == Transform::Fitted), has_no_mean && data.noise.is_none())
        }
        Refinement::VaryingNoise => (varying_noise, has_one_output),
        Refinement::Trend => {
            let has_no_labels = has_one_output && choices.categorical.is_empty();
            (None, may_restructure && has_no_mean && has_no_labels)
        }
        Refinement::Season | Refinement::RoughTerm | Refinement::HeldLengths => {
            (None, may_restructure && has_one_output)
        }
        Refinement::Smoother | Refinement::SimilarLevels => (None, may_restructure),
    };
    match asked {
        Some(true) => Policy::Forced,
        None if is_suitable && choices.source() == KernelSource::Library => Policy::ByEvidence,
        _ => Policy::Off,
    }
}
