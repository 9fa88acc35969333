//! The default fit chooses its own route, and a named kernel stays exact.

use std::ops::ControlFlow;
use std::time::Duration;

use gaussian_process::optimize::StopReason;
use gaussian_process::report::Finding;
use gaussian_process::{Error, GaussianProcessRegressor, Route, Solver};

use crate::{builder, matern, observe, rmse, surface, uniform};

/// Too little for a dense model of more than about a thousand rows.
const MEMORY: u64 = 1 << 23;

#[test]
fn a_few_thousand_rows_are_conditioned_on_exactly() {
    let (data, test) = (observe(uniform(2500, 2, 0)), observe(uniform(1000, 2, 1)));
    let gp = GaussianProcessRegressor::fit(&data.x, &data.y).unwrap();
    assert_eq!(gp.route(), Route::Dense);
    assert!(rmse(&gp.predict_mean(&test.x).unwrap(), &surface(&test.x)) < 0.03);
}

#[test]
fn more_rows_take_neighbours_and_say_so() {
    let (mut data, test) = (observe(uniform(14_000, 2, 0)), observe(uniform(3000, 2, 1)));
    // Without a rough part, an exact model of low rank would do.
    let rough = |x: &[f64]| 0.2 * (150.0 * x[0]).sin() * (130.0 * x[1]).sin();
    let [added, truth] =
        [&data.x, &test.x].map(|x| x.column(0).zip_map(&x.column(1), |a, b| rough(&[a, b])));
    data.y += added;
    data.y[9001] += 3.0;
    let gp = GaussianProcessRegressor::fit(&data.x, &data.y).unwrap();
    assert_eq!(gp.route(), Route::Neighbors { neighbors: 30 });
    assert_eq!(gp.outliers(), [9001]);
    let scores = gp.predict(&test.x).unwrap().score(&(test.y + truth)).unwrap();
    // The noise alone gives 0.1, and missing the rough part 0.14.
    assert!(scores.rmse < 0.13, "{}", scores.rmse);
    assert!((scores.coverage(0.95).unwrap() - 0.95).abs() < 0.015);
    let report = gp.report();
    assert!(
        report.findings.iter().any(|it| matches!(it, Finding::Neighbors { change: Some(_), .. }))
    );
    assert!(report.to_string().contains("approximate"));
}

#[test]
fn the_report_tells_what_twice_the_neighbours_gain() {
    let data = observe(uniform(2000, 2, 0));
    let with =
        |count| builder(&*matern(), Solver::Neighbors(count)).condition(&data.x, &data.y).unwrap();
    let gain = with(6).log_marginal_likelihood() - with(3).log_marginal_likelihood();
    let is_right = |it: &Finding| matches!(it, Finding::Neighbors { neighbors: 3, change: Some(change), .. } if (change - gain).abs() < 1e-6);
    assert!(gain > 10.0 && with(3).report().findings.iter().any(is_right));
}

#[test]
fn little_memory_means_fewer_neighbours_and_not_failure() {
    let data = observe(uniform(3000, 3, 0));
    let fit = GaussianProcessRegressor::automatic().memory_limit(MEMORY / 8).fit(&data.x, &data.y);
    let mut gp = fit.unwrap();
    gp.add_observations(&[[0.5, 0.5, 0.5]], &[0.0]).unwrap();
    assert!(matches!(gp.route(), Route::Neighbors { neighbors: 5..30 }), "{}", gp.route());
    // A drawn function takes the same route, and stays near the prediction.
    let (point, function) = ([0.3, 0.6, 0.5], gp.draw_function(0).unwrap());
    let at = gp.predict_one(&point).unwrap();
    assert!((function.value(&point).unwrap() - at.mean()).abs() < 5.0 * at.latent_std());
    #[cfg(feature = "serde")]
    {
        let (saved, queries) = (postcard::to_allocvec(&gp).unwrap(), uniform(20, 3, 1));
        let loader = gaussian_process::save::Loader::new().memory_limit(1 << 32);
        let loaded = loader.load(&postcard::from_bytes(&saved).unwrap()).unwrap();
        assert_eq!(loaded.predict(&queries).unwrap(), gp.predict(&queries).unwrap());
    }
}

#[test]
fn a_named_kernel_is_exact_or_an_error_that_names_the_way_out() {
    let data = observe(uniform(2500, 2, 0));
    let error =
        builder(&*matern(), Solver::Auto).memory_limit(MEMORY).fit(&data.x, &data.y).unwrap_err();
    assert!(matches!(error, Error::ModelTooLarge { .. }));
    assert!(error.to_string().contains("Solver::Neighbors"));
}

#[test]
fn a_callback_or_a_time_limit_ends_the_fit_in_its_first_phase() {
    let (data, mut steps) = (observe(uniform(6000, 3, 0)), 0);
    let automatic = || GaussianProcessRegressor::automatic().memory_limit(MEMORY);
    let stop = |_: &_| {
        steps += 1;
        ControlFlow::Break(())
    };
    let stopped = automatic().on_step(stop).fit(&data.x, &data.y).unwrap();
    let limited = automatic().time_limit(Duration::ZERO).fit(&data.x, &data.y).unwrap();
    assert_eq!((steps, limited.evaluations()), (1, 0));
    assert!(stopped.evaluations() < 30, "{}", stopped.evaluations());
    let reasons = [stopped, limited].map(|gp| gp.report().search.unwrap().stop_reason);
    assert_eq!(reasons, [StopReason::Callback, StopReason::TimeLimit]);
}
