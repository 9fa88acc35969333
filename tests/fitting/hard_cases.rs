//! Small inputs on which a fit with a given kernel tends to go wrong.

use gaussian_process::Error;
use gaussian_process::kernel::{Constant, Rbf, White, bounded, fixed};
use gaussian_process::optimize::StopReason;
use gaussian_process::report::Finding;

use crate::common::{assert_all_near, assert_near, values};
use crate::data::{grid, map, plain_kernel, short_sine, zero_mean};

#[test]
fn the_units_of_y_do_not_matter() {
    let (x, y) = short_sine();
    for scale in [1e-30, 1e-6, 1.0, 1e6, 1e30] {
        let gp = zero_mean(plain_kernel()).fit(&x, &map(&y, |y| y * scale)).unwrap();
        assert_near("the length scale", values(gp.kernel())[1], 2.16, 0.005);
        let likelihood = gp.log_marginal_likelihood() + 30.0 * scale.ln();
        assert_near("the likelihood", likelihood, 14.871946, 1e-6);
    }
}

#[test]
fn timestamps_need_no_rescaling() {
    let x = map(&grid(30, 3600.0), |seconds| 1.7e9 + seconds);
    let gp = zero_mean(plain_kernel()).fit(&x, &short_sine().1).unwrap();
    assert_near("the length scale", values(gp.kernel())[1], 2.33e4, 50.0);
    assert_near("the likelihood", gp.log_marginal_likelihood(), 14.871946, 1e-6);
}

#[test]
fn held_values_come_back_bit_for_bit_and_are_not_stuck() {
    let (x, y) = short_sine();
    for (variance, value) in [(fixed(2.0), 2.0), (fixed(3.0), 3.0), (bounded(3.0, 3.0, 3.0), 3.0)] {
        let kernel = Constant::new(variance) * Rbf::new(1.0) + White::new(1.0);
        let report = zero_mean(kernel).fit(&x, &y).unwrap().report();
        let held = &report.hyperparameters[0];
        assert_eq!((held.value, held.fixed), (value, true));
        assert_eq!((held.at_bound, held.standard_error), (None, None));
        assert_eq!(report.findings, []);
    }
}

#[test]
fn a_trial_that_fails_to_factorise_does_not_end_the_search() {
    let x = grid(25, 1.0 / 24.0);
    let builder = zero_mean(Constant::new(1.0) * Rbf::new(0.05)).restarts(0);
    let gp = builder.fit(&x, &map(&x, |x| x * x)).unwrap();
    assert!(gp.log_marginal_likelihood() > 52.45, "{:#}", gp.trajectory());
}

#[test]
fn an_objective_that_is_rounding_noise_gives_a_good_model_and_says_so() {
    let x = grid(10, 1.0 / 9.0);
    let gp = zero_mean(Constant::new(1.0) * Rbf::new(0.3)).fit(&x, &map(&x, |x| x * x)).unwrap();
    let midpoints = map(&x[..9], |x| x + 1.0 / 18.0);
    let mean = gp.predict_mean(&midpoints).unwrap();
    assert_all_near("the mean", mean.as_slice(), &map(&midpoints, |x| x * x), 1e-4);
    let report = gp.report();
    let explains = |f: &Finding| matches!(f, Finding::RoundingError | Finding::NotConverged { .. });
    assert!(report.findings.iter().any(explains), "{report}");
    assert_ne!(report.search.unwrap().stop_reason, StopReason::ValueTolerance);
    assert!(report.hyperparameters.iter().all(|p| p.standard_error.is_none()), "{report}");
}

#[test]
fn rows_that_contradict_a_model_without_noise_are_named() {
    let result = zero_mean(Rbf::new(1.0)).fit(&[0.0, 1.0, 1.0, 2.0], &[0.0, 1.0, 3.0, 0.0]);
    assert_eq!(result.unwrap_err(), Error::Contradiction { first: 1, second: 2 });
}
