//! Levels that wander, grow and shift.

use std::f64::consts::TAU;

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, chosen, covers, mean};
use crate::{forecast_rmse, periods, series};

#[test]
fn a_shift_is_followed_and_named() {
    for seed in 0..5 {
        let truth = |t: f64| 10.0 + 3.0 * (TAU * t / 12.0).sin() + 30.0 * f64::from(t >= 100.0);
        let gp = series(120, seed, 0.5, truth).fit();
        assert!(forecast_rmse(&gp, 12, truth) < 0.7, "{}", gp.report());
        assert_mentions(chosen(&gp), &["level shifts", "from 99 to 100"]);
    }
}

#[test]
fn a_shift_in_the_last_rows_is_followed() {
    for (rows, last, height) in [(1000, 10, 10.0), (200, 3, -100.0), (40_000, 50, 30.0)] {
        let truth =
            |t: f64| 10.0 * (t / 500.0).sin() + height * f64::from(t >= f64::from(rows - last));
        let gp = series(rows as usize, 0, 1.0, truth).fit();
        assert!(forecast_rmse(&gp, 5, truth) < 1.5, "{}", gp.report());
        assert_mentions(chosen(&gp), &["level shifts"]);
    }
}

#[test]
fn added_rows_that_agree_with_each_other_are_a_new_level() {
    let table = series(300, 0, 1.0, |t| 50.0 + 100.0 * f64::from(t >= 100.0));
    let mut gp =
        gaussian_process::GaussianProcessRegressor::fit(&table.x[..80], &table.y[..80]).unwrap();
    for t in 80..300 {
        gp.add_observations(&table.x[t..=t], &table.y[t..=t]).unwrap();
        let level = if t < 102 { 50.0 } else { 150.0 };
        assert_near(
            &format!("after {t}"),
            gp.predict_one(&[t as f64 + 1.0]).unwrap().mean(),
            level,
            3.0,
        );
    }
    assert_eq!(gp.outliers(), [0; 0]);
}

#[test]
fn random_walks_have_few_seasons_and_are_covered_at_every_horizon() {
    const HORIZONS: [usize; 3] = [1, 50, 200];
    let (mut seasons, mut covered) = (0, HORIZONS.map(|_| Vec::new()));
    for seed in 0..60 {
        let mut table = series(400, seed, 1.0, |_| 0.0);
        (1..400).for_each(|t| table.y[t] += table.y[t - 1]);
        let (_, future) = (table.x.split_off(200), table.y.split_off(200));
        let gp = table.fit();
        seasons += periods(&gp).len().min(1);
        for (covered, steps) in covered.iter_mut().zip(HORIZONS) {
            let band = gp.predict_one(&[199.0 + steps as f64]).unwrap().observation_interval(0.95);
            covered.push(f64::from(covers(band.unwrap(), future[steps - 1])));
        }
    }
    let coverages = covered.map(mean);
    assert!(seasons < 15 && coverages.iter().all(|it| *it >= 0.9), "{seasons}, {coverages:?}");
}

#[test]
fn growth_goes_on() {
    for seed in 0..3 {
        let mut table = series(200, seed, 0.05, |t| t / 50.0);
        table.y.iter_mut().for_each(|y| *y = y.exp());
        let gp = table.fit();
        let band = gp.predict_one(&[300.0]).unwrap().observation_interval(0.95).unwrap();
        assert!(covers(band, 6f64.exp()) && band.lower > 200.0, "{band:?} {}", gp.report());
    }
}

#[test]
fn a_step_along_any_column_is_sharp_and_discounts_no_row() {
    for (seed, (rows, columns, height)) in
        (0..).zip([(150, 1, 3.0), (200, 2, -20.0), (120, 3, 4.0)])
    {
        let truth = |x: &[f64]| (3.0 * x[columns - 1]).sin() + height * f64::from(x[0] > 0.87);
        let mut random = Random::new(seed);
        let gp = random.table(rows, columns, |x, random| truth(x) + 0.1 * random.normal()).fit();
        let mut points = random.points(300, columns);
        points.retain(|x| (x[0] - 0.87).abs() > 0.03);
        assert_eq!(gp.outliers(), [0; 0], "{}", chosen(&gp));
        assert!(random.observe(points, |x, _| truth(x)).rmse(&gp) < 0.06, "{}", gp.report());
    }
}
