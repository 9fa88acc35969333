//! Counts, and whole numbers that are none.

use gaussian_process::kernel::{Constant, fixed};
use gaussian_process::{GaussianProcessRegressor, Likelihood, Mean};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, chosen, mean};
use crate::poisson;

fn rate(x: &[f64]) -> f64 {
    (0.5 + 1.5 * (5.0 * x[0]).sin()).exp()
}

#[test]
fn the_default_fit_recognises_counts_and_how_much_they_vary() {
    // The sum of two exponential variables, over 2, makes the size 2.
    let spread = |random: &mut Random| -0.5 * (random.uniform() * random.uniform()).ln();
    let mut random = Random::new(0);
    let mut table = random.table(500, 2, |x, random| poisson(rate(x) * spread(random), random));
    table.y[3] = -9999.0;
    let gp = table.fit();
    assert_eq!((gp.likelihood(), gp.outliers()), (Likelihood::NegativeBinomial, vec![3]));
    assert_near(&chosen(&gp), gp.hyperparameter("NegativeBinomial.size").unwrap(), 2.0, 0.6);
    let test = random.table(2000, 2, |x, random| poisson(rate(x) * spread(random), random));
    let prediction = gp.predict(&test.x).unwrap();
    let error =
        mean(test.x.iter().zip(prediction.mean()).map(|(x, found)| (found / rate(x)).ln().abs()));
    // The logarithm of a row has a variance of about 1.3, so ten coefficients leave √(13/500).
    assert!(error < 0.16, "{error} {}", gp.report());
    let band = prediction.observation_interval(0.9).unwrap();
    assert!(
        band.lower.iter().chain(&band.upper).all(|limit| limit.fract() == 0.0 && *limit >= 0.0)
    );
    let covered =
        mean((0..2000).map(|i| f64::from((band.lower[i]..=band.upper[i]).contains(&test.y[i]))));
    assert!((0.9..0.99).contains(&covered), "{covered}");
    assert_near(
        "the coverage",
        prediction.score(&test.y).unwrap().coverage(0.9).unwrap(),
        covered,
        1e-9,
    );
}

#[test]
fn the_mean_is_in_proportion_to_the_exposure() {
    let mut random = Random::new(0);
    let x = (0..200).map(|_| vec![random.uniform(), (5.0 * random.uniform()).exp()]).collect();
    let table = random.observe(x, |x, random| poisson(x[1] * rate(x), random));
    let gp = GaussianProcessRegressor::automatic().exposure(1).fit(&table.x, &table.y).unwrap();
    let means = gp.predict_mean(&[[0.3, 1.0], [0.3, 1e4]]).unwrap();
    assert_near("the rate", means[0] / rate(&[0.3]), 1.0, 0.05);
    assert_near("the ratio", means[1] / means[0], 1e4, 1e-6);
    assert_mentions(
        gp.predict_one(&[0.3, -1.0]).unwrap_err().to_string(),
        &["exposure", "column 1"],
    );
}

#[test]
fn probabilities_add_up_to_the_cumulative_ones() {
    for (likelihood, y, variance) in [
        (Likelihood::Poisson, 2.0, 2.0),
        (Likelihood::Poisson, 400.0, 0.01),
        (Likelihood::NegativeBinomial, 30.0, 0.5),
    ] {
        let builder = GaussianProcessRegressor::builder(Constant::new(fixed(variance)))
            .mean(Mean::Fixed(f64::ln(y)));
        let gp = builder
            .likelihood(likelihood)
            .condition(&[0.0, 1.0], &[(0.5 * y).round(), 2.0 * y])
            .unwrap();
        let values = Vec::from_iter((0..1500).map(f64::from));
        let each = gp
            .predict(&vec![0.0; 1500])
            .unwrap()
            .score(&values)
            .unwrap()
            .log_densities
            .map(f64::exp);
        let at = gp.predict_one(&[0.0]).unwrap();
        assert_near(
            "the mean",
            values.iter().zip(&each).map(|(y, p)| y * p).sum::<f64>() / at.mean(),
            1.0,
            1e-3,
        );
        for limit in [0.5 * y, y, 1.3 * y].map(f64::round) {
            assert_near(
                "the probability",
                at.probability_below(limit).unwrap(),
                each.rows(0, limit as usize).sum(),
                1e-4,
            );
        }
    }
}

