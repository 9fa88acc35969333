//! Data with their mean function, and their likelihood under a model.

use faer::Mat;

use super::estimate::Estimate;
use crate::data::{Dataset, require_filled};
use crate::error::{Result, require_computed};
use crate::kernel::free_entries;
use crate::memory::MemoryLimit;
use crate::model::{Model, Transformed, Trend};
use crate::solver::{
    Backend, Diagonal, Factor, System, Workspace, subtract_mean, with_least_jitter,
};

/// What a search holds fixed while θ changes.
#[derive(Debug, Clone)]
pub struct Problem {
    /// As the user gave them.
    pub data: Dataset,
    pub transformed: Option<Transformed>,
    /// Of the data that the process sees.
    pub trend: Trend,
}

/// What a backend makes of a problem at one θ.
#[derive(Debug, Clone)]
pub struct Factorization {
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
    /// It uses only the model's mean and observation, so one problem serves every θ.
    pub fn new(data: Dataset, model: &Model, limit: MemoryLimit) -> Result<Self> {
        require_filled("what would be left of x", &data.x)?;
        let transformed = model.observation.apply(&data, 0)?;
        let seen = transformed.as_ref().map_or(&data, |it| &it.data);
        Ok(Self { trend: Trend::new(model.transformed_mean(), seen, limit)?, data, transformed })
    }

    /// The data as the process sees them.
    pub fn transformed_data(&self) -> &Dataset {
        self.transformed.as_ref().map_or(&self.data, |it| &it.data)
    }

    pub fn log_jacobian(&self) -> f64 {
        self.transformed.as_ref().map_or(0.0, |it| it.log_jacobian)
    }

    pub fn system<'a>(&'a self, model: &'a Model, diagonal: &'a Diagonal) -> System<'a> {
        System {
            kernel: &*model.kernel,
            x: &self.data.x,
            diagonal: &diagonal.entries,
            columns: self.trend.columns.as_ref(),
            targets: self.trend.targets(),
        }
    }

    /// The backend with its choices, if it has any, made for this model.
    pub fn adapt(&self, model: &Model, backend: &Backend) -> Result<Backend> {
        if !backend.adapts(&*model.kernel, &self.data.x) {
            return Ok(backend.clone());
        }
        backend.adapted(
            &self.system(model, &Diagonal::new(model.variances(self.transformed_data())?, 0.0)),
        )
    }

    /// Factorises with exactly the backend's jitter.
    pub fn factorize(
        &self,
        model: &Model,
        backend: &Backend,
        workspace: &mut Workspace,
    ) -> Result<Factorization> {
        let diagonal = Diagonal::new(model.variances(self.transformed_data())?, backend.jitter);
        let factor = backend.factorize(&self.system(model, &diagonal), workspace)?;
        match Estimate::checked(&self.trend, factor.summary()) {
            Ok(estimate) => Ok(Factorization { diagonal, factor, estimate }),
            Err(error) => {
                factor.recycle(workspace);
                Err(error)
            }
        }
    }

    /// Factorises with the least jitter that works, from the backend's up.
    pub fn condition(
        &self,
        model: &Model,
        backend: &Backend,
        workspace: &mut Workspace,
    ) -> Result<Factorization> {
        with_least_jitter(backend.jitter, |share| {
            self.factorize(model, &backend.with_jitter(share), workspace)
        })
    }

    pub fn log_likelihood(&self, Factorization { factor, estimate, .. }: &Factorization) -> f64 {
        estimate.log_likelihood(&self.trend, factor.summary()) + self.log_jacobian()
    }

    /// α = K⁻¹(Y − Hβ).
    pub fn alpha(&self, model: &Model, factorization: &Factorization) -> Mat<f64> {
        let solved = factorization.factor.solved(&self.system(model, &factorization.diagonal));
        subtract_mean(solved.as_ref(), factorization.estimate.beta.as_ref())
    }

    /// With the least jitter that works.
    pub fn evaluate(
        &self,
        model: &Model,
        backend: &Backend,
        workspace: &mut Workspace,
    ) -> Result<Evaluation> {
        self.differentiate(model, self.condition(model, backend, workspace)?, workspace)
    }

    /// Uses up the factorisation, whose memory may become the inverse.
    pub fn differentiate(
        &self,
        model: &Model,
        factorization: Factorization,
        workspace: &mut Workspace,
    ) -> Result<Evaluation> {
        let value = self.log_likelihood(&factorization);
        let Factorization { diagonal, factor, estimate } = factorization;
        let hyperparameters = model.hyperparameters();
        let mut sums = vec![0.0; hyperparameters.len()];
        let system = self.system(model, &diagonal);
        let of_kernel = &mut sums[..model.kernel.hyperparameters().len()];
        let mut weights =
            factor.into_gradient(&system, estimate.beta.as_ref(), of_kernel, workspace);
        diagonal.add_jitter_derivative(&mut weights);
        model.contract_variances(&self.data, &mut weights, &mut sums);
        let gradient = free_entries(&hyperparameters, sums);
        require_computed("the gradient of the log marginal likelihood", &gradient)?;
        Ok(Evaluation { value, gradient })
    }
}
