//! Objectives that are infinite, noisy, wrong or badly scaled.

use gaussian_process::optimize::{Lbfgsb, StopReason};

use crate::problems::{FREE, Problem, assert_converged_to, checked, noise, rosenbrock, scalar};

#[test]
fn lands_exactly_on_a_bound() {
    assert_converged_to(&scalar((0.1, 0.9), 0.9, |x| 5.0 * x, |_| 5.0), &[0.1], 0.0);
    assert_converged_to(&scalar((0.1, 0.9), 0.3, |x| -5.0 * x, |_| -5.0), &[0.9], 0.0);
    assert_converged_to(&scalar((0.1, 1e12), -7.0, |x| -x, |_| -1.0), &[1e12], 0.0);
}

#[test]
fn equal_bounds_fix_a_variable() {
    let minimum = checked(Lbfgsb::new(), &[FREE, (4.0, 4.0)], &[0.0, 0.0], |x, gradient| {
        gradient[1] = 2.0 * (x[1] - x[0]);
        gradient[0] = 2.0 * (x[0] - 1.0) - gradient[1];
        (x[0] - 1.0).powi(2) + (x[1] - x[0]).powi(2)
    });
    assert_converged_to(&minimum, &[2.5, 4.0], 1e-12);
    assert!((minimum.value() - 4.5).abs() < 1e-14);
}

#[test]
fn backs_off_from_an_infeasible_region() {
    let value = |x: f64| 10.0 * x - x.ln();
    let slope = |x: f64| 10.0 - x.recip();
    for bad in [f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
        let bad_value = scalar(FREE, 0.5, |x| if x > 0.0 { value(x) } else { bad }, slope);
        let bad_slope =
            scalar(FREE, 0.5, |x| value(x).max(0.0), |x| if x > 0.0 { slope(x) } else { bad });
        for minimum in [bad_value, bad_slope] {
            assert_converged_to(&minimum, &[0.1], 1e-8);
            assert!((minimum.value() - 3.302_585_093).abs() < 1e-9);
        }
    }
}

#[test]
fn a_wall_of_infinities_is_not_a_minimum() {
    for start in [0.0, 0.3, 1.0, -50.0] {
        let walled = |x: f64| if x <= 1.0 { (x - 3.0).powi(2) } else { f64::INFINITY };
        let minimum = scalar(FREE, start, walled, |x| 2.0 * (x - 3.0));
        assert_eq!(minimum.stop_reason(), StopReason::NotFinite);
        assert!(minimum.x()[0] > 1.0 - 1e-9 && minimum.evaluations() < 120, "{minimum:?}");
    }
}

#[test]
fn a_function_with_no_lower_bound_does_not_converge() {
    for minimum in [
        scalar(FREE, 0.0, |x| x, |_| 1.0),
        scalar(FREE, 0.0, |x| 1e-300 * x, |_| 1e-300),
        scalar(FREE, 1.0, |x| -x * x, |x| -2.0 * x),
        scalar(FREE, 1.0, |x| -x.exp(), |x| -x.exp()),
        scalar(FREE, 1.0, |x| -x.sqrt(), |x| -0.5 / x.sqrt()),
    ] {
        assert_eq!(minimum.stop_reason(), StopReason::NotFinite, "{minimum:?}");
    }
}

#[test]
fn defaults_ignore_the_scale_and_offset_of_f() {
    let solve = |scale: f64, offset: f64| {
        checked(Lbfgsb::new(), &[FREE; 2], &[-1.0, 2.0], |x, gradient| {
            let value = rosenbrock(x, gradient);
            gradient.iter_mut().for_each(|entry| *entry *= scale);
            scale * (value + offset)
        })
    };
    for scale in [1e-280, 1e-8, 1.0, 1e8, 1e300] {
        assert_converged_to(&solve(scale, 0.0), &[1.0, 1.0], 1e-7);
    }
    assert_converged_to(&solve(1e-300, 0.0), &[1.0, 1.0], 1e-7);
    // At 1e9, f moves in steps of 1e-7, so its values place x only to about 1e-3.
    for (scale, offset) in [(1.0, 1e9), (1.0, -1e9), (1e-8, 1e9)] {
        assert_converged_to(&solve(scale, offset), &[1.0, 1.0], 1e-3);
    }
}