#[test]
fn counts_of_a_billion_are_sound() {
    let truth = |x: &[f64]| 1e9 * (1.0 + x[0]);
    let Table { x, y } = Random::new(0)
        .table(40, 1, |x, random| (truth(x) + truth(x).sqrt() * random.normal()).round());
    for likelihood in [Likelihood::Poisson, Likelihood::NegativeBinomial] {
        let gp = GaussianProcessRegressor::automatic().likelihood(likelihood).fit(&x, &y).unwrap();
        let band = gp.predict_one(&[0.5]).unwrap().observation_interval(0.999).unwrap();
        assert!(
            band.lower < 1.5e9 && 1.5e9 < band.upper && band.upper - band.lower < 3e7,
            "{band:?}"
        );
    }
}

#[test]
fn scores_years_and_prices_stay_normal() {
    let kinds: [fn(&[f64], &mut Random) -> f64; 3] = [
        |x, random| (8.0 * x[0] + 0.5 * random.normal()).clamp(1.0, 7.0),
        |x, random| 1990.0 + 20.0 * x[0] + 3.0 * random.normal(),
        |x, random| 500.0 * (x[0] + 0.3 * random.normal()).exp(),
    ];
    for kind in kinds {
        let gp = Random::new(0).table(150, 1, |x, random| kind(x, random).round()).fit();
        assert_eq!(gp.likelihood(), Likelihood::Normal, "{}", chosen(&gp));
    }
}

#[test]
fn a_value_of_another_kind_is_a_new_choice_unless_the_kind_was_named() {
    let Table { x, y } = Random::new(0).table(60, 1, |x, random| poisson(rate(x), random));
    let mut chosen = GaussianProcessRegressor::fit(&x, &y).unwrap();
    let mut named =
        GaussianProcessRegressor::automatic().likelihood(Likelihood::Poisson).fit(&x, &y).unwrap();
    chosen.add_observations(&[0.5], &[-1.5]).unwrap();
    assert_eq!((chosen.likelihood(), chosen.y().len()), (Likelihood::Normal, 61));
    assert_mentions(
        named.add_observations(&[0.5], &[-1.5]).unwrap_err().to_string(),
        &["row 60", "whole number"],
    );
    assert_eq!(named.y().len(), 60);
}

fn small_counts() -> Table {
    Random::new(0).table(100, 2, |x, random| poisson(rate(x), random))
}

#[test]
fn ratings_that_vary_as_much_as_counts_stay_within_their_scale() {
    let rating =
        |x: &[f64], random: &mut Random| (4.0 + 2.0 * x[0] + 1.9 * random.normal()).round();
    let gp = Random::new(0).table(1500, 1, |x, random| rating(x, random).clamp(0.0, 10.0)).fit();
    assert_eq!(gp.likelihood(), Likelihood::Normal);
    assert!(gp.predict_one(&[0.5]).unwrap().observation_interval(0.95).unwrap().upper < 9.5);
    assert_eq!(small_counts().fit().likelihood(), Likelihood::NegativeBinomial);
}

#[test]
fn a_count_far_from_the_data_is_finite() {
    let far = small_counts().fit().predict(&[[1e3, 0.5], [-1e9, 1e9]]).unwrap();
    assert!(far.mean().iter().chain(far.observation_std().iter()).all(|it| it.is_finite()));
    assert!(far.latent_interval(0.95).unwrap().upper.max().is_finite());
}

