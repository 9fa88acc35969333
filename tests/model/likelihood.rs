//! The log marginal likelihood and its gradient.

use std::f64::consts::TAU;

use gaussian_process::kernel::{Constant, Kernel, Matern};
use gaussian_process::{Error, GaussianProcessRegressor};

use crate::cases::{MEANS, Way, cases};
use crate::compare::assert_close;
use crate::textbook::Textbook;

#[test]
fn the_likelihood_is_the_textbook_s() {
    for case in cases() {
        let (at_theta, _) = case.gp.log_marginal_likelihood_at(&case.gp.kernel().theta()).unwrap();
        let found = [case.gp.log_marginal_likelihood(), at_theta];
        assert_close(&found, &[case.solved.likelihood; 2], case.tolerance(), &case.name);
        assert_eq!(case.gp.jitter(), 0.0, "{}", case.name);
    }
}

#[test]
fn the_gradient_at_another_theta_is_the_slope_of_the_textbook_likelihood() {
    const STEP: f64 = 2e-5;
    for (number, case) in cases().iter().enumerate() {
        let theta = Vec::from_iter(case.gp.kernel().theta().iter().map(|theta| theta + 0.1));
        let (_, gradient) = case.gp.log_marginal_likelihood_at(&theta).unwrap();
        assert_eq!(gradient.len(), theta.len());
        // The textbook is slow on many rows, so the means take turns at the entries.
        let checked = |i: &usize| case.way != Way::LowRank || i % 5 == number / 4 % 5;
        for i in (0..theta.len()).filter(checked) {
            let [below, above] = [-STEP, STEP].map(|step| {
                let mut moved = theta.clone();
                moved[i] += step;
                let kernel = case.gp.kernel().clone_with_theta(&moved).unwrap();
                Textbook { kernel, ..case.textbook.clone() }.solve().likelihood
            });
            let slope = (above - below) / (2.0 * STEP);
            assert_close([&gradient[i]], [&slope], 1e-5, &format!("{}, θ {i}", case.name));
        }
    }
}

/// A repeat adds one independent difference, which is 0 and has twice the jitter as its variance.
/// That is known to about four digits, as the jitter is 1e-12 of the diagonal.
#[test]
fn jitter_counts_in_the_likelihood_and_follows_the_variance_in_the_gradient() {
    for mean in MEANS {
        let kernel = Constant::new(3.0) * Matern::new(0.5, 1.0);
        let condition = |x: &[f64]| {
            let y = Vec::from_iter(x.iter().map(|x| x.sin()));
            GaussianProcessRegressor::builder(kernel.clone()).mean(mean).condition(x, &y).unwrap()
        };
        let distinct = condition(&[0.0, 1.0, 2.5, 3.0, 4.0]);
        let repeated = condition(&[0.0, 1.0, 2.5, 3.0, 4.0, 1.0]);
        assert_eq!(distinct.jitter(), 0.0);
        assert_close([&(repeated.jitter() * 1e12)], [&3.0], 1e-12, "jitter");
        let (value, gradient) = distinct.log_marginal_likelihood_at(&kernel.theta()).unwrap();
        let found = repeated.log_marginal_likelihood_at(&kernel.theta()).unwrap();
        let expected = value - 0.5 * (TAU * 2.0 * repeated.jitter()).ln();
        assert_close([&found.0], [&expected], 1e-4, "likelihood");
        assert_close(&found.1, &[gradient[0] - 0.5, gradient[1]], 1e-3, "gradient");
    }
}

#[test]
fn an_unsuitable_theta_is_an_error() {
    let at = |theta: &[f64]| cases()[0].gp.log_marginal_likelihood_at(theta).unwrap_err();
    assert!(matches!(at(&[0.0]), Error::SizeMismatch { expected: 3, found: 1, .. }));
    assert!(matches!(at(&[0.0, f64::NAN, 0.0]), Error::InvalidValue { .. }));
    assert!(matches!(at(&[0.0, 1e4, 0.0]), Error::InvalidValue { .. }));
}

#[test]
fn a_wild_row_with_vast_noise_adds_only_its_own_density() {
    let (x, kernel) = ([0.0, 1.0, 2.0, 3.0, 4.0], Matern::new(1.5, 1.0));
    let builder = || GaussianProcessRegressor::builder(kernel.clone());
    let without = builder().condition(&x[..4], &[0.3, 0.5, 0.1, 0.2]).unwrap();
    let with = |wild| {
        let builder = builder().known_noise(&[0.0, 0.0, 0.0, 0.0, 1e40]);
        builder.condition(&x, &[0.3, 0.5, 0.1, 0.2, wild]).map(|gp| gp.log_marginal_likelihood())
    };
    let expected = without.log_marginal_likelihood() - 0.5 * (TAU * 1e40).ln();
    for wild in [-9999.0, 1e12, 3e20] {
        let expected = expected - 0.5 * wild * wild / 1e40;
        assert_close([&with(wild).unwrap()], &[expected], 1e-9, "likelihood");
    }
}
