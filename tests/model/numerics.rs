//! Small inputs on which careless numerics fail. The right values are from 60-digit arithmetic.

use approx::assert_relative_eq;
use gaussian_process::kernel::{Constant, Kernel, Rbf, White};
use gaussian_process::{Error, GaussianProcessRegressor, JointPrediction, Mean};

use crate::compare::assert_close;

fn condition(kernel: impl Kernel, x: &[f64], y: &[f64]) -> Result<GaussianProcessRegressor, Error> {
    GaussianProcessRegressor::builder(kernel).mean(Mean::Zero).condition(x, y)
}

fn counting<const N: usize>() -> [f64; N] {
    std::array::from_fn(|i| i as f64)
}

#[test]
fn one_point() {
    let gp = condition(Rbf::new(1.0) + White::new(0.25), &[2.0], &[3.0]).unwrap();
    let at = gp.predict_one(&[3.0]).unwrap();
    let found = [at.mean(), at.latent_variance(), gp.log_marginal_likelihood()];
    assert_close(&found, &[1.45567358331, 0.70569644706, -4.63051030886], 1e-11, "one point");
}

#[test]
fn no_variance_is_negative_at_exact_observations() {
    let x = counting::<8>();
    let gp = condition(Constant::new(1e7) * Rbf::new(1.0), &x, &x.map(f64::sin)).unwrap();
    let mut variances = x.map(|x| gp.predict_one(&[x]).unwrap().latent_variance()).to_vec();
    variances.extend(gp.predict(&x).unwrap().latent_variance());
    variances.extend(&gp.predict_joint(&x).unwrap().latent_covariance().diagonal());
    assert!(variances.iter().all(|variance| (0.0..1e-7).contains(variance)), "{variances:?}");
}

#[test]
fn a_tiny_variance_keeps_its_digits() {
    let (x, kernel) = (counting::<10>(), Constant::new(1e4) * Rbf::new(50.0) + White::new(1e-6));
    let gp = condition(kernel, &x, &x.map(|x| 2.0 * x + 1.0)).unwrap();
    let (one, several) = (gp.predict_one(&[4.5]).unwrap(), gp.predict(&[4.5, 0.0]).unwrap());
    for (mean, variance) in
        [(one.mean(), one.latent_variance()), (several.mean()[0], several.latent_variance()[0])]
    {
        assert_relative_eq!(mean, 9.99999185, epsilon = 1e-8);
        assert_relative_eq!(variance, 2.5026e-7, max_relative = 1e-4);
    }
}

#[test]
fn repeated_inputs_need_noise_to_differ() {
    let (x, y) = ([0.0, 1.0, 1.0, 2.0], [0.0, 1.0, 3.0, 0.0]);
    let gp = condition(Rbf::new(1.0) + White::new(0.1), &x, &y).unwrap();
    let at = gp.predict_one(&[1.0]).unwrap();
    assert_close(
        &[at.mean(), at.latent_variance()],
        &[1.779932248197, 0.04449830620493],
        1e-12,
        "",
    );
    let contradiction = Error::Contradiction { first: 1, second: 2 };
    assert_eq!(condition(Rbf::new(1.0), &x, &y).unwrap_err(), contradiction);
    let fitted = GaussianProcessRegressor::builder(Rbf::new(1.0)).fit(&x, &y);
    assert_eq!(fitted.unwrap_err(), contradiction);
}

#[test]
fn large_offsets_cost_no_digits() {
    for offset in [1.7e9, 1.7e12, 2f64.powi(52)] {
        let prior = JointPrediction::prior(&Rbf::new(3.0), &[offset, offset + 1.0]).unwrap();
        let gp = condition(Rbf::new(3.0), &[offset], &[1.0]).unwrap();
        let found =
            [prior.latent_covariance()[(0, 1)], gp.predict_mean(&[offset + 1.0]).unwrap()[0]];
        assert_close(&found, &[0.9459594689067654; 2], 1e-15, "k");
    }
}

#[test]
fn noise_is_on_the_diagonal_of_the_observation_covariance_alone() {
    let gp = condition(Rbf::new(1.0) + White::new(0.25), &[0.0], &[1.0]).unwrap();
    let joint = gp.predict_joint(&[0.0, 0.0]).unwrap();
    assert_close(joint.mean(), &[0.8; 2], 1e-15, "mean");
    assert_close(joint.latent_covariance(), &[0.2; 4], 1e-15, "latent");
    assert_close(&joint.observation_covariance(), &[0.45, 0.2, 0.2, 0.45], 1e-15, "observed");
}

#[test]
fn draws_from_a_singular_posterior_pass_through_the_data() {
    let x = counting::<5>();
    let grid = Vec::from_iter((0..=200).chain([75]).map(|i| f64::from(i) / 50.0));
    for scale in [1.0, 1e6] {
        let y = x.map(|x| scale * x.sin());
        let gp = condition(Constant::new(scale * scale) * Rbf::new(1.0), &x, &y).unwrap();
        let draws = gp.predict_joint(&grid).unwrap().draws(20, 0).unwrap();
        assert!(draws.iter().all(|value| value.is_finite()));
        for (i, y) in y.into_iter().enumerate() {
            assert!(draws.row(50 * i).add_scalar(-y).amax() < 1e-4 * scale);
        }
        assert!(draws.row(25).variance().sqrt() > 0.03 * scale);
    }
}

#[test]
fn tiny_values_with_known_noise_survive_a_logarithm() {
    let x = [0.0, 1.0, 2.0, 3.0];
    let median = |scale: f64| {
        let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1));
        let builder = builder.transform(gaussian_process::Transform::Log).known_noise(&[0.0; 4]);
        let gp = builder.condition(&x, &x.map(|x| scale * (1.0 + x))).unwrap();
        gp.predict_one(&[1.5]).unwrap().median() / scale
    };
    assert!((median(1e-170) / median(1.0) - 1.0).abs() < 1e-10);
}