#[test]
fn copes_with_any_scale_of_x() {
    for unit in [1e-300, 1e-100, 1e-10, 1e10, 1e100, 1e300] {
        let minimum = checked(Lbfgsb::new(), &[FREE; 2], &[-unit, 2.0 * unit], |x, gradient| {
            let value = rosenbrock(&[x[0] / unit, x[1] / unit], gradient);
            gradient.iter_mut().for_each(|entry| *entry /= unit);
            value
        });
        assert_converged_to(&minimum, &[unit, unit], 1e-6 * unit);
    }
}

#[test]
fn a_steep_start_does_not_end_the_run_early() {
    assert_converged_to(&scalar(FREE, 200.0, f64::cosh, f64::sinh), &[0.0], 1e-7);
    let minimum = checked(Lbfgsb::new(), &[FREE; 2], &[1e4, -1e4], rosenbrock);
    assert_converged_to(&minimum, &[1.0, 1.0], 1e-6);
}

#[test]
fn one_stiff_variable_does_not_hide_the_others() {
    for stiffness in [1e6, 1e12, 1e20] {
        for offset in [0.0, 1e6] {
            let minimum = checked(Lbfgsb::new(), &[FREE; 2], &[0.7, 0.0], |x, gradient| {
                gradient.copy_from_slice(&[2.0 * stiffness * x[0], 2.0 * (x[1] - 5.0)]);
                stiffness * x[0] * x[0] + (x[1] - 5.0).powi(2) + offset
            });
            assert_converged_to(&minimum, &[0.0, 5.0], 1e-4);
        }
    }
}

#[test]
fn degenerate_minima_end_in_good_time() {
    for minimum in [
        scalar(FREE, 0.7, |x| x.powi(4), |x| 4.0 * x.powi(3)),
        scalar(FREE, 0.7, |x| 1.0 - x.cos(), f64::sin),
    ] {
        assert_converged_to(&minimum, &[0.0], 1e-6);
        assert!(minimum.evaluations() < 100, "{minimum:?}");
    }
}

#[test]
fn a_wrong_gradient_is_named() {
    for offset in [0.0, 1e9] {
        let minimum = scalar(FREE, 0.0, |x| (x - 3.0).powi(2) + offset, |x| -2.0 * (x - 3.0));
        assert_eq!(minimum.stop_reason(), StopReason::GradientMismatch);
        assert!(!minimum.converged() && minimum.evaluations() <= 6, "{minimum:?}");
        assert!(minimum.stop_reason().to_string().contains("gradient is wrong"));
    }
}

#[test]
fn noise_ends_the_run_near_the_minimum_in_a_few_evaluations() {
    for name in ["hs1", "hs5", "exponentials"] {
        let problem = Problem::named(name);
        let exact = problem.solve(Lbfgsb::new().memory(40));
        for (seed, level) in (0..30).zip([1e-10, 1e-8, 1e-6].into_iter().cycle()) {
            let mut last_step = 0;
            let optimizer = Lbfgsb::new().memory(40).gradient_tolerance(0.0).on_step(|step| {
                last_step = step.evaluations();
                std::ops::ControlFlow::Continue(())
            });
            let minimum = checked(optimizer, &problem.bounds, &problem.start, |x, gradient| {
                problem.evaluate(x, gradient) + level * noise(x, seed)
            });
            assert!(minimum.converged(), "{name} {seed}: {minimum:?}");
            assert!(minimum.value() < exact.value() + 20.0 * level, "{name} {seed}: {minimum:?}");
            assert!(minimum.evaluations() - last_step <= 6, "{name} {seed}: {minimum:?}");
        }
    }
}

#[test]
fn a_start_at_the_minimum_converges() {
    for name in ["hs1", "hs2", "hs5", "hs38", "hs110", "exponentials", "obstacle"] {
        let mut problem = Problem::named(name);
        problem.start = problem.solve(Lbfgsb::new()).x().to_vec();
        assert_converged_to(&problem.solve(Lbfgsb::new()), &problem.start, 1e-6);
    }
}
