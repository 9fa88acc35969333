//! `GaussianProcessRegressor::fit` on raw data.

use gaussian_process::report::PriorUse;
use gaussian_process::{GaussianProcessRegressor, Prediction};

use crate::common::{assert_all_near, assert_all_relative, assert_near};
use crate::data::{Random, grid, map, short_sine, surface};

fn noisy_surface(rows: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
    let mut random = Random::new(1);
    let x = random.points(rows, 2);
    let y = random.observe(&x, 0.1, |point| surface(point));
    (x, y)
}

/// `found` is `expected` for a target that was multiplied by `scale` and then shifted.
#[track_caller]
fn assert_rescaled(found: &Prediction, expected: &Prediction, scale: f64, shift: f64) {
    let mean = found.mean().map(|mean| (mean - shift) / scale);
    assert_all_near("the mean", mean.as_slice(), expected.mean().as_slice(), 1e-5);
    let variance = found.observation_variance() / (scale * scale);
    let expected = expected.observation_variance().as_slice();
    assert_all_relative("the variance", variance.as_slice(), expected, 1e-4);
}

#[test]
fn units_and_origins_only_rescale_the_result() {
    let queries = Random::new(2).points(10, 2);
    for rows in [12, 60] {
        let (x, y) = noisy_surface(rows);
        let plain = GaussianProcessRegressor::fit(&x, &y).unwrap();
        assert_eq!(plain.report().search.unwrap().priors, PriorUse::Weak);
        for (scale, shift) in [(1e6, 0.0), (1e-9, 1e-5), (-3.0, 273.15), (1e60, 0.0)] {
            let moved = |p: &Vec<f64>| [1.7e9 + 86_400.0 * p[0], p[1] / scale];
            let gp =
                GaussianProcessRegressor::fit(&map(&x, moved), &map(&y, |y| scale * y + shift))
                    .unwrap();
            let found = gp.predict(&map(&queries, moved)).unwrap();
            assert_rescaled(&found, &plain.predict(&queries).unwrap(), scale, shift);
            let likelihood = gp.log_marginal_likelihood() + rows as f64 * scale.abs().ln();
            assert_near("the likelihood", likelihood, plain.log_marginal_likelihood(), 1e-4);
        }
    }
}

#[test]
fn a_constant_column_changes_nothing() {
    let ((x, y), queries) = (short_sine(), grid(9, 1.3));
    let alone = GaussianProcessRegressor::fit(&x, &y).unwrap().predict(&queries).unwrap();
    for constant in [7.0, 0.0, 0.1, 1e12] {
        let gp = GaussianProcessRegressor::fit(&map(&x, |&x| [x, constant]), &y).unwrap();
        for other in [constant, constant + 5.0] {
            assert_rescaled(
                &gp.predict(&map(&queries, |&x| [x, other])).unwrap(),
                &alone,
                1.0,
                0.0,
            );
        }
    }
}

#[test]
fn a_constant_target_is_predicted_with_one_finite_variance() {
    let variances = [5.0, 0.1, 0.0, -1e9].map(|constant| {
        let gp = GaussianProcessRegressor::fit(&grid(7, 1.0), &[constant; 7]).unwrap();
        let p = gp.predict(&[0.0, 2.5, 100.0]).unwrap();
        assert_all_relative("the mean", p.mean().as_slice(), &[constant; 3], 1e-15);
        assert!(p.observation_variance().iter().all(|variance| variance.is_finite()));
        p.observation_variance().clone()
    });
    assert!(variances.iter().all(|variance| *variance == variances[0]), "{variances:?}");
}

#[test]
fn repeated_rows_reveal_the_noise() {
    let x = grid(8, 1.0).repeat(15);
    let y = Random::new(3).observe(&x, 0.2, |x| x.sin());
    let p = GaussianProcessRegressor::fit(&x, &y).unwrap().predict_one(&[3.0]).unwrap();
    assert_near("the mean", p.mean(), 3f64.sin(), 3.0 * 0.2 / 15f64.sqrt());
    assert_near("the noise", (p.observation_variance() - p.latent_variance()).sqrt(), 0.2, 0.04);
}

#[test]
fn rows_that_all_share_one_input_give_their_average() {
    let gp = GaussianProcessRegressor::fit(&[2.0; 4], &[1.0, 2.0, 3.0, 6.0]).unwrap();
    assert_near("the mean", gp.predict_one(&[2.0]).unwrap().mean(), 3.0, 1e-12);
}

#[test]
fn data_without_noise_are_interpolated_even_if_rows_repeat() {
    let queries = map(&grid(29, 0.2), |x| x + 0.1);
    for copies in [1, 2] {
        let x = grid(30, 0.2).repeat(copies);
        let gp = GaussianProcessRegressor::fit(&x, &map(&x, |x| x.sin())).unwrap();
        let mean = gp.predict_mean(&queries).unwrap();
        assert_all_near("the mean", mean.as_slice(), &map(&queries, |x| x.sin()), 1e-3);
    }
}

#[test]
fn one_point_is_predicted_everywhere() {
    let gp = GaussianProcessRegressor::fit(&[[1.0, 2.0]], &[3.0]).unwrap();
    let p = gp.predict(&[[1.0, 2.0], [-4.0, 9.0]]).unwrap();
    assert_all_near("the mean", p.mean().as_slice(), &[3.0; 2], 1e-15);
    assert!(p.observation_variance().iter().all(|&v| v.is_finite() && v > 0.0));
}

#[test]
fn more_columns_than_rows_give_honest_intervals() {
    let mut random = Random::new(4);
    let x = random.points(212, 30);
    let y = random.observe(&x, 0.1, |point| surface(point));
    let gp = GaussianProcessRegressor::fit(&x[..12], &y[..12]).unwrap();
    let p = gp.predict(&x[12..]).unwrap();
    let covered =
        |&i: &usize| (y[12 + i] - p.mean()[i]).abs() < 1.96 * p.observation_variance()[i].sqrt();
    assert!((0..200).filter(covered).count() >= 160, "{}", gp.report());
}

#[test]
fn each_target_has_its_own_units() {
    let (x, first) = noisy_surface(50);
    let second = Random::new(5).observe(&x, 0.1, |point| surface(&[point[1], point[0]]));
    let queries = Random::new(6).points(10, 2);
    let predict = |a: f64, b: f64, shift: f64| {
        let y = Vec::from_iter(first.iter().zip(&second).map(|(p, q)| [a * p, b * q + shift]));
        let p = GaussianProcessRegressor::fit(&x, &y).unwrap().predict(&queries).unwrap();
        [0, 1].map(|target| p.target(target).unwrap())
    };
    let (plain, rescaled) = (predict(1.0, 1.0, 0.0), predict(1e-4, 1e7, 3e9));
    assert_rescaled(&rescaled[0], &plain[0], 1e-4, 0.0);
    assert_rescaled(&rescaled[1], &plain[1], 1e7, 3e9);
    assert_all_near("the mean", plain[0].mean().as_slice(), &map(&queries, |q| surface(q)), 0.3);
}
