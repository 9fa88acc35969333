//! Series that are too long for the dense solver, against formulas and against the general layout.

use std::f64::consts::TAU;

use approx::assert_relative_eq;
use gaussian_process::kernel::{Constant, Cosine, Kernel, Matern, Oscillator, White, fixed};
use gaussian_process::{GaussianProcessRegressor, Mean, Route};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::agreement::Pair;
use crate::cases::Random;

struct Data {
    times: Vec<f64>,
    y: Vec<f64>,
}

/// A noisy sine at about ten irregular times in each unit.
fn sine(rows: usize) -> Data {
    let mut random = Random::seed_from_u64(7);
    let times = Vec::from_iter((0..rows).map(|i| 0.1 * (i as f64 + random.random_range(0.0..0.9))));
    let y = times.iter().map(|time| time.sin() + random.random_range(-0.5..0.5)).collect();
    Data { times, y }
}

#[test]
fn without_noise_an_exponential_kernel_has_the_likelihood_of_an_autoregression() {
    let (Data { times, y }, length) = (sine(200_000), 2.0);
    let kernel = Matern::new(0.5, length);
    let gp =
        GaussianProcessRegressor::builder(kernel).mean(Mean::Zero).condition(&times, &y).unwrap();
    assert_eq!((gp.route(), gp.jitter()), (Route::StateSpace { states: 1 }, 0.0));

    let likelihood = |length: f64| {
        let density = |i: usize| {
            let previous = i.saturating_sub(1);
            let share = if i == 0 { 0.0 } else { (-(times[i] - times[previous]) / length).exp() };
            let variance = 1.0 - share * share;
            -0.5 * ((y[i] - share * y[previous]).powi(2) / variance + (TAU * variance).ln())
        };
        (0..y.len()).map(density).sum::<f64>()
    };
    let (value, gradient) = gp.log_marginal_likelihood_at(&[length.ln()]).unwrap();
    assert_relative_eq!(value, likelihood(length), max_relative = 1e-12);
    let step: f64 = 1e-4;
    let slope = (likelihood(length * step.exp()) - likelihood(length / step.exp())) / (2.0 * step);
    assert_relative_eq!(gradient[0], slope, max_relative = 1e-7);
    assert_relative_eq!(gp.predict_one(&[times[777]]).unwrap().mean(), y[777], epsilon = 1e-12);
}

/// A cosine that never turns changes no kernel, but takes it from the code that runs stretches side
/// by side to the general code. The longest length scales are never forgotten within a stretch.
#[test]
fn stretches_side_by_side_agree_with_one_run_through_the_series() {
    let Data { mut times, mut y } = sine(9_001);
    let queries = Vec::from_iter((0..200).map(|i| f64::from(i * 83 % 200) * 4.6 - 5.0));
    for (length, is_shuffled) in [(0.3, false), (3.0, true), (30.0, false), (3000.0, false)] {
        for values in [&mut times, &mut y].into_iter().filter(|_| is_shuffled) {
            values.shuffle(&mut Random::seed_from_u64(1));
        }
        let materns = [0.5, 1.5, 2.5, 3.5].map(|nu| Matern::new(nu, length).boxed());
        let others = [
            (Matern::new(2.5, length) + Matern::new(0.5, 1.0)).boxed(),
            Oscillator::new(length, 2.0).boxed(),
            (Oscillator::new(6.0, 3.0) + Oscillator::new(length, 0.3)).boxed(),
        ];
        for shape in materns.into_iter().chain(others) {
            let kernels = [shape.clone(), (shape * Cosine::new(fixed(1e300))).boxed()];
            let models = kernels.map(|shape| {
                let kernel = Constant::new(2.0) * shape + White::new(0.1);
                GaussianProcessRegressor::builder(kernel)
                    .mean(Mean::Linear)
                    .condition(&times, &y)
                    .unwrap()
            });
            assert!(models.iter().all(|gp| matches!(gp.route(), Route::StateSpace { .. })));
            let mut pair = Pair { label: models[0].kernel().to_string(), models };
            pair.compare("the gradient", |gp| {
                gp.log_marginal_likelihood_at(&gp.kernel().theta()).unwrap().1
            });
            pair.compare("a query's gradient", |gp| {
                vec![gp.predict_gradient(&[400.0]).unwrap().mean()[0]]
            });
            pair.models.iter_mut().for_each(|gp| gp.add_observations(&[901.0], &[0.5]).unwrap());
            pair.compare("the likelihood", |gp| vec![gp.log_marginal_likelihood()]);
            pair.compare_predictions("a prediction", |gp| gp.predict(&queries).unwrap());
        }
    }
}