#[test]
fn a_recognised_kind_gives_way_to_other_data_and_settings() {
    let (table, mut gp) = (small_counts(), small_counts().fit());
    let real = Vec::from_iter(table.y.iter().map(|y| y - 0.5));
    let noise = vec![0.1; real.len()];
    for other in [
        gp.to_builder().condition(&table.x, &real),
        gp.to_builder().known_noise(&noise).condition(&table.x, &table.y),
    ] {
        assert_eq!(other.unwrap().likelihood(), Likelihood::Normal);
    }
    gp.add_observations(&[[0.5, 0.5], [0.2, 0.2]], &[9999.0, -9999.0]).unwrap();
    assert_eq!((gp.likelihood(), gp.outliers()), (Likelihood::NegativeBinomial, vec![100, 101]));

    let mut rare =
        GaussianProcessRegressor::fit(&[0.0, 1.0, 2.0, 3.0], &[0.0, 0.0, 1.0, 0.0]).unwrap();
    rare.remove_observations(&[2]).unwrap();
    assert_near("the mean", rare.predict_one(&[2.0]).unwrap().mean(), 0.0, 1e-9);
}

#[test]
fn the_mean_rises_with_the_exposure_at_its_rate() {
    let (x, y) = ([[0.0, 10.0], [1.0, 20.0], [2.0, 40.0]], [4.0, 11.0, 19.0]);
    let builder = GaussianProcessRegressor::automatic().likelihood(Likelihood::Poisson);
    let gp = builder.exposure(1).fit(&x, &y).unwrap();
    let slope = gp.predict_gradient(&[1.0, 5.0]).unwrap().mean()[1];
    assert_near("the slope", slope, gp.predict_one(&[1.0, 5.0]).unwrap().mean() / 5.0, 1e-6);
}

#[test]
fn much_spread_or_one_wild_count_does_not_pass_for_detail() {
    for seed in 0..4 {
        let spread = |random: &mut Random| if seed == 0 { 1.0 } else { -random.uniform().ln() };
        let mut table = Random::new(seed)
            .table(200, 1, |x, random| poisson(2.0 * rate(x) * spread(random), random));
        table.y[0] = if seed == 0 { 5000.0 } else { table.y[0] };
        let gp = table.fit();
        let band = gp.predict_one(&[0.3]).unwrap().latent_interval(0.95).unwrap();
        assert!(band.upper < 3.0 * band.lower, "{band:?} {}", gp.report());
    }
}

#[test]
fn a_surplus_of_zeros_gets_its_own_probability() {
    let count = |x: &[f64], random: &mut Random| {
        f64::from(random.uniform() < 0.6) * poisson(12.0 * (6.0 * x[0]).sin().exp(), random)
    };
    let gp = Random::new(0).table(300, 1, count).fit();
    let at = gp.predict_one(&[0.3]).unwrap();
    assert_near(&chosen(&gp), at.probability_below(0.5).unwrap(), 0.4, 0.08);
    assert!(at.observation_interval(0.95).unwrap().upper < 55.0, "{}", chosen(&gp));
}

#[test]
fn large_values_are_not_wild_if_they_are_most_claims_or_a_new_level() {
    let mut table = Random::new(0).table(400, 1, |_, _| 0.0);
    table.y[..5].copy_from_slice(&[1.0, 40.0, 70.0, 120.0, 300.0]);
    assert_ne!(table.fit().likelihood(), Likelihood::Bernoulli);

    let mut gp = Random::new(0).table(60, 1, |_, random| poisson(1.0, random)).fit();
    for step in 0..10 {
        gp.add_observations(&[1.0 + 0.02 * f64::from(step)], &[f64::from(300 + 7 * step % 20)])
            .unwrap();
    }
    assert!(gp.predict_one(&[1.15]).unwrap().median() > 200.0, "{}", gp.report());
}

#[test]
fn two_gross_counts_are_accidents_though_they_are_neighbours_in_one_of_many_columns() {
    let mut table = Random::new(0).table(100, 10, |_, random| poisson(3.0, random));
    table.x[1][4] = table.x[0][4] + 1e-9;
    table.y[..2].copy_from_slice(&[5000.0, 7000.0]);
    assert_eq!(table.fit().outliers(), [0, 1]);
}
