//! No noise, and hyperparameters and times at the ends of the floating-point range.

use approx::assert_relative_eq;
use gaussian_process::kernel::{Constant, Cosine, Kernel, Matern, Oscillator, Periodic, White};
use gaussian_process::{Error, GaussianProcessRegressor, Mean, Route, Solver};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::cases::Random;

#[test]
fn without_noise_the_jitter_is_that_of_the_dense_solver() {
    let mut times = Vec::from_iter((0..300).map(|i| f64::from(i) + 0.3 * f64::from(i).sin()));
    let mut with_jitter = 0;
    for has_copy in [false, true] {
        times[100] = if has_copy { times[7] } else { times[100] };
        let y = Vec::from_iter(times.iter().map(|time| (0.01 * time).sin()));
        for (nu, length) in [(0.5, 1e4), (1.5, 30.0), (2.5, 5.0), (2.5, 1e4), (3.5, 1e3)] {
            let [found, expected] = [Solver::Auto, Solver::Dense].map(|solver| {
                let builder = GaussianProcessRegressor::builder(Matern::new(nu, length));
                builder.solver(solver).condition(&times, &y).unwrap()
            });
            assert!(matches!(found.route(), Route::StateSpace { .. }), "{nu}, {length}");
            assert_eq!(found.jitter(), expected.jitter());
            with_jitter += usize::from(found.jitter() > 0.0);
            // With jitter the condition number is above 10¹², which leaves the dense solver few digits.
            let share = if found.jitter() > 0.0 { 1e-3 } else { 1e-8 };
            assert_relative_eq!(
                found.log_marginal_likelihood(),
                expected.log_marginal_likelihood(),
                max_relative = share
            );
            let [found, expected] =
                [found, expected].map(|gp| gp.predict_mean(&[0.5, 77.7, 299.5]).unwrap());
            assert_relative_eq!(found, expected, epsilon = 1e-2 * share);
        }
    }
    assert_eq!(with_jitter, 7);
}

#[test]
fn a_series_without_noise_gets_jitter_where_the_dense_solver_does_not_fit() {
    let times = Vec::from_iter((0..50_000).map(|i| 1e-3 * f64::from(i)));
    let y = Vec::from_iter(times.iter().map(|time| time.sin()));
    let gp =
        GaussianProcessRegressor::builder(Matern::new(2.5, 5.0)).condition(&times, &y).unwrap();
    assert!(gp.route() == Route::StateSpace { states: 3 } && gp.jitter() > 0.0);
    assert_relative_eq!(gp.predict_one(&[7.0005]).unwrap().mean(), 7.0005f64.sin(), epsilon = 1e-8);
}

#[test]
fn extreme_scales_give_what_the_dense_solver_gives() {
    const SCALES: [f64; 9] = [1e-300, 1e-150, 1e-20, 1e-3, 1.0, 1e3, 1e20, 1e150, 1e300];
    let mut filtered = 0;
    for seed in 0..400 {
        let random = &mut Random::seed_from_u64(seed);
        let [step, length, other, variance] = [(); 4].map(|()| *SCALES.choose(random).unwrap());
        // Phases more than about 10⁶ cycles apart differ between any two ways to round them.
        let period = (step * other.max(1e-3)).min(f64::MAX);
        let shape = match random.random_range(0..7) {
            4 => Oscillator::new(period, length).boxed(),
            5 => (Matern::new(1.5, length) * Cosine::new(period)).boxed(),
            6 => (Matern::new(0.5, length) * Periodic::new(1e3, period)).boxed(),
            order => Matern::new(f64::from(order) + 0.5, length).boxed(),
        };
        let kernel = Constant::new(variance) * shape + White::new(0.1 * variance);
        let times = Vec::from_iter((0..130).map(|_| step * random.random_range(-65.0..65.0)));
        let y = Vec::from_iter((0..130).map(|_| variance.sqrt() * random.random_range(-1.0..1.0)));
        let queries = [times[3], 0.1 * step, 70.0 * step];
        let [found, expected] = [Solver::Auto, Solver::Dense].map(|solver| {
            let builder = GaussianProcessRegressor::builder(kernel.clone()).mean(Mean::Zero);
            let gp = builder.solver(solver).condition(&times, &y)?;
            filtered += usize::from(matches!(gp.route(), Route::StateSpace { .. }));
            let (likelihood, mut results) = gp.log_marginal_likelihood_at(&kernel.theta())?;
            let prediction = gp.predict(&queries)?;
            results.push(likelihood);
            results.extend(prediction.mean().iter().map(|mean| mean / variance.sqrt()));
            results.extend(prediction.latent_variance().iter().map(|v| v / variance));
            results.push(gp.leave_one_out()?.latent_variance()[0] / variance);
            // Only a kernel with a decay is defined this far away, but any must answer or refuse.
            assert!(
                gp.predict(&[f64::MIN, f64::MAX]).map_or(true, |far| far.mean().sum().is_finite())
            );
            Ok::<_, Error>(results)
        });
        let Ok(expected) = expected else { continue };
        let found = found.unwrap_or_else(|error| panic!("{error}: {kernel}, step {step:e}"));
        let scale = |expected: &f64| 1e-6 * expected.abs().max(1.0);
        let agrees = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= scale(b));
        assert!(agrees, "{kernel}, step {step:e}: {found:?} for {expected:?}");
    }
    assert!(filtered > 300, "{filtered}");
}

#[test]
fn the_memory_limit_holds() {
    let times = Vec::from_iter((0..20_000).map(f64::from));
    let builder = || GaussianProcessRegressor::builder(Matern::new(1.5, 2.0) + White::new(0.1));
    let refusal = builder().memory_limit(100_000).condition(&times, &times);
    assert!(matches!(refusal, Err(Error::ModelTooLarge { .. })));
    // With little room few blocks are kept, which must not change any result.
    let [tight, ample] = [2 << 20, 1 << 30].map(|limit| {
        let gp = builder().memory_limit(limit).condition(&times, &times).unwrap();
        gp.predict(&[19_990.5, 5.5, 7000.1]).unwrap()
    });
    assert_eq!(tight, ample);
}

#[test]
fn draws_stay_within_the_posterior_under_a_vast_prior_and_at_tiny_steps() {
    let x = Vec::from_iter((0..3000).map(|i| 0.01 * f64::from(i)));
    let y = Vec::from_iter(x.iter().map(|x| (0.1 * x).sin()));
    for (constant, nu, step) in
        [(1e9, 1.5, 0.01), (1.0, 3.5, 1e-4), (1.0, 3.5, 1e-7), (1.0, 0.5, 1e-7)]
    {
        let kernel = Constant::new(constant) + Matern::new(nu, 50.0) + White::new(0.01);
        let builder = GaussianProcessRegressor::builder(kernel).mean(gaussian_process::Mean::Zero);
        let gp = builder.condition(&x, &y).unwrap();
        let grid = Vec::from_iter((0..2000).map(|i| 5.0 + step * f64::from(i)));
        let (draws, at) = (gp.draws(&grid, 400, 0).unwrap(), gp.predict(&grid).unwrap());
        for i in [0, 1000, 1999] {
            let ratio = draws.row(i).variance() / at.latent_variance()[i];
            assert!((0.75..1.3).contains(&ratio), "{ratio} at {i} for {constant}, {nu}, {step}");
        }
    }
}
