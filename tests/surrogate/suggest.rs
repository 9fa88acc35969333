//! Where to try next.

use std::f64::consts::{SQRT_2, TAU};

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::surrogate::{Goal, space_filling, suggest, suggest_batch};

use crate::common::assert_mentions;
use crate::data::{Random, grid, map, plain_kernel, zero_mean};

pub fn search(
    mut gp: GaussianProcessRegressor,
    bounds: &[(f64, f64)],
    goal: Goal,
    steps: u64,
    mut f: impl FnMut(&[f64]) -> f64,
) -> GaussianProcessRegressor {
    for seed in 0..steps {
        let next = suggest(&gp, bounds, goal, seed).unwrap();
        gp.add_observations(&[&next[..]], &[f(&next)]).unwrap();
        gp.refit().unwrap();
    }
    gp
}

#[test]
fn the_suggestion_is_the_best_of_a_fine_grid() {
    let x = [0.5, 2.0, 2.8, 5.0, 8.5];
    let gp = zero_mean(plain_kernel()).condition(&x, &[1.0, -2.0, -1.0, 2.5, 0.5]).unwrap();
    let (points, means) = (grid(10_001, 1e-3), gp.predict_mean(&x).unwrap());
    for (goal, sign) in [(Goal::Minimize, -1.0), (Goal::Maximize, 1.0), (Goal::Explore, 0.0)] {
        let worth = |x: &f64| {
            let at = gp.predict_one(&[*x]).unwrap();
            let u = (sign * at.mean() - (&means * sign).max()) / at.latent_std();
            at.latent_std()
                * (0.5 * u * libm::erfc(-u / SQRT_2) + (-0.5 * u * u).exp() / TAU.sqrt())
        };
        let found = suggest(&gp, &[(0.0, 10.0)], goal, 0).unwrap()[0];
        assert!(
            points.iter().all(|x| worth(x) <= worth(&found) * (1.0 + 1e-4)),
            "{goal:?}: {found}"
        );
    }
}

#[test]
fn levels_are_searched_and_held_columns_stay() {
    let f = |x: &[f64]| (x[0] - 0.1 * x[1]).powi(2) + [0.5, 0.3, 0.0, 0.4][x[1] as usize] + x[2];
    let mut x = space_filling(&[(0.0, 1.0), (0.0, 4.0), (0.0, 1.0)], 12, 0).unwrap();
    x.iter_mut().for_each(|point| point[1] = point[1].floor());
    let gp = GaussianProcessRegressor::automatic().categorical(&[1]).fit(&x, &map(&x, |x| f(x)));
    let gp = search(gp.unwrap(), &[(0.0, 1.0), (0.0, 3.0), (0.5, 0.5)], Goal::Minimize, 12, |x| {
        assert!(x[1].fract() == 0.0 && x[2] == 0.5, "{x:?}");
        f(x)
    });
    assert!(gp.y().rows(12, 12).min() < 0.501, "{}", gp.y());
}

#[test]
fn a_point_without_noise_is_never_tried_twice() {
    // The optimum is on a bound, where every search ends.
    let x = [0.1, 0.4, 0.6, 0.9];
    let gp = search(
        GaussianProcessRegressor::fit(&x, &x).unwrap(),
        &[(0.0, 1.0)],
        Goal::Minimize,
        15,
        |x| x[0],
    );
    let mut tried = gp.x().as_slice().to_vec();
    tried.sort_by(f64::total_cmp);
    assert!(tried[0] == 0.0 && tried.windows(2).all(|pair| pair[0] < pair[1]), "{tried:?}");
}

#[test]
fn a_narrow_optimum_that_was_hit_once_is_followed_up() {
    let f = |x: f64| (6.0 * x).sin() - 6.0 * (-((x - 0.305) / 0.008).powi(2)).exp();
    let (x, mut random) = (grid(31, 1.0 / 30.0), Random::new(0));
    let gp = GaussianProcessRegressor::fit(&x, &random.observe(&x, 0.02, |&x| f(x))).unwrap();
    let gp =
        search(gp, &[(0.0, 1.0)], Goal::Minimize, 12, |x| random.observe(x, 0.02, |&x| f(x))[0]);
    assert!(gp.y().min() < f(0.305) + 0.2, "{}", gp.x());
}

#[test]
fn a_batch_spreads_out() {
    let gp = zero_mean(plain_kernel())
        .known_noise(&[0.0; 2])
        .condition(&[0.0, 10.0], &[0.0, 0.1])
        .unwrap();
    let mut batch = suggest_batch(&gp, &[(0.0, 10.0)], Goal::Explore, 3, 0).unwrap().concat();
    batch.sort_by(f64::total_cmp);
    assert!(batch.len() == 3 && batch.windows(2).all(|pair| pair[1] - pair[0] > 1.5), "{batch:?}");
}

#[test]
fn a_design_has_a_point_in_each_stretch_and_none_close() {
    let points = space_filling(&[(0.0, 20.0), (-20.0, 0.0), (3.0, 3.0)], 20, 4).unwrap();
    for (j, first) in [(0, 0), (1, -20)] {
        let mut stretches = map(&points, |point| point[j].floor() as i32);
        stretches.sort_unstable();
        assert_eq!(stretches, Vec::from_iter(first..first + 20));
    }
    for (i, a) in points.iter().enumerate() {
        assert!(a[2] == 3.0 && points[..i].iter().all(|b| (a[0] - b[0]).hypot(a[1] - b[1]) > 2.5));
    }
}

#[test]
fn bad_bounds_are_named() {
    let builder = GaussianProcessRegressor::automatic().column_names(&["heat", "grid"]).outputs(1);
    let gp = builder.fit(&[[0.0, 0.0], [1.0, 0.0], [0.5, 1.0]], &[0.0, 1.0, 2.0]).unwrap();
    let with = |bounds: &[(f64, f64)]| suggest(&gp, bounds, Goal::Minimize, 0).unwrap_err();
    assert_mentions(with(&[(0.0, 1.0)]), &["bounds"]);
    assert_mentions(with(&[(1.0, 0.0), (0.0, 0.0)]), &["heat"]);
    assert_mentions(with(&[(0.0, f64::INFINITY), (0.0, 0.0)]), &["heat"]);
    assert_mentions(with(&[(0.0, 1.0), (0.0, 1.0)]), &["grid", "one output"]);
    assert_mentions(with(&[(0.0, 1.0), (2.0, 2.0)]), &["output", "2"]);
}

#[test]
fn a_batch_whose_prediction_overflows_is_an_error() {
    use gaussian_process::kernel::Rbf;
    let builder =
        GaussianProcessRegressor::builder(Rbf::new(1.0)).mean(gaussian_process::Mean::Linear);
    let gp =
        builder.known_noise(&[0.1; 3]).condition(&[0.0, 1.0, 2.0], &[0.0, 1e10, 2e10]).unwrap();
    let batch = suggest_batch(&gp, &[(1e300, 2e300)], Goal::Maximize, 2, 0);
    assert!(matches!(batch, Err(gaussian_process::Error::NotComputable { .. })), "{batch:?}");
}
