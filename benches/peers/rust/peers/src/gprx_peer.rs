//! gprx with its default policies, which are the ones that prefer speed.

use gprx::kernel::{
    ConstantKernel, KernelSpec, LinearKernel, MaternArdKernel, MaternKernel, MaternNu,
    PeriodicKernel, RationalQuadraticKernel, RbfArdKernel, RbfKernel,
};
use gprx::{
    FittedGpr, Fixed, GaussianLikelihood, Gpr, Interval, LoadedGpr, PersistRegistry,
    PredictOptions, Prediction, Sgpr, VarianceKind,
};
use protocol::{Answer, Factor, Family, Job, Operation, Result, Unsupported};
use protocol::{log_density, nudged, rms};

const LATENT: PredictOptions = PredictOptions { variance_kind: VarianceKind::Latent };

fn smoothness(nu: f64) -> Result<MaternNu> {
    let known = [MaternNu::Half, MaternNu::ThreeHalves, MaternNu::FiveHalves];
    Ok(known.into_iter().find(|known| known.value() == nu).ok_or(Unsupported)?)
}

fn factor(factor: &Factor) -> Result<KernelSpec> {
    let &Factor { family, parameter, order, held, .. } = factor;
    Ok(match (family, &factor.scales[..]) {
        (Family::Rbf, &[scale]) => RbfKernel::new(scale)?.into(),
        (Family::Rbf, scales) => RbfArdKernel::new(scales)?.into(),
        (Family::Matern, &[scale]) => MaternKernel::new(scale, smoothness(order)?)?.into(),
        (Family::Matern, scales) => MaternArdKernel::new(scales, smoothness(order)?)?.into(),
        (Family::RationalQuadratic, &[scale]) => {
            RationalQuadraticKernel::new(scale, parameter)?.into()
        }
        (Family::Periodic, &[scale]) => {
            // gprx cannot fix one hyperparameter, but narrow bounds hold it.
            let wide = Interval::DEFAULT_POSITIVE;
            let narrow = Interval::new(parameter - 1e-8, parameter + 1e-8)?;
            let kernel = PeriodicKernel::new(scale, parameter)?;
            kernel.with_bounds(wide, if held { narrow } else { wide })?.into()
        }
        (Family::Linear, _) => LinearKernel::new(parameter)?.into(),
        _ => return Err(Unsupported.into()),
    })
}

/// A job's kernel and data in gprx's types.
struct Problem<'a> {
    kernel: KernelSpec,
    noise: GaussianLikelihood,
    x: Vec<f64>,
    y: &'a [f64],
    n: usize,
    d: usize,
}

impl<'a> Problem<'a> {
    fn new(job: &'a Job) -> Result<Self> {
        let constant = |value| Ok(ConstantKernel::new(value)?.into());
        let kernel = job.kernel(constant, factor, |a, b| a + b, |a, b| a * b)?;
        let noise = GaussianLikelihood::new(job.noise)?;
        let (n, d) = job.x.shape();
        Ok(Self { kernel, noise, x: job.x.column_major(), y: &job.y, n, d })
    }

    fn trainer(&self) -> Gpr {
        Gpr::new(self.kernel.clone(), self.noise)
    }

    fn theta(&self) -> Result<Vec<f64>> {
        let trainer = self.trainer();
        let mut theta = vec![0.0; trainer.num_params()];
        trainer.get_params(&mut theta)?;
        Ok(theta)
    }

    fn fit(&self) -> Result<FittedGpr> {
        Ok(self.trainer().fit(&self.x, self.n, self.d, self.y).map_err(|(_, error)| error)?)
    }

    fn condition(&self) -> Result<FittedGpr<Fixed>> {
        let trainer = self.trainer().with_optimizer(Fixed);
        Ok(trainer.factor(&self.x, self.n, self.d, self.y).map_err(|(_, error)| error)?)
    }
}

fn moments(prediction: &Prediction) -> Result<Vec<f64>> {
    Ok(vec![rms(&prediction.mean), rms(&prediction.variance)])
}

