//! Starts, limits, bounds and the trajectory.

use std::ops::ControlFlow;
use std::time::Duration;

use gaussian_process::kernel::{Constant, Kernel, Radial, Rbf, White, bounded, fixed};
use gaussian_process::optimize::StopReason;
use gaussian_process::{Builder, GaussianProcessRegressor, Step};

use crate::common::{assert_all_relative, assert_mentions, assert_near, values};
use crate::data::{long_sine, map, plain_kernel, short_sine, zero_mean};
use crate::user::{Cauchy, Pairwise};

fn fit(builder: Builder<'_>) -> GaussianProcessRegressor {
    let (x, y) = short_sine();
    builder.fit(&x, &y).unwrap()
}

fn evaluations(gp: &GaussianProcessRegressor) -> impl Iterator<Item = &Step> {
    gp.runs().iter().flat_map(|run| run.trajectory().evaluations())
}

fn stop_reason(gp: &GaussianProcessRegressor) -> StopReason {
    gp.report().search.unwrap().stop_reason
}

#[track_caller]
fn assert_is_the_best_so_far(gp: &GaussianProcessRegressor) {
    let accepted = evaluations(gp).filter(|step| step.accepted());
    let best = accepted.map(Step::log_marginal_likelihood).fold(f64::NEG_INFINITY, f64::max);
    assert!(gp.log_marginal_likelihood() >= best - 1e-9, "{:#}", gp.trajectory());
    let again = zero_mean(gp.kernel()).condition(gp.x(), gp.y()).unwrap();
    assert_near(
        "the likelihood",
        gp.log_marginal_likelihood(),
        again.log_marginal_likelihood(),
        1e-9,
    );
}

#[test]
fn restarts_are_runs_besides_that_from_the_given_values() {
    assert_eq!(fit(zero_mean(plain_kernel())).runs().len(), 5);
    for restarts in [0, 1, 7] {
        let gp = fit(zero_mean(plain_kernel()).restarts(restarts));
        let firsts = map(gp.runs(), |run| run.trajectory().evaluations()[0].clone());
        assert_eq!(map(&firsts, Step::start), Vec::from_iter(0..=restarts));
        assert_eq!(firsts[0].values(), [1.0; 3]);
        assert_is_the_best_so_far(&gp);
    }
    let (x, y) = short_sine();
    let error = zero_mean(plain_kernel()).restarts(usize::MAX).fit(&x, &y).unwrap_err();
    assert_mentions(error, &["restarts", "10,000"]);
}

#[test]
fn restarts_escape_a_start_that_sees_only_noise() {
    let kernel = Constant::new(1.0) * Rbf::new(0.01) + White::new(1.0);
    assert!(fit(zero_mean(kernel.clone()).restarts(0)).log_marginal_likelihood() < 0.0);
    let gp = fit(zero_mean(kernel));
    assert_near("the likelihood", gp.log_marginal_likelihood(), 14.871946, 1e-6);
}

#[test]
fn the_seed_alone_decides_the_search() {
    let (x, y) = long_sine();
    let runs = |builder: Builder<'_>| builder.fit(&x, &y).unwrap().runs().to_vec();
    let seeded = |seed| zero_mean(plain_kernel()).seed(seed);
    let first = runs(seeded(1));
    assert_eq!(runs(seeded(1)), first);
    assert_ne!(runs(seeded(2)), first);
    // A callback makes the starts run in sequence.
    assert_eq!(runs(seeded(1).on_step(|_| ControlFlow::Continue(()))), first);
}

#[test]
fn an_evaluation_limit_is_hard_and_keeps_the_best_model() {
    let mut before = f64::NEG_INFINITY;
    for limit in 0..70 {
        let gp = fit(zero_mean(plain_kernel()).max_evaluations(limit));
        assert_eq!((gp.evaluations(), stop_reason(&gp)), (limit, StopReason::EvaluationLimit));
        assert_is_the_best_so_far(&gp);
        assert!(gp.log_marginal_likelihood() >= before - 1e-9, "worse with {limit} evaluations");
        before = gp.log_marginal_likelihood();
        let automatic = fit(GaussianProcessRegressor::automatic().max_evaluations(limit));
        assert_eq!(automatic.evaluations(), limit);
    }
}

#[test]
fn no_time_leaves_the_given_values_and_ample_time_changes_nothing() {
    let none = fit(zero_mean(plain_kernel()).time_limit(Duration::ZERO));
    assert_eq!((values(none.kernel()), stop_reason(&none)), (vec![1.0; 3], StopReason::TimeLimit));
    let ample = fit(zero_mean(plain_kernel()).time_limit(Duration::MAX));
    assert_eq!(ample.runs(), fit(zero_mean(plain_kernel())).runs());
}

#[test]
fn a_callback_sees_each_accepted_step() {
    let mut seen = Vec::new();
    let gp = fit(zero_mean(plain_kernel()).on_step(|step| {
        seen.push(step.clone());
        ControlFlow::Continue(())
    }));
    assert_eq!(seen, Vec::from_iter(evaluations(&gp).filter(|step| step.accepted()).cloned()));
}

