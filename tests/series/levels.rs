//! Levels that wander, grow and shift.

use std::f64::consts::TAU;

use gaussian_process::GaussianProcessRegressor;

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, chosen, covers, mean};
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
    let mut gp = GaussianProcessRegressor::fit(&table.x[..80], &table.y[..80]).unwrap();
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

/// Three stores on these days. From day 60 on, the second sells this much more.
fn stores(days: std::ops::Range<u32>, jump: f64) -> Table {
    let x = days
        .clone()
        .flat_map(|day| (0..3).map(move |store| vec![f64::from(day), f64::from(store)]));
    Random::new(days.start.into()).observe(x.collect(), |x, random| {
        10.0 * x[1] + jump * f64::from(x[1] == 1.0 && x[0] >= 60.0) + random.normal()
    })
}

#[test]
fn one_series_of_several_may_shift_alone() {
    let (mut updated, more) = (stores(0..60, 0.0).fit_with_levels(&[1]), stores(60..66, 1000.0));
    updated.add_observations(&more.x, &more.y).unwrap();
    for (gp, jump) in [(updated, 1000.0), (stores(0..66, 15.0).fit_with_levels(&[1]), 15.0)] {
        assert_mentions(chosen(&gp), &["shifts by", "column 1 is 1"]);
        for (store, level) in [(0.0, 0.0), (1.0, 10.0 + jump), (2.0, 20.0)] {
            assert_near(&chosen(&gp), gp.predict_one(&[70.0, store]).unwrap().mean(), level, 1.5);
        }
    }
}

#[test]
fn a_code_within_a_new_level_does_not_split_it() {
    let mut table = series(140, 0, 1.0, |t| 50.0 + 100.0 * f64::from(t >= 80.0));
    table.y[110] = -9999.0;
    let mut gp = GaussianProcessRegressor::fit(&table.x[..80], &table.y[..80]).unwrap();
    gp.add_observations(&table.x[80..], &table.y[80..]).unwrap();
    assert_eq!(gp.outliers(), [110]);
    assert_near("the level", gp.predict_one(&[90.0]).unwrap().mean(), 150.0, 1.0);
}

#[test]
fn a_refit_finds_a_shift_among_the_new_rows() {
    let table = series(510, 0, 1.0, |t| 50.0 + 6.0 * f64::from(t >= 500.0));
    let mut gp = GaussianProcessRegressor::fit(&table.x[..500], &table.y[..500]).unwrap();
    gp.add_observations(&table.x[500..], &table.y[500..]).unwrap();
    gp.refit().unwrap();
    assert_near(&chosen(&gp), gp.predict_one(&[520.0]).unwrap().mean(), 56.0, 1.0);
}

#[test]
fn a_noisy_curve_on_a_grid_is_fitted_as_well_as_by_a_plain_kernel() {
    let truths: [fn(f64) -> f64; 2] = [|t| (t / 4.0).sin(), |t| (t / 13.0).exp() / 8.0];
    let mut ratios = Vec::new();
    for (seed, truth) in (0..8).zip(truths.iter().cycle()) {
        let (table, exact) = (series(40, seed, 0.3, truth), series(40, 0, 0.0, truth));
        let plain = GaussianProcessRegressor::automatic().structure(false);
        ratios.push(exact.rmse(&table.fit()) / exact.rmse(&plain.fit(&table.x, &table.y).unwrap()));
    }
    assert!(mean(ratios.iter().copied()) < 1.15, "{ratios:?}");
}

#[test]
fn two_far_rows_at_the_end_are_a_new_level() {
    let truth =
        |t: f64| 100.0 + 0.5 * t + 10.0 * (TAU * t / 12.0).sin() + 500.0 * f64::from(t >= 118.0);
    let gp = series(120, 0, 2.0, truth).fit();
    assert!(forecast_rmse(&gp, 6, truth) < 8.0, "{}", gp.report());
}
