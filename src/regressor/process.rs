//! The Gaussian process under a model's transform, likelihood and rare values.

use super::fitted::GaussianProcessRegressor;
use crate::data::Cause;
use crate::error::Result;
use crate::fit::{Choices, Fitted};
use crate::model::{Model, Observation, Response, Tails};

impl GaussianProcessRegressor {
    /// The process of the first target as a model of its own, for writing an acquisition function.
    ///
    /// It predicts on the scale of the [transform](Self::transform), or of the likelihood's link,
    /// where the posterior is normal. It leaves out the [rare values](Self::rare_rows), so it
    /// describes the ordinary rows alone. It costs at most one factorisation.
    ///
    /// # Errors
    /// If a second factor of the covariance matrix does not fit within the memory limit.
    pub fn process(&self) -> Result<Self> {
        let posterior = self.first();
        let tails = Tails { weight: 0.0, ..posterior.response().tails };
        let observation = Observation {
            response: Response { tails, ..Response::default() },
            noise: posterior.model.observation.noise.clone(),
            ..Observation::default()
        };
        let mean = posterior.model.transformed_mean();
        let model = Model { mean, observation, ..posterior.model.clone() };
        let choices = Choices {
            kernel: Some(self.kernel().boxed()),
            mean: Some(mean),
            solver: self.choices.solver.clone(),
            memory_limit: self.choices.memory_limit,
            column_names: self.choices.column_names.clone(),
            outputs: self.choices.outputs,
            ..Choices::default()
        };
        let process = posterior.with_targets(model, posterior.transformed_data().targets(0, 1))?;
        Ok(Self::new(choices, self.encoding.clone(), vec![Fitted::without_search(process)]))
    }

    /// The column that holds the [exposure](crate::Builder::exposure), if there is one.
    #[must_use]
    pub fn exposure_column(&self) -> Option<usize> {
        self.choices.exposure
    }

    /// The rows that belong to a point mass or a tail, such as failed runs, in order. They do not
    /// bend the function of the other rows, and predictions include them with their probability.
    #[must_use]
    pub fn rare_rows(&self) -> Vec<usize> {
        self.first().data().discounted_for(&[Cause::Rare])
    }
}
