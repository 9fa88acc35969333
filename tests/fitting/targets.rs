//! Each target of the default fit gets error bars of its own size.

use gaussian_process::nalgebra::DMatrix;
use gaussian_process::report::Finding;
use gaussian_process::{GaussianProcessRegressor, Mean};

use crate::common::{assert_all_relative, assert_near};
use crate::data::{Random, grid, long_sine, map, plain_kernel, short_sine};

/// The predicted deviation of an observation of each target, whose true deviations are `noise`.
fn deviations(mean: Mean, signals: [fn(f64) -> f64; 2], noise: [f64; 2]) -> [f64; 2] {
    let mut random = Random::new(0);
    let x = random.uniform(200, 10.0);
    let [first, second] = [0, 1].map(|j| random.observe(&x, noise[j], |&x| signals[j](x)));
    let y = Vec::from_iter(first.into_iter().zip(second).map(<[f64; 2]>::from));
    let gp = GaussianProcessRegressor::automatic().mean(mean).fit(&x, &y).unwrap();
    let prediction = gp.predict(&[5.0]).unwrap();
    [0, 1].map(|j| prediction.target(j).unwrap().observation_variance()[0].sqrt())
}

#[test]
fn targets_may_differ_in_noise() {
    for noise in [[0.02, 0.5], [0.5, 0.02]] {
        let found = deviations(Mean::Constant, [f64::sin, f64::cos], noise);
        assert_all_relative("the deviations", &found, &noise, 0.2);
    }
}

#[test]
fn a_slope_that_the_mean_explains_does_not_count() {
    let sloping = |x: f64| x.cos() + 100.0 * x;
    let [with, without] =
        [sloping, f64::cos].map(|first| deviations(Mean::Linear, [first, f64::sin], [0.1; 2]));
    assert_all_relative("the deviations", &with, &without, 1e-4);
}

#[test]
fn a_constant_target_does_not_shrink_the_others() {
    let [_, found] = deviations(Mean::Constant, [|_| 3.0, f64::cos], [0.0, 0.1]);
    assert_all_relative("the deviation", &[found], &[0.1], 0.15);
}

#[test]
fn each_target_gets_what_it_gets_alone() {
    let (mut random, x) = (Random::new(0), grid(40, 1.0 / 39.0));
    let alone = [2.0, 30.0].map(|rate| random.observe(&x, 0.01, |x| (rate * x + 1.0).sin()));
    let y = Vec::from_iter((0..40).map(|i| [alone[0][i], alone[1][i]]));
    let mut gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
    let mut alone = alone.map(|y| GaussianProcessRegressor::fit(&x, &y).unwrap());
    for updated in [false, true] {
        for (j, alone) in alone.iter().enumerate() {
            assert_eq!(gp.predict(&x).unwrap().target(j), alone.predict(&x), "{updated}");
            assert_eq!(gp.target(j).unwrap().leave_one_out(), alone.leave_one_out());
        }
        let total = alone[0].log_marginal_likelihood() + alone[1].log_marginal_likelihood();
        assert_near("the likelihood", gp.log_marginal_likelihood(), total, 1e-12);
        assert_near(
            "the likelihood",
            gp.log_marginal_likelihood_at(&gp.kernel().theta()).unwrap().0,
            total,
            1e-8,
        );
        gp.add_observations(&[0.5], &[[0.9, -0.3]]).unwrap();
        alone
            .iter_mut()
            .zip([0.9, -0.3])
            .for_each(|(gp, y)| gp.add_observations(&[0.5], &[y]).unwrap());
    }
    assert_eq!((gp.y().shape(), gp.report().other_targets.len()), ((42, 2), 1));
    assert!(gp.target(2).is_err());
}

#[test]
fn a_limit_on_evaluations_is_shared_among_the_targets() {
    let (x, y) = short_sine();
    let builder = GaussianProcessRegressor::automatic().max_evaluations(11);
    let gp = builder.fit(&x, &map(&y, |y| [*y, -y])).unwrap();
    assert_eq!([0, 1].map(|j| gp.target(j).unwrap().evaluations()), [5, 6]);
}

#[test]
fn thousands_of_targets_share_a_named_kernel_in_linear_memory() {
    let x = grid(50, 0.2);
    let y = DMatrix::from_fn(50, 15_000, |i, j| {
        (x[i] + j as f64).sin() + 0.1 * ((i * i + j) as f64).sin()
    });
    let builder = GaussianProcessRegressor::builder(plain_kernel()).memory_limit(32 << 20);
    let gp = builder.restarts(0).max_evaluations(5).fit(&x, &y).unwrap();
    let alone =
        GaussianProcessRegressor::builder(gp.kernel()).condition(&x, &y.column(14_000)).unwrap();
    let expected = alone.predict_mean(&[3.3]).unwrap()[0];
    assert_near("the mean", gp.predict_means(&[3.3]).unwrap()[14_000], expected, 1e-10);
    assert_near(
        "the mean",
        gp.target(14_000).unwrap().predict_mean(&[3.3]).unwrap()[0],
        expected,
        1e-10,
    );
}

#[test]
fn a_target_that_the_mean_explains_keeps_its_own_units() {
    let (x, y) = short_sine();
    let [small, large] = [1.0, 1e4].map(|unit| {
        let y = Vec::from_iter(x.iter().zip(&y).map(|(x, y)| [unit * y, 0.3 * x + 1.0]));
        let gp = GaussianProcessRegressor::automatic().mean(Mean::Linear).fit(&x, &y).unwrap();
        gp.predict(&[2.5]).unwrap().target(1).unwrap().observation_variance()[0]
    });
    assert_all_relative("the variance", &[large], &[small], 1e-4);
}

#[test]
fn unlike_targets_are_reported() {
    let (x, y) = long_sine();
    let is_reported = |unit: f64| {
        let y = Vec::from_iter(y.iter().zip(y.iter().rev()).map(|(a, b)| [*a, unit * b]));
        let gp = GaussianProcessRegressor::builder(plain_kernel()).fit(&x, &y).unwrap();
        gp.report().findings.contains(&Finding::UnlikeTargets)
    };
    assert_eq!([1.0, 1.2, 10.0].map(is_reported), [false, false, true]);
}

#[test]
fn error_bars_about_an_exact_line_follow_its_units() {
    let [small, large] = [1.0, 1e7].map(|unit| {
        let builder = GaussianProcessRegressor::automatic().mean(Mean::Linear);
        let gp = builder.fit(&[0.1, 0.7], &[0.3 * unit, 1.1 * unit]).unwrap();
        gp.predict_one(&[2.0]).unwrap().observation_variance().sqrt() / unit
    });
    assert!(small > 0.1, "two points cannot show that the line is exact, but gave {small}");
    assert_all_relative("the deviation", &[large], &[small], 1e-4);
}
