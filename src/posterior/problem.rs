//! Data with their mean function, and their likelihood under a model.

use faer::Mat;

use super::estimate::Estimate;
use super::split::Split;
use crate::data::{Dataset, require_filled};
use crate::error::{Result, require_computed};
use crate::kernel::free_entries;
use crate::memory::MemoryLimit;
use crate::model::{Model, Transformed, Trend};
use crate::solver::{
    Backend, Cost, Diagonal, Factor, Held, System, Workspace, subtract_mean, with_least_jitter,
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
    pub split: Split,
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
    /// It uses only the model's mean, observation and groups of basis functions, so one problem serves
    /// every θ. A kernel with other groups gets the right results too, with those groups in K.
    pub fn new(data: Dataset, model: &Model, limit: MemoryLimit) -> Result<Self> {
        require_filled("what would be left of x", &data.x)?;
        let transformed = model.observation.apply(&data, 0)?;
        let seen = transformed.as_ref().map_or(&data, |it| &it.data);
        Ok(Self { trend: Trend::new(model, seen, limit)?, data, transformed })
    }

    /// The data as the process sees them.
    pub fn transformed_data(&self) -> &Dataset {
        self.transformed.as_ref().map_or(&self.data, |it| &it.data)
    }

    pub fn log_jacobian(&self) -> f64 {
        self.transformed.as_ref().map_or(0.0, |it| it.log_jacobian)
    }

    pub fn system<'a>(
        &'a self,
        model: &'a Model,
        split: &'a Split,
        diagonal: &'a Diagonal,
    ) -> System<'a> {
        /// With fewer functions, a row of B is within a few cache lines anyway.
        const WIDE: usize = 8;
        let (trend, functions) = (&self.trend, split.functions(&self.trend.groups));
        System {
            kernel: split.kernel(model),
            x: &self.data.x,
            diagonal: &diagonal.entries,
            columns: trend.columns.get(.., ..trend.targets() + trend.basis.len() + functions),
            targets: trend.targets(),
            transposed: (functions >= WIDE).then_some(&trend.transposed),
        }
    }

    fn split(&self, model: &Model) -> Split {
        Split::new(model, &self.trend.groups)
    }

    fn diagonal(&self, model: &Model, split: &Split, jitter: f64) -> Result<Diagonal> {
        let variances = model.variances(split.kernel(model), self.transformed_data())?;
        Ok(Diagonal::with_basis(variances, split.signal(), jitter))
    }

    /// That of one likelihood with its gradient in a search.
    pub fn cost(&self, model: &Model, backend: &Backend) -> Cost {
        let (split, x) = (self.split(model), &self.data.x);
        let (rows, functions) = (x.nrows() as f64, split.functions(&self.trend.groups) as f64);
        let mut cost = backend.cost(split.kernel(model), x);
        // Each row multiplies pairs of functions, and solves for each function.
        let of_row = |solving: f64| functions * (4.0 * functions + solving);
        cost.flops += match cost.held {
            Held::Neighbors { share } => share * rows * of_row(800.0),
            _ if !backend.is_dense(split.kernel(model), x) => rows * of_row(2000.0),
            _ if self.tables_pay(&split, backend.limit) => 0.0,
            _ => rows * of_row(3.0 * rows),
        };
        cost
    }

    /// Whether the dense likelihood is quicker with tables of the groups in K. In the basis, p
    /// functions add about 4n²p to its n³, and leave it the chance of a low rank.
    fn tables_pay(&self, split: &Split, limit: MemoryLimit) -> bool {
        let (rows, groups) = (self.data.len(), &self.trend.groups);
        let matrices = (1 + groups.members().len()) as f64;
        20 * split.functions(groups) >= rows && limit.holds(8.0 * matrices * (rows as f64).powi(2))
    }

    /// The backend with its choices, if it has any, made for this model.
    pub fn adapt(&self, model: &Model, backend: &Backend) -> Result<Backend> {
        let split = self.split(model);
        if !backend.adapts(split.kernel(model), &self.data.x) {
            return Ok(backend.clone());
        }
        backend.adapted(&self.system(model, &split, &self.diagonal(model, &split, 0.0)?))
    }

    /// Factorises with exactly the backend's jitter.
    pub fn factorize(
        &self,
        model: &Model,
        backend: &Backend,
        workspace: &mut Workspace,
    ) -> Result<Factorization> {
        let split = self.split(model);
        if self.tables_pay(&split, backend.limit)
            && let Some(dense) = backend.as_dense_likelihood(split.kernel(model), &self.data.x)
        {
            let split = Split::tabulated(model, &self.trend.groups, &self.data.x);
            return self.factorize_split(model, split, &dense, workspace);
        }
        self.factorize_split(model, split, backend, workspace)
    }

    fn factorize_split(
        &self,
        model: &Model,
        split: Split,
        backend: &Backend,
        workspace: &mut Workspace,
    ) -> Result<Factorization> {
        let diagonal = self.diagonal(model, &split, backend.jitter)?;
        let factor = backend.factorize(&self.system(model, &split, &diagonal), workspace)?;
        match Estimate::checked(&self.trend, &split, factor.summary()) {
            Ok(estimate) => Ok(Factorization { split, diagonal, factor, estimate }),
            Err(error) => {
                factor.recycle(workspace);
                Err(backend.reported(error))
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
        let Factorization { split, diagonal, factor, estimate } = factorization;
        let solved = factor.solved(&self.system(model, split, diagonal));
        subtract_mean(solved.as_ref(), estimate.beta.as_ref())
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
        let Factorization { split, diagonal, factor, estimate } = factorization;
        let hyperparameters = model.hyperparameters();
        let mut sums = vec![0.0; hyperparameters.len()];
        let system = self.system(model, &split, &diagonal);
        let mut weights =
            factor.into_gradient(&system, estimate.for_solver(), &mut sums, workspace);
        let through_jitter = diagonal.add_jitter_derivative(&mut weights);
        model.contract_variances(system.kernel, &self.data, &mut weights, &mut sums);
        estimate.add_gradient(&self.trend, &split, &mut sums);
        for (group, _) in split.in_basis(&self.trend.groups) {
            sums[group.hyperparameter] += through_jitter * group.variance;
        }
        let gradient = free_entries(&hyperparameters, sums);
        require_computed("the gradient of the log marginal likelihood", &gradient)?;
        Ok(Evaluation { value, gradient })
    }
}
