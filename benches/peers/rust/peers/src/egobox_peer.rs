//! egobox-gp with a noise ratio and its gradient-based optimiser, on the rows with one RBF.
//!
//! It standardises the data, and always estimates a constant mean and the overall variance. The
//! checks are converted back to the job's units and variance.

use std::f64::consts::{LN_10, TAU};
use std::fs;

use egobox_gp::correlation_models::SquaredExponentialCorr;
use egobox_gp::mean_models::ConstantMean;
use egobox_gp::{GaussianProcess, Kriging, ParamTuning, ThetaOptimizer, ThetaTuning};
use linfa::prelude::{Dataset, Fit};
use ndarray::{Array1, Array2, Axis, Ix1};
use protocol::{Answer, Factor, Family, Job, Operation, Points, Result, Term, Unsupported, rms};

type Model = GaussianProcess<f64, ConstantMean, SquaredExponentialCorr>;

fn matrix(points: &Points) -> Array2<f64> {
    Array2::from_shape_fn(points.shape(), |(row, column)| points.0[row][column])
}

/// A job's kernel and data in egobox's terms.
struct Problem {
    data: Dataset<f64, f64, Ix1>,
    /// Inverse length scales of the standardised columns.
    theta: Array1<f64>,
    variance: f64,
    noise_ratio: f64,
}

impl Problem {
    fn new(job: &Job) -> Result<Self> {
        let [Term { variance, factors }] = &job.terms[..] else { return Err(Unsupported.into()) };
        let [Factor { family: Family::Rbf, scales, .. }] = &factors[..] else {
            return Err(Unsupported.into());
        };
        let (x, variance) = (matrix(&job.x), variance.unwrap_or(1.0));
        Ok(Self {
            theta: x.std_axis(Axis(0), 1.0) / Array1::from(scales.clone()),
            data: Dataset::new(x, Array1::from(job.y.clone())),
            variance,
            noise_ratio: job.noise / variance,
        })
    }

    fn condition(&self) -> Result<Model> {
        let settings = Kriging::params()
            .theta_tuning(ThetaTuning::Fixed(self.theta.clone()))
            .noise_ratio(ParamTuning::Fixed(self.noise_ratio));
        Ok(settings.fit(&self.data)?)
    }

    fn fit(&self) -> Result<Model> {
        let settings = Kriging::params()
            .theta_init(self.theta.clone())
            .noise_ratio(ParamTuning::Optimized { init: self.noise_ratio, bounds: (1e-5, 1e5) })
            .theta_optimizer(ThetaOptimizer::Lbfgsb)
            .n_start(0);
        Ok(settings.fit(&self.data)?)
    }

    /// The LML from egobox's reduced likelihood, −n log₁₀ σ² − log₁₀ |R| of the standardised y.
    fn lml(&self, gp: &Model) -> f64 {
        let y = self.data.targets();
        let per_row = 0.5 * (1.0 + TAU.ln()) + y.std(1.0).ln();
        0.5 * LN_10 * gp.likelihood() - y.len() as f64 * per_row
    }

    /// The checks of something linear in the mean and something linear in the variance.
    fn moments<'a>(
        &self,
        gp: &Model,
        mean: impl IntoIterator<Item = &'a f64>,
        variance: impl IntoIterator<Item = &'a f64>,
    ) -> Result<Vec<f64>> {
        Ok(vec![rms(mean), rms(variance) * self.variance / gp.variance()])
    }
}

pub fn run(job: &Job) -> Result<Answer> {
    let problem = Problem::new(job)?;
    let query = matrix(&job.query);
    let predict = |gp: Model| -> Result<_> { Ok((gp.predict_valvar(&query)?, gp)) };
    let check = |((mean, variance), gp): ((Array1<f64>, Array1<f64>), Model)| {
        problem.moments(&gp, &mean, &variance)
    };
    match job.operation {
        Operation::Fit => job.time(|| problem.fit(), |gp| Ok(vec![problem.lml(&gp)])),
        // Its LML is at the variance that it estimates, so move it to the job's.
        Operation::Condition => job.time(
            || problem.condition(),
            |gp| {
                let ratio = gp.variance() / problem.variance;
                Ok(vec![problem.lml(&gp) + 0.5 * job.y.len() as f64 * (ratio.ln() + 1.0 - ratio)])
            },
        ),
        Operation::PredictMean => {
            let gp = problem.condition()?;
            job.time(|| gp.predict(&query), |mean| Ok(vec![rms(&mean)]))
        }
        Operation::Predict => {
            let gp = problem.condition()?;
            job.time(|| gp.predict_valvar(&query), |(m, v)| problem.moments(&gp, &m, &v))
        }
        Operation::Covariance => {
            let gp = problem.condition()?;
            let joint =
                || -> Result<_> { Ok((gp.predict(&query)?, gp.predict_covariance(&query)?)) };
            job.time(joint, |(mean, covariance)| problem.moments(&gp, &mean, &covariance))
        }
        Operation::Draws => {
            let gp = problem.condition()?;
            let draw = || -> Result<_> { Ok(gp.sample_chol(&query, job.draws)) };
            job.time(draw, |draws| Ok(vec![rms(&draws)]))
        }
        Operation::QueryGradient => {
            let gp = problem.condition()?;
            job.time(
                || gp.predict_valvar_with_gradients(&query),
                |(_, _, mean, variance)| problem.moments(&gp, &mean, &variance),
            )
        }
        Operation::AddPoint => {
            let (rest, x, y) = job.split_last();
            let (gp, x, y) = (Problem::new(&rest)?.condition()?, matrix(&x), Array1::from(y));
            job.time_on(|| Ok(gp.clone()), |gp| predict(gp.update(&x, &y)?), check)
        }
        Operation::Load => {
            let path = job.folder.join("model");
            fs::write(&path, postcard::to_allocvec(&problem.condition()?)?)?;
            job.time(|| predict(postcard::from_bytes(&fs::read(&path)?)?), check)
        }
        _ => Err(Unsupported.into()),
    }
}