/// Each of these would take minutes if it were quadratic in the rows.
#[test]
fn a_long_series_is_validated_extended_and_reported() {
    let (Data { times, y }, known) = (sine(70_000), 66_000);
    let kernel = Constant::new(3.0) * Matern::new(2.5, 5.0) + White::new(1.0 / 12.0);
    let builder = || GaussianProcessRegressor::builder(kernel.clone());
    let mut gp = builder().condition(&times[..known], &y[..known]).unwrap();
    let mut forecasts = Vec::new();
    for row in known..times.len() {
        forecasts.push(gp.predict_one(&[times[row]]).unwrap().mean());
        gp.add_observations(&[times[row]], &[y[row]]).unwrap();
    }
    let whole = builder().condition(&times, &y).unwrap();
    assert_relative_eq!(
        gp.log_marginal_likelihood(),
        whole.log_marginal_likelihood(),
        max_relative = 1e-12
    );
    let rolling = whole.rolling_origin(known, 1).unwrap();
    assert_relative_eq!(rolling.mean().as_slice(), &forecasts[..], epsilon = 1e-9);
    for prediction in [whole.leave_one_out().unwrap(), whole.k_fold(5, 0).unwrap()] {
        assert_relative_eq!(prediction.score(&y).unwrap().rmse, 0.3, epsilon = 0.015);
    }
    assert!(whole.report().to_string().contains("state space of size 3"));
}

#[test]
fn results_are_the_same_bits_with_any_threads_and_in_any_company() {
    let Data { times, y } = sine(20_000);
    let queries = Vec::from_iter((0..5000).map(|i| f64::from(i * 1237 % 5000) * 0.4));
    let results = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let kernel = Constant::new(1.0) * Matern::new(1.5, 1.0) + White::new(1.0);
            let gp = GaussianProcessRegressor::builder(kernel).restarts(1).fit(&times, &y).unwrap();
            let all = gp.predict(&queries).unwrap();
            assert_eq!(
                gp.predict_one(&queries[9..10]).unwrap().latent_variance(),
                all.latent_variance()[9]
            );
            (gp.kernel().theta(), all.mean().clone(), all.latent_variance().clone())
        })
    });
    assert_eq!(results[0], results[1]);
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_series_predicts_the_same() {
    let Data { times, y } = sine(30_000);
    let kernel = Oscillator::new(6.0, 20.0) + White::new(0.1);
    let gp = GaussianProcessRegressor::builder(kernel).condition(&times, &y).unwrap();
    let loaded: GaussianProcessRegressor =
        postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
    assert_eq!(loaded.route(), Route::StateSpace { states: 2 });
    let [before, after] = [gp, loaded].map(|gp| gp.predict(&[17.3, 3001.0]).unwrap());
    assert_eq!((before.mean(), before.latent_variance()), (after.mean(), after.latent_variance()));
}

#[test]
fn draws_on_a_fine_grid_need_no_covariance_and_are_as_smooth_as_the_kernel() {
    let x = Vec::from_iter((0..2000).map(|i| 0.05 * f64::from(i)));
    let y = Vec::from_iter(x.iter().map(|x| x.sin()));
    let builder = GaussianProcessRegressor::builder(Matern::new(2.5, 1.0) + White::new(0.1));
    let gp = builder.memory_limit(1 << 26).condition(&x, &y).unwrap();
    let step = 0.002;
    let grid = Vec::from_iter((0..50_000).map(|i| step * f64::from(i)));
    let (draws, at) = (gp.draws(&grid, 10, 0).unwrap(), gp.predict(&grid).unwrap());
    let mean_square = |value: &dyn Fn(usize, usize) -> f64| {
        let values = (1..49_999).flat_map(|i| (0..10).map(move |j| value(i, j).powi(2)));
        values.sum::<f64>() / 499_980.0
    };
    let standardized =
        mean_square(&|i, j| (draws[(i, j)] - at.mean()[i]) / at.latent_variance()[i].sqrt());
    assert!((standardized - 1.0).abs() < 0.1, "{standardized}");
    let bend = |a: f64, b: f64, c: f64| (a - 2.0 * b + c) / (step * step);
    let error = |i: usize, j| draws[(i, j)] - at.mean()[i];
    let found = mean_square(&|i, j| bend(error(i - 1, j), error(i, j), error(i + 1, j)));
    let joint = gp.predict_joint(&grid[25_000..25_003]).unwrap();
    let along = |j: usize| {
        let covariances = joint.latent_covariance().column(j);
        bend(covariances[0], covariances[1], covariances[2])
    };
    assert_relative_eq!(found, bend(along(0), along(1), along(2)), max_relative = 0.03);
}
