//! Kernels and models that between them use every part of the format.

use std::ops::ControlFlow;
use std::time::Duration;

use gaussian_process::kernel::{
    Categorical, Constant, Coregion, Correlation, Cosine, Kernel, Linear, LogDensity, Matern, Math,
    Oscillator, Periodic, Polynomial, Prior, Profile, Radial, RationalQuadratic, Rbf,
    SpectralComponent, White, bounded, fixed, free, spectral_mixture,
};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::save::Loader;
use gaussian_process::{GaussianProcessRegressor, Inducing, Mean, Solver};

use crate::pairwise::Bell;

pub const QUERIES: [[f64; 2]; 3] = [[0.4, 1.3], [2.5, 0.1], [-1.0, 5.0]];

/// A user's profile with a setting: k = (1 + r²)^−power.
#[derive(Clone, Debug)]
pub struct Cauchy(pub f64);

impl Profile for Cauchy {
    fn at(&self, squared_distance: f64, _: Math) -> Correlation {
        let value = (1.0 + squared_distance).powf(-self.0);
        Correlation::new(value, -self.0 * value / (1.0 + squared_distance))
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.0]
    }
}

pub fn own_prior() -> Prior {
    Prior::custom("near one", |theta| LogDensity { value: -theta * theta, slope: -2.0 * theta })
}

pub fn own_kernel() -> Box<dyn Kernel> {
    let bell = Bell::new(bounded(1.7, 0.1, 9.0).with_prior(own_prior()));
    (Radial::per_column(Cauchy(1.5), [fixed(2.0), free(3.0)]) * bell + White::new(0.1)).into()
}

pub fn loader() -> Loader<'static> {
    Loader::new().prior(own_prior()).kernel("Bell", |_| Bell::new(1.0)).kernel("Cauchy", |saved| {
        let power = saved.settings.first().copied().unwrap_or(1.0);
        Radial::per_column(Cauchy(power), vec![1.0; saved.hyperparameters])
    })
}

/// Every kernel, prior and kind of bound that format 1 had. A fixture holds it, so it cannot change.
pub fn every_kernel() -> Box<dyn Kernel> {
    let isotropic = Rbf::new(bounded(1.1, 0.0, f64::INFINITY))
        * Matern::new(0.5, fixed(3.0))
        * RationalQuadratic::new(free(2.0).with_prior(Prior::gamma(2.0, 0.5)), 0.7);
    let per_column = Rbf::ard([1.2, 2.3])
        + Matern::ard(2.5, [bounded(1.0, 0.5, 4.0), fixed(2.0)]) * Matern::new(3.2, 4.0)
        + RationalQuadratic::ard([1.5, 2.5], bounded(3.0, 3.0, 3.0)).pow(0.5);
    let waves = Periodic::new(1.3, 2.1) * Cosine::new(5.0).on_columns(&[1])
        + spectral_mixture([SpectralComponent::new(0.3, 2.0, 1.5)]).on_columns(&[0]);
    let trend = Linear::new(0.1)
        + Constant::new(0.01) * Polynomial::new(2, 0.5)
        + Constant::new(fixed(0.0));
    let noise = White::new(free(0.1).with_prior(Prior::log_normal(0.2, 1.5)));
    (Constant::new(1.0 / 3.0) * isotropic + per_column + waves + trend + noise).into()
}

/// The kernels and priors that came with format 2. A fixture holds it too.
pub fn further_kernels() -> Box<dyn Kernel> {
    let cycle = Oscillator::new(free(6.0).with_prior(Prior::log_student(5.0, 0.8)), 3.0);
    let levels = Categorical::new(1).with_length_scale(1.5).with_levels(&[0.0, 2.0, 1.0]);
    let weights = Coregion::new(1, &[(0.0, 1.0), (1.0, -0.5), (2.0, 2.0)]);
    let signal = cycle.on_columns(&[0]) * levels + Rbf::new(2.0).on_columns(&[0]) * weights;
    (signal + Categorical::new(1) + White::new(0.1)).into()
}

pub fn data(rows: usize, targets: usize) -> (DMatrix<f64>, DMatrix<f64>) {
    let x = DMatrix::from_fn(rows, 2, |i, j| (i * [7, 11][j] % [41, 29][j]) as f64 / 8.0);
    let y = DMatrix::from_fn(rows, targets, |i, t| {
        (x[(i, 0)].sin() + 0.1 * ((i * i + t) as f64).sin()) * (1 + 9 * t) as f64
    });
    (x, y)
}

/// Models that need no [`Loader`], by name.
pub fn models() -> Vec<(&'static str, GaussianProcessRegressor)> {
    let plain = || GaussianProcessRegressor::builder(Rbf::new(2.0) + White::new(0.1));
    let ((x, y), (_, two), (many_x, many_y)) = (data(12, 1), data(12, 2), data(200, 1));
    let every = GaussianProcessRegressor::builder(every_kernel()).mean(Mean::Quadratic);
    let points = Solver::Sparse(Inducing::Points(x.rows(2, 4).add_scalar(0.5)));
    let known = plain().mean(Mean::Fixed(-0.5)).known_noise(&x.column(1).scale(0.01));
    let smooth = Rbf::new(2.0).on_columns(&[0]) + White::new(0.1);
    let limited = plain().seed(u64::MAX).memory_limit(1 << 20).time_limit(Duration::new(900, 5));
    let mut updated = limited.restarts(1).fit(&x, &y).unwrap();
    updated.add_observations(&[[0.3, 0.3]], &[0.2]).unwrap();
    updated.remove_observations(&[4]).unwrap();
    let exact = GaussianProcessRegressor::builder(Constant::new(0.7) * Matern::new(1.5, 2.0));
    let repeat = [0, 1, 2, 3, 1];
    let sparse = plain().mean(Mean::Linear).solver(Solver::Sparse(Inducing::Count(4)));
    let models = [
        ("every_kernel", every.solver(Solver::Dense).max_evaluations(2).fit(&x, &y)),
        ("automatic", GaussianProcessRegressor::automatic().restarts(0).fit(&x, &two)),
        ("sparse_count", sparse.restarts(0).fit(&x, &y)),
        ("sparse_points", known.solver(points).condition(&x, &two)),
        ("low_rank", GaussianProcessRegressor::builder(smooth).condition(&many_x, &many_y)),
        ("updated", Ok(updated)),
        (
            "jitter",
            exact.mean(Mean::Zero).condition(&x.select_rows(&repeat), &y.select_rows(&repeat)),
        ),
        ("stopped", plain().on_step(|_| ControlFlow::Break(())).fit(&x, &y)),
        ("no_time", plain().time_limit(Duration::ZERO).fit(&x, &y)),
    ];
    models.map(|(name, gp)| (name, gp.unwrap())).into()
}

pub fn own_model() -> GaussianProcessRegressor {
    let (x, y) = data(12, 1);
    GaussianProcessRegressor::builder(own_kernel()).max_evaluations(3).fit(&x, &y).unwrap()
}

/// The likelihood, and the means and variances at [`QUERIES`].
pub fn answers(gp: &GaussianProcessRegressor) -> Vec<f64> {
    let mut answers = vec![gp.log_marginal_likelihood()];
    for target in 0..gp.y().ncols() {
        let at = gp.predict(&QUERIES).unwrap().target(target).unwrap();
        answers
            .extend(at.mean().iter().chain(at.latent_variance()).chain(at.observation_variance()));
    }
    answers
}
