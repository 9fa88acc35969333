//! Settings, budgets and invalid input.

use std::time::Duration;

use gaussian_process::Error;
use gaussian_process::optimize::{Lbfgsb, StopReason};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::problems::{FREE, checked, rosenbrock};

const START: [f64; 2] = [-1.0, 2.0];

fn rejection(mut optimizer: Lbfgsb, start: &[f64]) -> Error {
    optimizer.minimize(start, |_, _| panic!("evaluated despite invalid input")).unwrap_err()
}

#[test]
fn invalid_settings_are_named() {
    let mut cases = vec![
        ("memory", Lbfgsb::new().memory(0)),
        ("max_evaluations", Lbfgsb::new().max_evaluations(0)),
        ("max_first_step", Lbfgsb::new().max_first_step(0.0)),
    ];
    for bad in [f64::NAN, -1.0, f64::INFINITY] {
        cases.push(("max_first_step", Lbfgsb::new().max_first_step(bad)));
        cases.push(("gradient_tolerance", Lbfgsb::new().gradient_tolerance(bad)));
        cases.push(("value_tolerance", Lbfgsb::new().value_tolerance(bad)));
    }
    for (setting, optimizer) in cases {
        let error = rejection(optimizer, &START);
        assert!(matches!(&error, Error::InvalidValue { name, .. } if name == setting), "{error}");
    }
}

#[test]
fn invalid_bounds_and_starts_are_errors() {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    for bad in [(2.0, 1.0), (nan, 1.0), (0.0, nan), (infinity, infinity), (-infinity, -infinity)] {
        let error = rejection(Lbfgsb::new().bounds(&[FREE, bad]), &START);
        assert!(matches!(error, Error::InvalidBounds { name, .. } if name == "variable 1"));
    }
    let error = rejection(Lbfgsb::new().bounds(&[FREE]), &START);
    assert!(matches!(error, Error::SizeMismatch { expected: 2, found: 1, .. }));
    for bad in [nan, infinity] {
        let error = rejection(Lbfgsb::new(), &[0.0, bad]);
        assert!(matches!(error, Error::NotFinite { array: "start", row: 1, .. }));
    }
}

#[test]
fn a_start_that_is_not_finite_is_an_error_after_one_evaluation() {
    let error = |value: f64, slope: f64| {
        let mut evaluations = 0;
        let result = Lbfgsb::new().minimize(&START, |_, gradient| {
            evaluations += 1;
            gradient.copy_from_slice(&[0.0, slope]);
            value
        });
        assert_eq!(evaluations, 1);
        result.unwrap_err()
    };
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert!(matches!(error(bad, 0.0), Error::ObjectiveNotFinite { .. }));
        assert!(matches!(error(0.0, bad), Error::GradientNotFinite { index: 1, .. }));
    }
}

#[test]
fn a_gradient_left_unwritten_is_an_error() {
    let result = Lbfgsb::new().minimize(&START, |x, _| x[0]);
    assert!(matches!(result, Err(Error::GradientNotFinite { index: 0, .. })));
}

#[test]
fn no_variables_is_already_a_minimum() {
    let minimum = checked(Lbfgsb::new(), &[], &[], |_, _| 7.0);
    assert!(minimum.converged());
    assert_eq!(minimum.evaluations(), 1);
}

#[test]
fn budgets_are_hard() {
    let solve = |optimizer| checked(optimizer, &[FREE; 2], &START, rosenbrock);
    for limit in 1..25 {
        let minimum = solve(Lbfgsb::new().max_evaluations(limit));
        assert_eq!(minimum.stop_reason(), StopReason::EvaluationLimit);
        assert_eq!(minimum.evaluations(), limit);
        let minimum = solve(Lbfgsb::new().max_iterations(limit - 1));
        assert_eq!(minimum.stop_reason(), StopReason::IterationLimit);
        assert_eq!(minimum.iterations(), limit - 1);
    }
    assert_eq!(solve(Lbfgsb::new().max_iterations(0)).evaluations(), 1);
    let no_time = solve(Lbfgsb::new().time_limit(Duration::ZERO));
    assert_eq!((no_time.stop_reason(), no_time.evaluations()), (StopReason::TimeLimit, 1));
    assert!(solve(Lbfgsb::new().time_limit(Duration::MAX)).converged());
}

#[test]
fn tolerances_are_absolute_and_save_evaluations() {
    let solve = |optimizer| checked(optimizer, &[FREE; 2], &START, rosenbrock);
    let full = solve(Lbfgsb::new()).evaluations();

    let minimum = solve(Lbfgsb::new().gradient_tolerance(1e-2));
    assert_eq!(minimum.stop_reason(), StopReason::GradientTolerance);
    assert!(minimum.gradient().iter().all(|entry| entry.abs() <= 1e-2));
    assert!(minimum.evaluations() < full);

    let minimum = solve(Lbfgsb::new().value_tolerance(1e-5));
    assert_eq!(minimum.stop_reason(), StopReason::ValueTolerance);
    assert!(minimum.value() < 1e-5 && minimum.evaluations() < full);
}

#[test]
fn the_first_step_is_no_longer_than_asked() {
    for length in [1e-6, 0.01, 1.0] {
        let optimizer = Lbfgsb::new().max_first_step(length).max_iterations(1);
        let minimum = checked(optimizer, &[(-1e3, 1e3); 2], &[0.0; 2], |x, gradient| {
            assert!(x[0].hypot(x[1]) <= length * (1.0 + 1e-15));
            gradient.copy_from_slice(&[3e5, -4e5]);
            3e5 * x[0] - 4e5 * x[1]
        });
        approx::assert_relative_eq!(minimum.x()[1], 0.8 * length, max_relative = 1e-15);
    }
}

fn extreme() -> impl Strategy<Value = f64> {
    let magnitudes = vec![0.0, 5e-324, 1e-300, 1e-20, 0.3, 1.0, 7.0, 1e20, 1e300, f64::MAX];
    (select(magnitudes), select(vec![-1.0, 1.0])).prop_map(|(magnitude, sign)| magnitude * sign)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Values and gradients that have nothing to do with x, or with each other.
    #[test]
    fn nonsense_cannot_break_the_guarantees(
        answers in vec([extreme(), extreme(), extreme()], 1..40),
        start in [extreme(), extreme()],
        ends in [extreme(), extreme()],
        first_step in extreme(),
    ) {
        let bounds = [FREE, (ends[0].min(ends[1]), ends[0].max(ends[1]))];
        let first_step = first_step.abs().max(5e-324);
        let optimizer = Lbfgsb::new().max_evaluations(200).max_first_step(first_step);
        let minimum = checked(optimizer, &bounds, &start, |x, gradient| {
            let key = (x[0].to_bits() ^ x[1].to_bits().rotate_left(17)) % answers.len() as u64;
            let [value, slopes @ ..] = answers[key as usize];
            gradient.copy_from_slice(&slopes);
            value
        });
        prop_assert!(minimum.evaluations() <= 200);
    }
}
