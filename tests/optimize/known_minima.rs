//! Published minima, the optimality conditions, and SciPy's evaluation counts.

use std::f64::consts::FRAC_PI_3;

use gaussian_process::optimize::{Lbfgsb, StopReason};
use nalgebra::{DMatrix, DVector};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::problems::{FREE, Problem, assert_converged_to, checked, noise};

#[test]
fn hock_schittkowski_problems_reach_their_published_minima() {
    let published: [(&str, &[f64], f64); 9] = [
        ("hs1", &[1.0, 1.0], 0.0),
        ("hs2", &[1.224_370_749, 1.5], 0.050_426_187_9),
        ("hs3", &[0.0, 0.0], 0.0),
        ("hs4", &[1.0, 0.0], 8.0 / 3.0),
        ("hs5", &[0.5 - FRAC_PI_3, -0.5 - FRAC_PI_3], -0.75_f64.sqrt() - FRAC_PI_3),
        ("hs25", &[50.0, 25.0, 1.5], 0.0),
        ("hs38", &[1.0; 4], 0.0),
        ("hs45", &[1.0, 2.0, 3.0, 4.0, 5.0], 1.0),
        ("hs110", &[9.350_266; 10], -45.778_469_71),
    ];
    for (name, x, value) in published {
        for memory in [3, 10, usize::MAX] {
            let minimum = Problem::named(name).solve(Lbfgsb::new().memory(memory));
            assert_converged_to(&minimum, x, 1e-6);
            assert!((minimum.value() - value).abs() < 1e-8, "{name}: {minimum:?}");
        }
    }
}

#[test]
fn the_authors_driver_problem_takes_about_their_28_evaluations() {
    let problem = Problem::named("driver");
    let early = problem.solve(Lbfgsb::new().memory(5).max_evaluations(35));
    assert!(early.value() <= 1.08e-9, "{early:?}");
    let minimum = problem.solve(Lbfgsb::new().memory(5));
    // The valley is flat to working precision, so f reaches 0 only relative to its start.
    let start_value = problem.evaluate(&problem.start, &mut []);
    assert!(minimum.converged() && minimum.value() < f64::EPSILON * start_value, "{minimum:?}");
}

#[test]
fn needs_about_as_few_evaluations_as_scipy() {
    let reference: serde_json::Value =
        serde_json::from_str(include_str!("../reference/optimize.json")).unwrap();
    let tolerance = reference["gradient_tolerance"].as_f64().unwrap();
    let runs = reference["runs"].as_array().unwrap();
    let mut mean_ratio = 0.0;
    for run in runs {
        let name = run["problem"].as_str().unwrap();
        let [memory, evaluations, value] =
            ["memory", "evaluations", "value"].map(|key| run[key].as_f64().unwrap());
        let optimizer = Lbfgsb::new().memory(memory as usize).gradient_tolerance(tolerance);
        let minimum = Problem::named(name).solve(optimizer);
        println!("{name}, memory {memory}: {} against {evaluations}", minimum.evaluations());
        assert!(minimum.converged() && minimum.value() <= value + 1e-9, "{name}: {minimum:?}");
        mean_ratio += minimum.evaluations() as f64 / evaluations / runs.len() as f64;
    }
    println!("mean ratio {mean_ratio:.3}");
    assert!(mean_ratio <= 1.25);
}

/// Steep, coupled walls make a projected step nearly orthogonal to the gradient now and then.
#[test]
fn projection_does_not_stall_short_of_the_minimum() {
    const N: usize = 12;
    let weights = DVector::from_fn(N, |i, _| 0.1 * 1e3_f64.powf(i as f64 / (N - 1) as f64));
    for seed in 0..300 {
        let random = |i: usize, j: usize| noise(&[i as f64, j as f64], seed);
        let rotation = DMatrix::from_fn(N, N, random).qr().q();
        let start: Vec<_> = (0..N).map(|i| 2.0 * random(i, N)).collect();
        let bounds: Vec<_> =
            (0..N).map(|i| (if random(N, i) > 0.7 { 0.3 } else { -5.0 }, 5.0)).collect();
        let optimizer = Lbfgsb::new().memory(20).gradient_tolerance(1e-2);
        let minimum = checked(optimizer, &bounds, &start, |x, gradient| {
            let u = &rotation * DVector::from_column_slice(x);
            let slopes = u.map(f64::exp_m1).component_mul(&weights);
            gradient.copy_from_slice(rotation.tr_mul(&slopes).as_slice());
            slopes.sum() - weights.dot(&u)
        });
        assert_eq!(minimum.stop_reason(), StopReason::GradientTolerance, "seed {seed}");
    }
}

fn any_bounds() -> impl Strategy<Value = (f64, f64)> {
    prop_oneof![
        4 => (-2.0..1.0, 0.0..3.0).prop_map(|(lower, width)| (lower, lower + width)),
        1 => (-1.0..1.0).prop_map(|lower| (lower, f64::INFINITY)),
        1 => (-1.0..1.0).prop_map(|upper| (f64::NEG_INFINITY, upper)),
        1 => (-1.0..1.0).prop_map(|fixed| (fixed, fixed)),
        1 => Just(FREE),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn quadratics_in_a_box_end_at_a_kkt_point(
        bounds in vec(any_bounds(), 1..=12),
        entries in vec(-1.0..1.0, 144),
        linear in vec(-3.0..3.0, 12),
        start in vec(-3.0..3.0, 12),
        memory in 1..30_usize,
    ) {
        let n = bounds.len();
        let root = DMatrix::from_column_slice(n, n, &entries[..n * n]);
        let hessian = root.tr_mul(&root) + DMatrix::identity(n, n) * 0.05;
        let linear = DVector::from_column_slice(&linear[..n]);
        let minimum = checked(Lbfgsb::new().memory(memory), &bounds, &start[..n], |x, gradient| {
            let x = DVector::from_column_slice(x);
            let product = &hessian * &x;
            gradient.copy_from_slice((&product + &linear).as_slice());
            x.dot(&(product * 0.5 + &linear))
        });

        prop_assert!(minimum.converged(), "{minimum:?}");
        let entries = minimum.x().iter().zip(minimum.gradient()).zip(&bounds);
        for ((&x, &slope), &(lower, upper)) in entries {
            prop_assert!(x == lower || slope < 1e-5, "{minimum:?}");
            prop_assert!(x == upper || slope > -1e-5, "{minimum:?}");
        }
    }
}