/// Times `loss`, which is the negative of the LML and fills in its gradient.
fn time_loss(
    job: &Job,
    theta: Vec<f64>,
    mut loss: impl FnMut(&[f64], &mut [f64]) -> Result<f64>,
) -> Result<Answer> {
    let mut gradient = theta.clone();
    job.time_on(
        nudged(theta),
        |theta| loss(&theta, &mut gradient).map(|value| vec![-value, -gradient[theta.len() - 1]]),
        Ok,
    )
}

pub fn run(job: &Job) -> Result<Answer> {
    let problem = Problem::new(job)?;
    let (query, m, d) = (job.query.column_major(), job.query.shape().0, problem.d);
    match job.operation {
        Operation::Lml => {
            let mut gp = problem.condition()?;
            time_loss(job, problem.theta()?, |at, out| Ok(gp.value_and_gradient_into(at, out)?))
        }
        Operation::SparseLml => {
            let (inducing, count) = (job.inducing.column_major(), job.inducing.shape().0);
            let mut gp = Sgpr::new(problem.kernel.clone(), problem.noise)
                .with_optimizer(Fixed)
                .factor(&problem.x, problem.n, d, problem.y, &inducing, count)
                .map_err(|(_, error)| error)?;
            time_loss(job, problem.theta()?, |at, out| Ok(gp.value_and_gradient_into(at, out)?))
        }
        Operation::Fit => {
            job.time(|| problem.fit(), |gp| Ok(vec![-gp.neg_log_marginal_likelihood()?]))
        }
        Operation::Condition => {
            job.time(|| problem.condition(), |gp| Ok(vec![-gp.neg_log_marginal_likelihood()?]))
        }
        // There is no call for the mean alone.
        Operation::Predict | Operation::PredictMean => {
            let mut gp = problem.condition()?;
            let mut out = Prediction::default();
            gp.predict_with_into(&query, m, d, LATENT, &mut out)?;
            let mut checks = moments(&out)?;
            if matches!(job.operation, Operation::PredictMean) {
                checks.pop();
            }
            job.time(|| gp.predict_with_into(&query, m, d, LATENT, &mut out), |()| Ok(checks))
        }
        Operation::Covariance => {
            let gp = problem.condition()?;
            job.time(
                || gp.predict_covariance_with(&query, m, d, LATENT),
                |joint| Ok(vec![rms(&joint.mean), rms(&joint.covariance)]),
            )
        }
        Operation::Draws => {
            let gp = problem.condition()?;
            let draw = || gp.sample_with(&query, m, d, LATENT, job.draws, 0);
            job.time(draw, |draws| Ok(vec![rms(&draws)]))
        }
        Operation::LeaveOneOut => {
            let gp = problem.condition()?;
            job.time(|| gp.loo_predict(), |p| Ok(vec![log_density(&job.y, &p.mean, &p.variance)]))
        }
        Operation::AddPoint => {
            let (rest, x, y) = job.split_last();
            let rest = Problem::new(&rest)?;
            job.time_on(
                || Ok(rest.condition()?.into_online()?),
                |mut gp| {
                    gp.insert(&x.0[0], y[0])?;
                    gp.predict_with(&query, m, d, LATENT).map(|prediction| (prediction, gp))
                },
                |(prediction, _)| moments(&prediction),
            )
        }
        // The Hessian of the LML is the costly part of standard errors.
        Operation::Report => {
            let (mut gp, theta) = (problem.condition()?, problem.theta()?);
            let mut hessian = vec![0.0; theta.len().pow(2)];
            job.time_on(nudged(theta), |at| gp.hessian_into(&at, &mut hessian), |_| Ok(vec![]))
        }
        Operation::Load => {
            problem.condition()?.save_with_factor(&job.folder)?;
            let registry = PersistRegistry::default();
            let load = || -> Result<_> {
                let LoadedGpr::Double(gp) = LoadedGpr::load(&job.folder, &registry)? else {
                    return Err("the model was loaded as another type".into());
                };
                Ok((gp.predict_with(&query, m, d, LATENT)?, gp))
            };
            job.time(load, |(prediction, _)| moments(&prediction))
        }
        _ => Err(Unsupported.into()),
    }
}
