//! The default fit on data that are skewed, have outliers or varying noise, or have a trend and a season.

use std::f64::consts::TAU;

use gaussian_process::report::Finding;
use gaussian_process::{GaussianProcessRegressor, Mean, Refinement, Transform};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, grid, map, plain_kernel, rmse, series, surface};

fn fit(x: &[f64], y: &[f64]) -> GaussianProcessRegressor {
    GaussianProcessRegressor::fit(x, y).unwrap()
}

pub fn noisy_sine() -> (Vec<f64>, Vec<f64>) {
    series(40, 0.25, |x, e| x.sin() + 0.05 * e)
}

pub fn skewed() -> (Vec<f64>, Vec<f64>) {
    series(60, 0.25, |x, e| (3.0 * x.sin() + 0.3 * e).exp())
}

pub fn uneven_noise() -> (Vec<f64>, Vec<f64>) {
    series(150, 0.05, |x, e| (2.0 * x).sin() + 0.02 * (0.4 * x).exp() * e)
}

#[test]
fn outliers_and_codes_are_discounted_and_named() {
    for (rows, value) in
        [(&[16][..], 10.0), (&[16], 3.0), (&[0], -2.0), (&[5, 30], 1e30), (&[20, 21, 22], -9999.0)]
    {
        let (x, mut y) = noisy_sine();
        rows.iter().for_each(|&row| y[row] = value);
        let gp = fit(&x, &y);
        assert_eq!((gp.outliers(), gp.y().as_slice()), (rows.to_vec(), &y[..]), "{}", gp.report());
        assert!(
            rmse(&gp.predict_mean(&x).unwrap(), &map(&x, |x| x.sin())) < 0.04,
            "{}",
            gp.report()
        );
        assert_mentions(&gp.report().chosen[0], &["outliers", &rows[0].to_string()]);
        let held_out = gp.leave_one_out().unwrap();
        assert_near("the held-out mean", held_out.mean()[rows[0]], x[rows[0]].sin(), 0.15);
        assert!(held_out.observation_std()[rows[rows.len() - 1] + 1] < 0.2);
    }
}

#[test]
fn a_feature_that_several_rows_agree_on_is_no_outlier() {
    for height in [3.0, -3.0, 30.0] {
        let (x, y) = series(200, 0.05, |x, e| {
            x.sin() + height * (-(x - 5.0).powi(2) / 0.02).exp() + 0.05 * e
        });
        let gp = fit(&x, &y);
        assert!(gp.outliers().is_empty(), "{}", gp.report());
        assert_near(
            &gp.report().to_string(),
            gp.predict_one(&[5.0]).unwrap().mean(),
            5f64.sin() + height,
            0.11 * height.abs(),
        );
    }
}

#[test]
fn noise_that_grows_with_the_signal_is_followed() {
    let (x, y) = series(100, 0.1, |x, e| (1.0 + x * x) * (1.0 + 0.2 * e));
    let deviations = fit(&x, &y).predict(&[1.0, 9.5]).unwrap().observation_std();
    for (found, expected) in deviations.iter().zip([0.4, 18.3]) {
        assert_near("the log deviation", found.ln(), f64::ln(expected), 1.5f64.ln());
    }
}

#[test]
fn noise_that_varies_with_x_is_followed_and_stays_level_beyond_the_data() {
    let (x, y) = uneven_noise();
    let p = fit(&x, &y).predict(&[1.0, 7.0, 7.5, 20.0]).unwrap();
    let noise = (p.observation_variance() - p.latent_variance()).map(f64::sqrt);
    for (found, x) in noise.iter().zip([1.0, 7.0]) {
        assert_near("the log deviation", found.ln(), 0.02f64.ln() + 0.4 * x, 1.5f64.ln());
    }
    assert_near("the deviation far away", noise[3], noise[2], 1e-9);
}

#[test]
fn positive_values_get_positive_limits_and_a_later_negative_one_is_taken() {
    let (x, y) = skewed();
    let mut gp = fit(&x, &y);
    assert!(gp.predict(&x).unwrap().observation_interval(0.95).unwrap().lower.min() > 0.0);
    assert_near("the median", gp.predict_one(&[4.7]).unwrap().median(), 0.05, 0.012);
    let far = gp.predict(&[-15.0, 30.0]).unwrap();
    assert!(
        far.mean().max() < 100.0 && far.observation_std().max() < 300.0,
        "{} {} {}",
        far.mean(),
        far.observation_std(),
        gp.report()
    );
    gp.add_observations(&[15.25], &[-1.0]).unwrap();
    assert!(gp.predict(&x).unwrap().score(&y).is_ok());
}

