//! Runs benchmark jobs with this crate.

mod kernels;

use std::fs;

use gaussian_process::kernel::Kernel;
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::optimize::Lbfgsb;
use gaussian_process::{GaussianProcessRegressor, Inducing, Mean, Solver};
use protocol::{Answer, Job, Operation, Points, Result, log_density, nudged, rms};

fn main() -> Result<()> {
    protocol::serve("(working tree)", run)
}

fn matrix(points: &Points) -> DMatrix<f64> {
    let (rows, columns) = points.shape();
    DMatrix::from_vec(rows, columns, points.column_major())
}

/// A job's model and data in our types.
struct Problem {
    kernel: Box<dyn Kernel>,
    solver: Solver,
    defaults: bool,
    x: DMatrix<f64>,
    y: DVector<f64>,
}

impl Problem {
    fn new(job: &Job) -> Result<Self> {
        let solver = match job.operation {
            Operation::SparseLml => Solver::Sparse(Inducing::Points(matrix(&job.inducing))),
            Operation::SparseFit => Solver::Sparse(Inducing::Count(job.inducing.shape().0)),
            _ if job.solver == "dense" => Solver::Dense,
            _ => Solver::Auto,
        };
        let (x, y) = (matrix(&job.x), DVector::from_column_slice(&job.y));
        Ok(Self { kernel: kernels::kernel(job)?, solver, defaults: job.defaults, x, y })
    }

    fn fit(&self) -> Result<GaussianProcessRegressor> {
        let builder = GaussianProcessRegressor::builder(self.kernel.clone());
        let builder = if self.defaults { builder } else { builder.mean(Mean::Zero).restarts(0) };
        Ok(builder.solver(self.solver.clone()).fit(&self.x, &self.y)?)
    }

    fn condition(&self) -> Result<GaussianProcessRegressor> {
        let builder = GaussianProcessRegressor::builder(self.kernel.clone()).mean(Mean::Zero);
        Ok(builder.solver(self.solver.clone()).condition(&self.x, &self.y)?)
    }
}

/// The mean and latent variance at one point, as checks.
fn predict_one(gp: &GaussianProcessRegressor, point: &[f64]) -> Result<[f64; 2]> {
    let prediction = gp.predict_one(point)?;
    Ok([prediction.mean().abs(), prediction.latent_variance()])
}

/// Rosenbrock's function, summed over separate pairs of variables.
fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
    let pairs = x.chunks_exact(2).zip(gradient.chunks_exact_mut(2)).map(|(x, gradient)| {
        let (valley, offset) = (x[1] - x[0] * x[0], x[0] - 1.0);
        gradient[0] = 2.0 * offset - 400.0 * x[0] * valley;
        gradient[1] = 200.0 * valley;
        100.0 * valley * valley + offset * offset
    });
    pairs.sum()
}

fn minimize(job: &Job) -> Result<Answer> {
    let start = &job.x.0[0];
    let bounds = vec![job.bounds; start.len()];
    let mut evaluations = 0;
    let answer = job.time(
        || Lbfgsb::new().bounds(&bounds).minimize(start, rosenbrock),
        |minimum| {
            evaluations = minimum.evaluations();
            Ok(vec![minimum.value()])
        },
    )?;
    Ok(answer.with_evaluations(evaluations))
}

fn fit(job: &Job, problem: &Problem, query: &DMatrix<f64>) -> Result<Answer> {
    let mut evaluations = 0;
    let answer = job.time(
        || problem.fit(),
        |gp| {
            evaluations = gp.evaluations();
            let mut checks = vec![gp.log_marginal_likelihood()];
            if !query.is_empty() {
                checks.extend(gp.predict_mean(query)?.iter());
            }
            Ok(checks)
        },
    )?;
    Ok(answer.with_evaluations(evaluations))
}

fn run(job: &Job) -> Result<Answer> {
    let problem = || Problem::new(job);
    let model = || problem()?.condition();
    let query = matrix(&job.query);
    let point = job.query.0.first().map_or(&[][..], Vec::as_slice);
    match job.operation {
        Operation::Minimize => minimize(job),
        Operation::Fit | Operation::SparseFit => fit(job, &problem()?, &query),
        Operation::Lml | Operation::SparseLml => {
            let gp = model()?;
            job.time_on(
                nudged(gp.kernel().theta()),
                |theta| gp.log_marginal_likelihood_at(&theta),
                |(value, gradient)| Ok(vec![value, gradient[gradient.len() - 1]]),
            )
        }
        Operation::Condition => {
            let problem = problem()?;
            job.time(|| problem.condition(), |gp| Ok(vec![gp.log_marginal_likelihood()]))
        }
        Operation::PredictMean => {
            let gp = model()?;
            job.time(|| gp.predict_mean(&query), |mean| Ok(vec![rms(mean.iter())]))
        }
        Operation::Predict if query.nrows() == 1 => {
            let gp = model()?;
            job.time(|| predict_one(&gp, point), |checks| Ok(checks.to_vec()))
        }
        Operation::Predict => {
            let gp = model()?;
            job.time(
                || gp.predict(&query),
                |p| Ok(vec![rms(p.mean().iter()), rms(p.latent_variance().iter())]),
            )
        }
        Operation::Covariance => {
            let gp = model()?;
            job.time(
                || gp.predict_joint(&query),
                |p| Ok(vec![rms(p.mean().iter()), rms(p.latent_covariance().iter())]),
            )
        }
        Operation::Draws => {
            let gp = model()?;
            let draw = || gp.predict_joint(&query)?.draws(job.draws, 0);
            job.time(draw, |draws| Ok(vec![rms(draws.iter())]))
        }
        Operation::QueryGradient => {
            let gp = model()?;
            job.time(
                || gp.predict_gradient(point),
                |g| Ok(vec![rms(g.mean().iter()), rms(g.latent_variance().iter())]),
            )
        }
        // These three start from a fresh copy, so that no run gains from the one before.
        Operation::LeaveOneOut => {
            let gp = model()?;
            job.time_on(
                || Ok(gp.clone()),
                |gp| gp.leave_one_out().map(|held_out| (held_out, gp)),
                |(p, _)| {
                    let (means, variances) = (p.mean(), p.observation_variance());
                    Ok(vec![log_density(&job.y, means.as_slice(), variances.as_slice())])
                },
            )
        }
        Operation::AddPoint => {
            let (rest, x, y) = job.split_last();
            let (gp, x, y) = (Problem::new(&rest)?.condition()?, matrix(&x), DVector::from_vec(y));
            job.time_on(
                || Ok(gp.clone()),
                |mut gp| {
                    gp.add_observations(&x, &y)?;
                    predict_one(&gp, point).map(|checks| (checks, gp))
                },
                |(checks, _)| Ok(checks.to_vec()),
            )
        }
        Operation::Report => {
            let gp = problem()?.fit()?;
            let report = |gp: GaussianProcessRegressor| Result::Ok((gp.report().to_string(), gp));
            job.time_on(|| Ok(gp.clone()), report, |_| Ok(vec![]))
        }
        Operation::Load => {
            let path = job.folder.join("model");
            fs::write(&path, postcard::to_allocvec(&model()?)?)?;
            let load = || {
                let gp: GaussianProcessRegressor = postcard::from_bytes(&fs::read(&path)?)?;
                predict_one(&gp, point).map(|checks| (checks, gp))
            };
            job.time(load, |(checks, _)| Ok(checks.to_vec()))
        }
    }
}
