//! Naming the time and the seasons, and what a model of a series gives.

use std::f64::consts::TAU;

use gaussian_process::kernel::{Rbf, check};
use gaussian_process::surrogate::space_filling;
use gaussian_process::{GaussianProcessRegressor, Route, Solver};

use crate::common::{assert_all_near, assert_mentions, assert_near};
use crate::data::{Random, Table, mean};
use crate::{periods, series};

fn year(t: f64) -> f64 {
    3.0 * (TAU * t / 12.0).sin()
}

/// A walk with a season, and the effect of a price in the first column.
fn sales(rows: usize) -> Table {
    let (mut random, mut level) = (Random::new(0), 50.0);
    let x = Vec::from_iter((0..rows).map(|t| vec![random.uniform(), t as f64]));
    let y = x.iter().map(|x| {
        level += 0.5 * random.normal();
        level + year(x[1]) - 4.0 * x[0] + 0.2 * random.normal()
    });
    Table { y: y.collect(), x }
}

#[test]
fn named_seasons_are_the_only_ones() {
    let Table { x, y } = series(100, 0, 0.3, year);
    for named in [&[][..], &[12.0], &[5.0, 12.0]] {
        let gp = GaussianProcessRegressor::automatic().seasons(named).fit(&x, &y).unwrap();
        assert_eq!(periods(&gp), named);
    }
    // Less than two cycles show no season, but one that is named is used.
    let gp =
        GaussianProcessRegressor::automatic().seasons(&[12.0]).fit(&x[..18], &y[..18]).unwrap();
    assert_near("the next trough", gp.predict_one(&[21.0]).unwrap().mean(), -3.0, 1.0);
}

#[test]
fn uneven_times_are_a_series_if_they_are_named() {
    let (mut random, mut time, mut level) = (Random::new(0), 0.0, 0.0);
    let mut table = Table { x: vec![], y: vec![] };
    for _ in 0..200 {
        let gap = -random.uniform().ln();
        (time, level) = (time + gap, level + gap.sqrt() * random.normal());
        table.x.push(vec![time]);
        table.y.push(level);
    }
    let gp = GaussianProcessRegressor::automatic().time(0).fit(&table.x, &table.y).unwrap();
    let [near, far] = [100.0, 400.0].map(|it| gp.predict_one(&[time + it]).unwrap().latent_std());
    // A walk's deviation is 10 and 20, and an unknown drift adds to both.
    assert!(near > 10.0 && far > 2.0 * near, "{near} and {far}");
}

#[test]
fn bad_settings_are_named() {
    let Table { x, y } = series(30, 0, 0.3, year);
    let automatic = GaussianProcessRegressor::automatic;
    let cases = [
        (automatic().time(1), "column of time"),
        (automatic().time(0).categorical(&[0]), "column of time"),
        (automatic().seasons(&[-1.0]), "period"),
        (automatic().seasons(&[f64::NAN]), "period"),
        (automatic().seasons(&[2.0, 3.0, 4.0, 5.0, 6.0]), "at most 4"),
        (automatic().seasons(&[12.0]).categorical(&[0]), "column of time"),
        (GaussianProcessRegressor::builder(Rbf::new(1.0)).time(0), "default fit"),
    ];
    for (builder, cause) in cases {
        assert_mentions(builder.fit(&x, &y).unwrap_err().to_string(), &[cause]);
    }
}

#[test]
fn the_terms_have_a_forecasters_names_and_add_up() {
    let gp = sales(240).fit();
    let queries = [[0.0, 243.0], [1.0, 249.0]];
    let terms = gp.predict_terms(&queries).unwrap();
    let names = Vec::from_iter(terms.terms.iter().map(|term| &*term.name));
    assert_eq!(names, ["trend", "season 12", "effects", "noise"]);
    assert_all_near(
        "the season",
        terms.named("season 12").unwrap().mean().as_slice(),
        &[3.0, -3.0],
        0.4,
    );
    assert_all_near(
        "the effects",
        terms.named("effects").unwrap().mean().as_slice(),
        &[2.0, -2.0],
        0.4,
    );
    let sum = terms
        .terms
        .iter()
        .fold(terms.mean_function.mean().clone(), |sum, it| sum + it.prediction.mean());
    assert_all_near("the sum", sum.as_slice(), gp.predict_mean(&queries).unwrap().as_slice(), 1e-6);
}

#[test]
fn the_filter_agrees_with_the_dense_solver_beside_other_columns() {
    let table = sales(900);
    let gp = table.fit();
    assert!(matches!(gp.route(), Route::StateSpace { .. }), "{}", gp.report());
    check(gp.kernel(), &table.x[..20]).unwrap();
    let [filter, dense] = [Solver::Auto, Solver::Dense].map(|solver| {
        let builder = GaussianProcessRegressor::builder(gp.kernel()).solver(solver);
        let gp = builder.condition(&table.x, &table.y).unwrap();
        let theta = Vec::from_iter(gp.kernel().theta().iter().map(|theta| theta + 0.3));
        let (likelihood, mut results) = gp.log_marginal_likelihood_at(&theta).unwrap();
        let joint = gp.predict_joint(&[[0.2, 10.5], [0.9, 950.0]]).unwrap();
        results.extend(joint.mean().iter().chain(joint.latent_covariance()).chain([&likelihood]));
        let gradient = gp.predict_gradient(&[0.3, 400.3]).unwrap();
        results.extend(gradient.mean().iter().chain(gradient.latent_variance()));
        results
    });
    assert_all_near("the results", &filter, &dense, 1e-5);
}

