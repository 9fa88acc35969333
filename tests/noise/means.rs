//! The mean is E[y | x], whatever the shape of the noise.

use crate::common::{assert_all_near, assert_mentions, assert_near};
use crate::data::{Random, chosen, covers, mean, noise_deviation};

#[test]
fn skewed_noise_leaves_the_mean_and_the_deviation_unbiased() {
    type Noise = fn(&mut Random) -> f64;
    let kinds: [(Noise, f64); 4] = [
        (|random| random.normal().powi(2), 2f64.sqrt()),
        (|random| -random.uniform().ln(), 1.0),
        (|random| random.uniform().ln(), 1.0),
        (|random| (0.8 * random.normal() - 0.32).exp(), 0.947),
    ];
    for (seed, (factor, deviation)) in (0..).zip(kinds) {
        let table =
            Random::new(seed).table(3000, 1, |x, random| (1.0 + 2.0 * x[0]) * factor(random));
        let gp = table.fit();
        let found = gp.predict_mean(&table.x).unwrap().mean();
        assert_near(&chosen(&gp), found / mean(table.y), 1.0, 0.03);
        assert_near(&chosen(&gp), noise_deviation(&gp, &[0.5]) / (2.0 * deviation), 1.0, 0.15);
    }
}

#[test]
fn a_tail_is_in_the_mean_and_leaves_the_median() {
    for (seed, (rows, size)) in
        (0..).zip([(400, 1e3), (400, -1e3), (150, 1e5), (400, 60.0), (1200, 1e3)])
    {
        let table = Random::new(seed).table(rows, 2, |x, random| {
            let claim = f64::from(random.uniform() < 0.05 + 0.1 * x[0]) * random.normal().exp();
            50.0 + 5.0 * random.normal() + size * claim
        });
        let gp = table.fit();
        let prediction = gp.predict(&table.x).unwrap();
        let excess = (prediction.mean().mean() - 50.0) / (mean(table.y) - 50.0);
        assert_near(&chosen(&gp), excess, 1.0, 0.1);
        assert_near(&chosen(&gp), prediction.median().mean(), 50.0, 2.0);
        assert_mentions(chosen(&gp), &["tail"]);
    }
}

#[test]
fn draws_of_the_function_average_to_the_mean() {
    let x = (0..300).map(|t| vec![f64::from(t) / 30.0]).collect();
    let gp = Random::new(0).observe(x, |x, random| (x[0].sin() + random.normal()).exp()).fit();
    let queries = [1.5, 4.0, 8.0];
    let draws = gp.predict_joint(&queries).unwrap().draws(20_000, 0).unwrap().column_mean();
    let functions = Vec::from_iter((0..600).map(|seed| gp.draw_function(seed).unwrap()));
    for (query, drawn) in queries.into_iter().zip(&draws) {
        let at = gp.predict_one(&[query]).unwrap();
        let of_functions = mean(functions.iter().map(|it| it.value(&[query]).unwrap()));
        assert_all_near(
            "the draws",
            &[drawn / at.mean(), of_functions / at.mean()],
            &[1.0; 2],
            0.04,
        );
        assert!(covers(at.latent_interval(0.5).unwrap(), at.mean()));
        assert!(covers(at.latent_interval(0.99).unwrap(), (query.sin() + 0.5).exp()));
    }
}

#[test]
fn a_tail_in_one_region_is_in_the_mean_there() {
    for (seed, (rows, columns)) in (0..).zip([(400, 1), (400, 2), (400, 2), (1000, 2), (3000, 2)]) {
        let table = Random::new(seed).table(rows, columns, |x, random| {
            let has_claim = x[0] > 0.7 && random.uniform() < 0.25;
            50.0 + 5.0 * random.normal() + f64::from(has_claim) * 1000.0 * random.normal().exp()
        });
        let gp = table.fit();
        let prediction = gp.predict(&table.x).unwrap();
        for (region, tolerance) in [(0.7..1.0, 0.1), (0.0..0.6, 0.2)] {
            let rows = Vec::from_iter((0..rows).filter(|&row| region.contains(&table.x[row][0])));
            let over = |values: &[f64]| mean(rows.iter().map(|&row| values[row]));
            let ratio = over(prediction.mean().as_slice()) / over(&table.y);
            assert_near(&chosen(&gp), ratio, 1.0, tolerance);
            assert_near(&chosen(&gp), over(prediction.median().as_slice()), 50.0, 5.0);
        }
    }
}

#[test]
fn large_claims_among_zeros_stay_in_the_mean() {
    for seed in 0..3 {
        let table = Random::new(seed).table(600, 2, |_, random| {
            let size = if random.uniform() < 0.08 { 30_000.0 } else { 1000.0 };
            f64::from(random.uniform() < 0.3) * size * (0.5 * random.normal()).exp()
        });
        let gp = table.fit();
        let ratio = gp.predict_mean(&table.x).unwrap().mean() / mean(table.y.iter().copied());
        assert_near(&chosen(&gp), ratio, 1.0, 0.2);
    }
}

#[test]
fn the_doubt_of_a_fit_to_few_skewed_rows_does_not_raise_its_mean() {
    let ratio = |seed| {
        let table =
            Random::new(seed).table(60, 2, |x, random| (2.0 * x[0] + random.normal()).exp());
        table.fit().predict_mean(&table.x).unwrap().mean() / mean(table.y.iter().copied())
    };
    assert_near("over the sample mean", mean((0..20).map(ratio)), 1.0, 0.05);
}

#[test]
fn a_rare_level_of_large_counts_is_kept() {
    let x = (0..200)
        .map(|t| vec![f64::from(t) / 200.0, f64::from(if t % 70 == 0 { 9 } else { t % 3 })]);
    let table = Random::new(0).observe(x.collect(), |x, random| {
        (if x[1] == 9.0 { 500.0 } else { 0.0 } + 5.0 * random.uniform()).floor()
    });
    let gp = table.fit_with_levels(&[1]);
    assert_near(&chosen(&gp), gp.predict_one(&[0.5, 9.0]).unwrap().mean(), 502.0, 100.0);
}