#[test]
fn a_forecast_keeps_two_seasons() {
    let truth = |x: f64| (TAU * x / 7.0).sin().exp() + (TAU * x / 50.0).sin();
    let (x, y) = series(350, 1.0, |x, e| truth(x) + 0.1 * e);
    let gp = fit(&x[..250], &y[..250]);
    // Without the slow cycle the error would be 0.7.
    let error = rmse(&gp.predict_mean(&x[250..]).unwrap(), &map(&x[250..], |&x| truth(x)));
    assert!(error < 0.15, "{error}\n{}", gp.report());
    assert_mentions(gp.report().chosen.concat(), &["seasons with periods of"]);
}

#[test]
fn a_season_is_found_beside_another_input() {
    let truth = |&[load, time]: &[f64; 2]| (TAU * time / 12.0).sin() + load;
    let mut random = Random::new(0);
    let x = Vec::from_iter(
        random.uniform(200, 1.0).into_iter().zip(0..).map(|(load, i)| [load, f64::from(i)]),
    );
    let y = random.observe(&x, 0.1, truth);
    let gp = GaussianProcessRegressor::fit(&x[..150], &y[..150]).unwrap();
    let error = rmse(&gp.predict_mean(&x[150..]).unwrap(), &map(&x[150..], truth));
    assert!(error < 0.1, "{error}\n{}", gp.report());
}

#[test]
fn a_forecast_keeps_trend_and_season() {
    let truth = |x: f64| 10.0 + x / 2.0 + 3.0 * (TAU * x / 12.0).sin();
    let (x, y) = series(120, 1.0, |x, e| truth(x) + 0.5 * e);
    let gp = fit(&x[..80], &y[..80]);
    let forecast = gp.predict(&x[80..]).unwrap();
    assert!(rmse(forecast.mean(), &map(&x[80..], |&x| truth(x))) < 1.0, "{}", gp.report());
    assert!(forecast.score(&y[80..]).unwrap().coverage(0.95).unwrap() > 0.9);
    assert_mentions(gp.report().chosen.concat(), &["season", "trend"]);
    let plain =
        GaussianProcessRegressor::automatic().structure(false).fit(&x[..80], &y[..80]).unwrap();
    assert_eq!((plain.mean(), plain.kernel().theta().len()), (Mean::Constant, 3));
}

#[test]
fn noise_in_many_columns_is_not_interpolated() {
    let primes = [2.0f64, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0, 23.0, 29.0, 31.0, 37.0];
    let (rows, y) = series(450, 1.0, |_, e| e);
    let x = map(&rows, |i| primes.map(|p| (i * i * p.sqrt()).fract()));
    let gp = GaussianProcessRegressor::fit(&x[..150], &y[..150]).unwrap();
    let scores = gp.predict(&x[150..]).unwrap().score(&y[150..]).unwrap();
    assert!(scores.r_squared.unwrap() > -0.05, "{}", gp.report());
    assert_near(&gp.report().to_string(), gp.hyperparameter("White.variance").unwrap(), 1.0, 0.25);
}

#[test]
fn clean_data_get_no_needless_refinement() {
    let is_refined = |&seed: &u64| {
        let mut random = Random::new(seed);
        let x = random.points(60, 2);
        let gp =
            GaussianProcessRegressor::fit(&x, &random.observe(&x, 0.1, |point| surface(point)))
                .unwrap();
        let chosen = gp.report().chosen.concat();
        ["skew", "discounted", "varies", "season"].iter().any(|word| chosen.contains(word))
    };
    assert!((0..20).filter(is_refined).count() <= 1);
}

#[test]
fn tied_values_are_predicted_as_well_as_without_refinements() {
    let kinds: [fn(f64) -> f64; 3] =
        [|v| (v + 1.0).exp().floor(), |v| f64::from(v > 1.0), |v| (v - 0.9).max(0.0) * 50.0];
    for (kind, observe) in kinds.iter().enumerate() {
        let (mut ours, mut plain) = (0.0, 0.0);
        for seed in 0..4 {
            let mut random = Random::new(seed);
            let x = random.points(600, 2);
            let y = map(&random.observe(&x, 0.5, |point| surface(point)), |&v| observe(v));
            let error = |gp: GaussianProcessRegressor| {
                rmse(&gp.predict_mean(&x[100..]).unwrap(), &y[100..])
            };
            ours += error(GaussianProcessRegressor::fit(&x[..100], &y[..100]).unwrap());
            let builder = GaussianProcessRegressor::automatic()
                .transform(Transform::Identity)
                .robust(false)
                .varying_noise(false);
            plain += error(builder.structure(false).fit(&x[..100], &y[..100]).unwrap());
        }
        assert!(ours < 1.03 * plain, "kind {kind}: {ours} against {plain}");
    }
}