#[test]
fn drawn_functions_spread_as_the_forecast_does() {
    let gp = sales(100).fit();
    let functions = Vec::from_iter((0..150).map(|seed| gp.draw_function(seed).unwrap()));
    for point in [[0.5, 50.0], [0.5, 103.0], [0.5, 140.0]] {
        let at = gp.predict_one(&point).unwrap();
        let squares = functions.iter().map(|it| (it.value(&point).unwrap() - at.mean()).powi(2));
        assert_near("the deviation", mean(squares).sqrt() / at.latent_std(), 1.0, 0.2);
    }
}

#[test]
fn outputs_have_seasons_too() {
    let truth = |x: &[f64]| (1.0 + x[1]) * year(x[0]) + 0.05 * x[0] + 20.0 * x[1];
    let x = (0..160).map(|row| vec![f64::from(row / 2), f64::from(row % 2)]).collect();
    let mut random = Random::new(0);
    let table = random.observe(x, |x, random| truth(x) + 0.3 * random.normal());
    let gp = GaussianProcessRegressor::automatic().outputs(1).fit(&table.x, &table.y).unwrap();
    let ahead = (160..184).map(|row| vec![f64::from(row / 2), f64::from(row % 2)]).collect();
    assert_eq!(periods(&gp), [12.0]);
    assert!(random.observe(ahead, |x, _| truth(x)).rmse(&gp) < 0.35, "{}", gp.report());
}

#[test]
fn a_small_design_has_no_column_of_time() {
    // Halton's points mirror the digits of the index.
    let halton = |index: u32, base: u32| -> f64 {
        let digit = |place: u32| f64::from(index / base.pow(place) % base);
        (0..6).map(|place| digit(place) / f64::from(base.pow(place + 1))).sum()
    };
    for seed in 0..20 {
        let designs = [
            space_filling(&[(0.0, 1.0); 3], 12, seed.into()).unwrap(),
            (seed..seed + 13).map(|i| [2, 3, 5].map(|base| halton(i, base)).into()).collect(),
            Random::new(seed.into()).points(12, 3),
        ];
        for x in designs {
            let y = Vec::from_iter(x.iter().map(|x| (3.0 * x[0]).sin() + x[1] * x[2]));
            let kernel = GaussianProcessRegressor::fit(&x, &y).unwrap().kernel().to_string();
            assert!(!kernel.contains("Trend"), "{x:?}: {kernel}");
        }
    }
}

#[test]
fn time_is_found_in_any_order_beside_a_column_that_drifts() {
    let drifts: [fn(f64, f64) -> f64; 4] = [
        |t, u| 100.0 + t + u,
        |t, u| 200.0 - t + 0.5 * u,
        |t, _| 0.99f64.powf(t),
        |t, _| 0.998f64.powf(t),
    ];
    for drift in drifts {
        let Table { x, y } = sales(60);
        let y = Vec::from_iter(x.iter().zip(y).map(|(x, y)| y + 4.0 * x[0]));
        let x = Vec::from_iter(x.iter().map(|x| vec![drift(x[1], x[0]), x[1]]));
        let newest_first =
            Table { x: x.iter().rev().cloned().collect(), y: y.iter().rev().copied().collect() };
        let oldest_first = Table { x, y };
        for table in [Random::new(1).shuffled(&oldest_first), oldest_first, newest_first] {
            assert_eq!(periods(&table.fit()), [12.0], "{:?}", table.x);
        }
    }
}

#[test]
fn a_named_season_follows_uneven_times_and_not_a_column_that_falls() {
    let (mut random, mut time) = (Random::new(0), 0.0);
    let x = Vec::from_iter((0..80).map(|_| {
        time -= random.uniform().ln();
        vec![100.0 * 0.97f64.powf(time), time]
    }));
    let Table { x, y } = random.observe(x, |x, random| year(x[1]) + 0.2 * random.normal());
    let gp = GaussianProcessRegressor::automatic().seasons(&[12.0]).fit(&x, &y).unwrap();
    let ahead = Vec::from_iter((1..25).map(|it| time + f64::from(it)));
    let ahead = ahead.iter().map(|&t| vec![100.0 * 0.97f64.powf(t), t]).collect();
    assert!(random.observe(ahead, |x, _| year(x[1])).rmse(&gp) < 0.3, "{}", gp.report());
}

#[test]
fn shuffled_rows_with_a_serial_number_and_a_long_outage_are_a_series() {
    let time = |row: u32| f64::from(if row < 48 { row } else { row + 2400 });
    let mut random = Random::new(0);
    let x = (0..96).map(|row| vec![time(row), f64::from(row)]).collect();
    let table = random.observe(x, |x, random| year(x[0]) + 0.2 * random.normal());
    let gp = random.shuffled(&table).fit();
    assert!(matches!(periods(&gp)[..], [period] if (period - 12.0).abs() < 0.1), "{}", gp.report());
}

#[test]
fn dates_that_are_newest_first_are_preferred_to_the_row_numbers_after_them() {
    let dates = (0..120).rev().filter(|date| date % 7 < 5);
    let x = dates.zip(0..).map(|(date, row)| vec![f64::from(date), f64::from(row)]).collect();
    let gp = Random::new(0).observe(x, |x, random| year(x[0]) + 0.2 * random.normal()).fit();
    assert_eq!(periods(&gp), [12.0], "{}", gp.report());
}
