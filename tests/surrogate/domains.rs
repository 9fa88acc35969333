//! Whole numbers, and constraints that are known or measured.

use std::f64::consts::{PI, SQRT_2, TAU};

use gaussian_process::surrogate::{Domain, Goal, space_filling, suggest, suggest_batch};
use gaussian_process::{Error, GaussianProcessClassifier, GaussianProcessRegressor, Transform};

use crate::common::assert_mentions;
use crate::data::{grid, map, plain_kernel, zero_mean};

/// The least feasible value in a loop. `run` gives the objective, and then values that must be at most 0.
fn least_feasible(
    domain: &Domain<'_>,
    [first, runs]: [usize; 2],
    seed: u64,
    run: impl Fn(&[f64]) -> Vec<f64>,
) -> f64 {
    let mut x = space_filling(domain, first, seed).unwrap();
    let fit = |j| GaussianProcessRegressor::fit(&x, &map(&x, |x| run(x)[j])).unwrap();
    let mut models = Vec::from_iter((0..run(&x[0]).len()).map(fit));
    for step in first..runs {
        let measured = models[1..].iter().fold(domain.clone(), |all, it| all.at_most(it, 0.0));
        let next = suggest(&models[0], measured, Goal::Minimize, step as u64).unwrap();
        assert!(!x.contains(&next), "{next:?} is tried twice");
        for (model, value) in models.iter_mut().zip(run(&next)) {
            model.add_observations(&[&next[..]], &[value]).unwrap();
            model.refit().unwrap();
        }
        x.push(next);
    }
    let feasible = x.iter().map(|x| run(x)).filter(|it| it[1..].iter().all(|value| *value <= 0.0));
    feasible.map(|values| values[0]).fold(f64::INFINITY, f64::min)
}

/// Gramacy et al. (2016). The least feasible value is 0.59979.
fn gramacy(x: &[f64]) -> Vec<f64> {
    let wave = 1.5 - x[0] - 2.0 * x[1] - 0.5 * (TAU * (x[0] * x[0] - 2.0 * x[1])).sin();
    vec![x[0] + x[1], wave, x[0] * x[0] + x[1] * x[1] - 1.5]
}

/// The thicknesses are in sixteenths of an inch. The least feasible cost is 6059.714.
fn pressure_vessel(x: &[f64]) -> Vec<f64> {
    let (shell, head, radius, length) = (x[0] / 16.0, x[1] / 16.0, x[2], x[3]);
    let cost = 0.6224 * shell * radius * length
        + 1.7781 * head * radius * radius
        + shell * shell * (3.1661 * length + 19.84 * radius);
    let volume = PI * radius * radius * (length + 4.0 / 3.0 * radius);
    vec![cost, 0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000.0 - volume]
}

fn vessels() -> Domain<'static> {
    Domain::new(&[(1.0, 99.0), (1.0, 99.0), (10.0, 200.0), (10.0, 200.0)]).integers(&[0, 1])
}

#[test]
fn the_optimum_of_gramacys_problem_is_found() {
    let found = least_feasible(&Domain::new(&[(0.0, 1.0); 2]), [6, 40], 0, gramacy);
    assert!((0.5997..0.601).contains(&found), "{found}");
}

#[test]
fn a_cheap_pressure_vessel_is_found() {
    let found = least_feasible(&vessels(), [10, 80], 0, pressure_vessel);
    assert!((6059.7..6120.0).contains(&found), "{found}");
}

#[test]
fn the_suggestion_is_the_best_of_a_fine_grid_when_weighed_by_feasibility() {
    let x = [0.5, 2.0, 2.8, 5.0, 8.5];
    let gp = zero_mean(plain_kernel()).condition(&x, &[1.0, -2.0, -1.0, 2.5, 0.5]).unwrap();
    let builder = zero_mean(plain_kernel()).transform(Transform::Log);
    let load = builder.condition(&x, &[9.0, 20.0, 7.0, 0.3, 0.1]).unwrap();
    let of_logarithm = zero_mean(plain_kernel()).condition(&x, &load.y().map(f64::ln)).unwrap();
    let below = |u: f64| 0.5 * libm::erfc(-u / SQRT_2);
    // Only the last two rows are feasible, and the last is better.
    let best = gp.predict_one(&[8.5]).unwrap().mean();
    let worth = |x: &f64| {
        let [at, load] = [&gp, &of_logarithm].map(|it| it.predict_one(&[*x]).unwrap());
        let u = (best - at.mean()) / at.latent_std();
        let improvement = at.latent_std() * (u * below(u) + (-0.5 * u * u).exp() / TAU.sqrt());
        improvement * below((0.8f64.ln() - load.mean()) / load.latent_std())
    };
    let domain = Domain::new(&[(0.0, 10.0)]).at_most(&load, 0.8);
    let found = suggest(&gp, domain, Goal::Minimize, 0).unwrap()[0];
    assert!(grid(10_001, 1e-3).iter().all(|x| worth(x) <= worth(&found) * 1.0001), "{found}");
}

#[test]
fn a_feasible_point_is_sought_when_none_is_known() {
    // The objective leads away from the feasible disc, which is a 800th of the square.
    let run = |x: &[f64]| vec![x[0] + x[1], (x[0] - 0.9).hypot(x[1] - 0.7).powi(2) - 4e-4];
    let domain = Domain::new(&[(0.0, 1.0); 2]);
    assert_eq!(least_feasible(&domain, [6, 6], 0, run), f64::INFINITY);
    assert!(least_feasible(&domain, [6, 20], 0, run) < 1.63);
}