#[test]
fn a_narrow_optimum_that_was_hit_once_is_kept_where_there_is_no_noise() {
    let (x, mut y) = series(40, 0.25, |x, _| x.sin());
    y[16] = -5.0;
    assert!(fit(&x, &y).outliers().is_empty());
    y[16] = -9999.0;
    assert_eq!(fit(&x, &y).outliers(), [16]);
}

#[test]
fn intervals_from_six_rows_are_honest() {
    let coverage = |seed| {
        let mut random = Random::new(seed);
        let x = random.points(106, 2);
        let y = random.observe(&x, 0.1, |point| surface(point));
        let gp = GaussianProcessRegressor::fit(&x[..6], &y[..6]).unwrap();
        gp.predict(&x[6..]).unwrap().score(&y[6..]).unwrap().coverage(0.95).unwrap()
    };
    assert_near("the coverage", (0..30).map(coverage).sum::<f64>() / 30.0, 0.95, 0.045);
}

#[test]
fn steps_name_their_refinement() {
    let ((x, y), mut seen) = (skewed(), Vec::new());
    let builder = GaussianProcessRegressor::automatic().structure(false).on_step(|step| {
        seen.push(step.clone());
        std::ops::ControlFlow::Continue(())
    });
    let gp = builder.fit(&x, &y).unwrap();
    assert_eq!(
        (seen[0].refinement(), gp.trajectory().refinement()),
        (None, Some(Refinement::Transform))
    );
    let last = gp.trajectory().steps().last().unwrap();
    assert!(seen.contains(last) && last.to_string().starts_with("a transform"));
    assert_near(
        "the likelihood",
        last.log_marginal_likelihood(),
        gp.log_marginal_likelihood(),
        1e-6,
    );
}

#[test]
fn a_named_kernel_is_refined_only_when_asked_and_each_finding_names_its_cure() {
    let named = || GaussianProcessRegressor::builder(plain_kernel());
    let (x, mut with_outlier) = noisy_sine();
    with_outlier[16] = 3.0;
    let sloping = series(200, 0.1, |x, e| 0.3 * x + (9.0 * x).sin() + 0.1 * e);
    let cases = [
        ((x, with_outlier), Finding::Outliers { rows: vec![16] }, named().robust(true)),
        (skewed(), Finding::Skew, named().transform(Transform::Fitted)),
        (uneven_noise(), Finding::VaryingNoise, named().varying_noise(true)),
        (sloping, Finding::Trend, named().mean(Mean::Linear)),
    ];
    for ((x, y), finding, cure) in cases {
        let (plain, cured) = (named().fit(&x, &y).unwrap(), cure.fit(&x, &y).unwrap());
        assert!(
            plain.report().chosen.is_empty() && plain.report().findings.contains(&finding),
            "{finding:?}: {}",
            plain.report()
        );
        assert!(!cured.report().findings.contains(&finding));
        assert!(cured.log_marginal_likelihood() > plain.log_marginal_likelihood() + 5.0);
    }
    let (x, y) =
        series(200, 1.0, |x, e| 10.0 * (x / 30.0).sin() + 0.2 * (TAU * x / 5.0).sin() + 0.2 * e);
    let report = named().fit(&x, &y).unwrap().report();
    assert!(
        report
            .findings
            .iter()
            .any(|it| matches!(it, Finding::Season { period } if (period - 5.0).abs() < 0.05)),
        "{report}"
    );
}

#[test]
fn wild_values_are_discounted_where_a_rough_term_stands_for_the_noise() {
    // A smooth function plus a random walk, observed without noise.
    let x = grid(300, 0.05);
    let (steps, mut walk) = (Random::new(0).observe(&x, 0.03, |_| 0.0), 0.0);
    let truth = Vec::from_iter(x.iter().zip(steps).map(|(x, step)| {
        walk += step;
        3.0 * x.sin() + walk
    }));
    let (mut y, wild) = (truth.clone(), [20, 90, 170, 240]);
    wild.iter().zip([7.0, -9.0, 8.0, -6.0]).for_each(|(&row, error)| y[row] += error);
    let gp = fit(&x, &y);
    // Each step of the walk has a variance of 9e-4.
    assert!(gp.hyperparameter("White.variance").unwrap() < 2e-4, "{}", gp.report());
    assert_eq!(gp.outliers(), wild, "{}", gp.report());
    assert!(rmse(&gp.predict_mean(&x).unwrap(), &truth) < 0.02);
}