#[test]
fn a_callback_stops_the_search_with_the_best_model() {
    for last in [(0, 0), (0, 3), (2, 0), (2, 1)] {
        let mut seen = None;
        let gp = fit(zero_mean(plain_kernel()).on_step(|step| {
            seen = Some((step.start(), step.iteration()));
            if seen == Some(last) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }));
        assert_eq!((seen, stop_reason(&gp)), (Some(last), StopReason::Callback));
        assert_is_the_best_so_far(&gp);
    }
}

#[test]
fn the_trajectory_climbs_from_the_start_to_the_model() {
    let (x, y) = long_sine();
    let gp = zero_mean(Rbf::new(1.0) + White::new(1.0)).restarts(0).fit(&x, &y).unwrap();
    let steps = Vec::from_iter(gp.trajectory().steps());
    assert_eq!(map(&steps, |step| step.iteration()), Vec::from_iter(0..steps.len()));
    assert!(steps.is_sorted_by_key(|step| step.log_marginal_likelihood()));
    assert_eq!(steps[steps.len() - 1].values(), values(gp.kernel()));
    assert_eq!(gp.trajectory().evaluations().len(), gp.evaluations());
    for step in &steps {
        let theta = map(step.values(), |value| value.ln());
        let (likelihood, gradient) = gp.log_marginal_likelihood_at(&theta).unwrap();
        assert_near("the likelihood", step.log_marginal_likelihood(), likelihood, 1e-8);
        let norm = gradient[0].abs().max(gradient[1].abs());
        assert_near("the gradient's norm", step.gradient_norm(), norm, 1e-7);
    }

    let table = gp.trajectory().to_string();
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    assert_eq!(rows[0], ["step", "Rbf.length_scale", "White.variance", "LML", "gradient"]);
    assert_eq!(rows[1], ["0", "1", "1", "-104.103331", "4.54e1"]);
    assert_eq!(rows.len(), 1 + steps.len());
    assert_eq!(format!("{:#}", gp.trajectory()).lines().count(), 1 + gp.evaluations());
}

#[test]
fn no_evaluation_leaves_the_bounds() {
    // The optimum lies outside each box, and exp(ln x) > x at 3 and at 1e5.
    for (start, lower, upper, end) in
        [(0.5, 0.1, 0.7, 0.7), (1.0, 3.0, 1e5, 3.0), (1e9, 3.0, 1e5, 3.0)]
    {
        let kernel = Constant::new(1.0) * Rbf::new(bounded(start, lower, upper)) + White::new(1.0);
        let gp = fit(zero_mean(kernel));
        assert!(evaluations(&gp).all(|step| (lower..=upper).contains(&step.values()[1])));
        assert_eq!(values(gp.kernel())[1], end);
    }
}

#[test]
fn bounds_may_be_open_and_conditioning_ignores_them() {
    let open = || bounded(1.0, 0.0, f64::INFINITY);
    let gp = fit(zero_mean(Constant::new(open()) * Rbf::new(open()) + White::new(open())));
    assert_near("the likelihood", gp.log_marginal_likelihood(), 14.871946, 1e-6);
    let held = zero_mean(Rbf::new(bounded(0.1, 2.0, 3.0))).condition(gp.x(), gp.y()).unwrap();
    assert_eq!(values(held.kernel()), [0.1]);
}

#[test]
fn a_kernel_with_nothing_free_is_only_conditioned() {
    let kernel = Rbf::new(fixed(1.0)) + White::new(fixed(0.25));
    let gp = zero_mean(kernel).fit(&[2.0], &[3.0]).unwrap();
    assert_near("the likelihood", gp.log_marginal_likelihood(), -4.63051030886, 1e-11);
    assert!(stop_reason(&gp).converged());
}

#[test]
fn a_users_kernel_gets_its_bounds_and_starts_from_the_data() {
    let (x, y) = short_sine();
    let (far_x, far_y) = (map(&x, |x| 1e8 * x), map(&y, |y| 1e-7 * y));
    let radial = Radial::isotropic(Cauchy::new(fixed(1.0)), 1.0);
    let cases: [(Box<dyn Kernel>, &[f64]); 2] = [
        (Pairwise::new(1.0, 1.0, 1.0).into(), &[1e-14, 1e8, 1e-14]),
        ((Constant::new(1.0) * radial + White::new(1.0)).into(), &[1e-14, 1e8, 1.0, 1e-14]),
    ];
    for (kernel, units) in cases {
        let plain = values(fit(zero_mean(kernel.clone())).kernel());
        let expected = Vec::from_iter(plain.iter().zip(units).map(|(value, unit)| value * unit));
        let gp = zero_mean(kernel).fit(&far_x, &far_y).unwrap();
        assert_all_relative("the values", &values(gp.kernel()), &expected, 1e-3);
    }
}