#[test]
fn the_search_slides_along_a_known_constraint() {
    let is_inside = |x: &[f64]| x.iter().map(|x| x * x).sum::<f64>() <= 1.0;
    let domain = Domain::new(&[(-1.0, 1.0); 3]).satisfying(is_inside);
    let found = least_feasible(&domain, [8, 20], 0, |x| {
        assert!(is_inside(x), "{x:?}");
        vec![x[0] + 2.0 * x[1] - 2.0 * x[2]]
    });
    assert!(found < -2.995, "{found}");
}

#[test]
fn whole_numbers_are_searched_without_repeats() {
    let domain = Domain::new(&[(-0.5, 30.2), (0.0, 1000.0)]).integers(&[0, 1]);
    let found = least_feasible(&domain, [6, 30], 0, |x| {
        assert!(x.iter().all(|x| x.fract() == 0.0) && (0.0..=30.0).contains(&x[0]), "{x:?}");
        vec![(x[0] - 11.3).powi(2) + ((x[1] - 640.0) / 30.0).powi(2)]
    });
    assert!(found < 0.1, "{found}");
}

#[test]
fn a_batch_takes_each_point_that_is_left_once() {
    let domain = Domain::new(&[(0.0, 9.0)]).integers(&[0]).satisfying(|x| x[0] != 4.0);
    let builder = GaussianProcessRegressor::builder(gaussian_process::kernel::Rbf::new(1.0));
    let gp = builder.condition(&[0.0, 5.0, 9.0], &[1.0, 0.0, 2.0]).unwrap();
    let mut batch = suggest_batch(&gp, &domain, Goal::Minimize, 6, 0).unwrap().concat();
    batch.sort_by(f64::total_cmp);
    assert_eq!(batch, [1.0, 2.0, 3.0, 6.0, 7.0, 8.0]);
    assert_eq!(suggest_batch(&gp, &domain, Goal::Minimize, 7, 0), Err(Error::NoPointLeft));
}

#[test]
fn a_batch_keeps_to_what_a_classifier_or_a_lower_limit_allows() {
    let x = space_filling(&[(0.0, 1.0); 2], 40, 0).unwrap();
    let gp = GaussianProcessRegressor::fit(&x, &map(&x, |x| x[0] + 0.1 * x[1])).unwrap();
    let classifier = GaussianProcessClassifier::fit(&x, &map(&x, |x| x[0] < 0.5)).unwrap();
    let margin = GaussianProcessRegressor::fit(&x, &map(&x, |x| (3.0 - 4.0 * x[0]).exp())).unwrap();
    let square = Domain::new(&[(0.0, 1.0); 2]);
    for domain in [square.clone().succeeding(&classifier), square.at_least(&margin, 1f64.exp())] {
        let batch = suggest_batch(&gp, domain, Goal::Maximize, 2, 0).unwrap();
        assert!(batch.iter().all(|x| (0.4..0.65).contains(&x[0])), "{batch:?}");
        assert_ne!(batch[0], batch[1]);
    }
}

#[test]
fn a_design_respects_whole_numbers_and_known_constraints() {
    let triangle = Domain::new(&[(0.0, 4.0); 2]).satisfying(|x| x[0] + x[1] <= 4.0);
    let points = space_filling(&triangle, 15, 0).unwrap();
    assert_eq!(points.len(), 15);
    for (i, a) in points.iter().enumerate() {
        assert!(a[0] + a[1] <= 4.0);
        assert!(points[..i].iter().all(|b| (a[0] - b[0]).hypot(a[1] - b[1]) > 0.4), "{points:?}");
    }
    let lattice = triangle.integers(&[0, 1]);
    let mut points = space_filling(&lattice, 15, 0).unwrap();
    points.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let all = (0..5).flat_map(|a| (0..5 - a).map(move |b| vec![f64::from(a), f64::from(b)]));
    assert_eq!(points, Vec::from_iter(all));
    assert_mentions(space_filling(&lattice, 16, 0).unwrap_err(), &["16", "different points"]);
}

#[test]
fn a_bad_domain_is_named() {
    let gp = GaussianProcessRegressor::fit(&[0.0, 0.4, 1.0], &[0.5, 0.2, 0.9]).unwrap();
    let line = || Domain::new(&[(0.1, 0.9)]);
    let with = |domain| suggest(&gp, domain, Goal::Minimize, 0).unwrap_err();
    for (domain, words) in [
        (line().satisfying(|x| x[0] > 2.0), ["empty", "known constraints"]),
        (line().integers(&[0]), ["column 0", "whole numbers"]),
        (line().integers(&[3]), ["whole numbers", "3"]),
    ] {
        assert_mentions(space_filling(&domain, 2, 0).unwrap_err(), &words);
        assert_mentions(with(domain), &words);
    }
    let wide = GaussianProcessRegressor::fit(&[[0.0, 1.0], [1.0, 0.0]], &[0.5, 0.2]).unwrap();
    assert_mentions(with(line().at_most(&wide, 0.0)), &["columns", "constraint"]);
    assert_mentions(with(line().at_most(&gp, f64::NAN)), &["limit", "NaN"]);
    assert_mentions(with(line().at_least(&gp, f64::INFINITY)), &["limit", "inf"]);
    assert!(suggest(&gp, line().at_most(&gp, f64::INFINITY), Goal::Minimize, 0).is_ok());
}
