//! Seasons of any shape, which the fit is not told.

use std::f64::consts::TAU;

use gaussian_process::Route;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, Poisson};

use crate::common::assert_near;
use crate::data::{Random, Table, chosen};
use crate::{forecast_rmse, periods, series};

#[test]
fn a_narrow_season_is_no_run_of_outliers() {
    let cases = [
        (70, 7.0, -80.0, 3.0),
        (700, 7.0, -80.0, 3.0),
        (96, 12.0, 50.0, 2.0),
        (48, 12.0, 500.0, 2.0),
        (260, 52.0, 60.0, 2.0),
    ];
    for (seed, (rows, period, height, noise)) in (0..).zip(cases) {
        let truth = |t: f64| 100.0 + height * f64::from(t % period == period - 1.0);
        let gp = series(rows, seed, noise, truth).fit();
        assert_eq!((periods(&gp), gp.outliers()), (vec![period], vec![]), "{}", chosen(&gp));
        assert!(forecast_rmse(&gp, period as usize, truth) < noise, "{}", gp.report());
    }
}

#[test]
fn closed_days_are_a_season() {
    let mut table = series(140, 0, 5.0, |_| 100.0);
    table.y.iter_mut().skip(6).step_by(7).for_each(|y| *y = 0.0);
    let gp = table.fit();
    assert!(forecast_rmse(&gp, 14, |t| 100.0 * f64::from(t % 7.0 != 6.0)) < 3.0, "{}", gp.report());
}

#[test]
fn a_day_nests_in_a_week() {
    let truth = |t: f64| {
        20.0 + if t % 168.0 < 120.0 { 40.0 } else { 10.0 } * (1.0 - (TAU * t / 24.0).cos())
    };
    let gp = series(1008, 0, 2.0, truth).fit();
    assert!(forecast_rmse(&gp, 168, truth) < 1.5, "{}", gp.report());
}

#[test]
fn more_data_forecast_no_worse() {
    let truth = |t: f64| if (9.0..18.0).contains(&(t % 24.0)) { 200.0 } else { 5.0 };
    let [short, long] = [600, 6000].map(|rows| {
        let (mut table, random) =
            (series(rows, 0, 0.0, truth), &mut Xoshiro256PlusPlus::seed_from_u64(0));
        table.y.iter_mut().for_each(|y| *y = Poisson::new(*y).unwrap().sample(random));
        forecast_rmse(&table.fit(), 48, truth)
    });
    assert!(long < short && short < 3.0, "{short} and {long}");
}

#[test]
fn a_sharp_season_needs_no_more_states_than_a_sine() {
    let shapes: [fn(f64) -> f64; 2] = [|t| (t % 100.0) / 10.0, |t| 3.0 * (TAU * t / 100.0).sin()];
    for truth in shapes {
        let gp = series(2000, 0, 1.0, truth).fit();
        assert!(matches!(gp.route(), Route::StateSpace { states: ..=16 }), "{}", gp.report());
        assert!(forecast_rmse(&gp, 100, truth) < 0.35, "{}", gp.report());
    }
}

#[test]
fn a_period_need_not_be_a_whole_number_of_steps() {
    for (period, rows) in [(365.25, 900), (17.3, 200), (2.63, 100)] {
        let truth = |t: f64| (TAU * t / period).sin() + 0.5 * (2.0 * TAU * t / period).cos();
        let gp = series(rows, 0, 0.2, truth).fit();
        assert!(periods(&gp).iter().any(|it| (it / period - 1.0).abs() < 0.005), "{}", chosen(&gp));
        assert!(forecast_rmse(&gp, 50, truth) < 0.2, "{}", gp.report());
    }
}

#[test]
fn the_order_of_the_rows_gaps_and_other_columns_hide_no_season() {
    let truth = |x: &[f64]| 0.02 * x[1] + 2.0 * f64::from(x[1] % 7.0 >= 5.0) + 3.0 * x[0];
    let mut random = Random::new(0);
    let mut x = Vec::from_iter((0..400).map(|t| vec![random.uniform(), f64::from(t)]));
    let ahead = x.split_off(380);
    x.retain(|_| random.uniform() < 0.7);
    let table = random.observe(x, |x, random| truth(x) + 0.2 * random.normal());
    let gp = random.shuffled(&table).fit();
    assert_eq!(periods(&gp), [7.0], "{}", chosen(&gp));
    assert!(random.observe(ahead, |x, _| truth(x)).rmse(&gp) < 0.15, "{}", gp.report());
}

#[test]
fn several_stores_share_a_week_and_keep_their_own_levels() {
    for days in [56, 350] {
        let mut random = Random::new(0);
        let (mut levels, mut table) = ([10.0, 30.0, 20.0, 50.0], Table { x: vec![], y: vec![] });
        let week = |day: usize| [0.0, 1.0, 0.5, 0.0, 2.0, 6.0, -4.0][day % 7];
        for (day, store) in (0..days).flat_map(|day| (0..4).map(move |store| (day, store))) {
            levels[store] += 0.3 * random.normal();
            table.x.push(vec![store as f64, day as f64]);
            table.y.push(levels[store] + week(day) + 0.3 * random.normal());
        }
        let gp = table.fit_with_levels(&[0]);
        assert_eq!(periods(&gp), [7.0], "{}", gp.kernel());
        for (day, store) in (days..days + 7).flat_map(|day| (0..4).map(move |store| (day, store))) {
            let mean = gp.predict_one(&[store as f64, day as f64]).unwrap().mean();
            assert_near("the forecast", mean, levels[store] + week(day), 1.0);
        }
    }
}

#[test]
fn time_is_found_beside_a_stray_row_or_a_second_clock() {
    let truth = |t: f64| 0.1 * t + [0.0, 5.0, 1.0, 0.0, -3.0, 2.0, 8.0][t as usize % 7];
    let (mut stray, mut two) = (series(100, 0, 0.3, truth), series(100, 0, 0.3, truth));
    stray.x.push(vec![49.5]);
    stray.y.push(0.5 * (truth(49.0) + truth(50.0)));
    two.x.iter_mut().for_each(|row| row.push(row[0] + 1000.0));
    two.x.reverse();
    two.y.reverse();
    for table in [stray, two] {
        assert_eq!(periods(&table.fit()), [7.0]);
    }
}

#[test]
fn a_named_year_has_any_shape_on_uneven_quarters() {
    let days = (0..44u32).map(|q| {
        f64::from(365 * (q / 4) + (q / 4).div_ceil(4) + [0, 90, 181, 273][q as usize % 4])
    });
    let (x, y) = (Vec::from_iter(days), series(44, 0, 0.1, |q| 5.0 * (q % 2.0)).y);
    let builder = gaussian_process::GaussianProcessRegressor::automatic;
    let gp = builder().seasons(&[365.25]).fit(&x[1..40], &y[1..40]).unwrap();
    assert!(gp.predict(&x[40..]).unwrap().score(&y[40..]).unwrap().rmse < 0.4, "{}", gp.report());

    let other = gp.to_builder().seasons(&[730.5]).condition(&x, &y).unwrap();
    assert_eq!(periods(&other), [730.5]);
    let steps = Vec::from_iter((0..44).map(f64::from));
    assert!(builder().seasons(&[1.0]).fit(&steps, &y).is_ok());
}
