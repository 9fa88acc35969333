//! Missing cells, against what the known function and noise imply.

use gaussian_process::kernel::Rbf;
use gaussian_process::{Builder, GaussianProcessRegressor, Likelihood, Table};

use crate::data::Table as Rows;
use crate::{Planks, Random, assert_fails, plank, planks};

const NAN: f64 = f64::NAN;

fn with_gaps<'a>() -> Builder<'a> {
    GaussianProcessRegressor::automatic().missing_values(true)
}

/// Without x₀, the deviation of y is that of 4x₀ and the noise together: 1.16.
fn rows(count: usize, random: &mut Random) -> Rows {
    random.table(count, 2, |x, random| 4.0 * x[0] + (5.0 * x[1]).sin() + 0.1 * random.normal())
}

fn hidden(mut rows: Rows, every: usize) -> Rows {
    rows.x.iter_mut().step_by(every).for_each(|x| x[0] = NAN);
    rows
}

#[track_caller]
fn assert_honest(gp: &GaussianProcessRegressor, test: &Rows, deviation: f64) {
    let prediction = gp.predict(&test.x).unwrap();
    let (scores, predicted) = (prediction.score(&test.y).unwrap(), prediction.observation_std());
    let figures = format!("{scores}deviation {}\n{}", predicted.mean(), gp.report());
    assert!(scores.rmse < 1.2 * deviation, "{figures}");
    assert!((0.75..1.35).contains(&(predicted.mean() / deviation)), "{figures}");
    assert!(scores.coverage(0.95).unwrap() > 0.9, "{figures}");
}

#[test]
fn a_gap_is_as_wide_as_it_should_be_however_many_the_training_had() {
    for every in [None, Some(40), Some(4)] {
        let mut random = Random::new(4);
        let train = rows(160, &mut random);
        let train = if let Some(every) = every { hidden(train, every) } else { train };
        let gp = with_gaps().fit(&train.x, &train.y).unwrap();
        assert_honest(&gp, &hidden(rows(300, &mut random), 1), 1.16);
        assert_honest(&gp, &rows(300, &mut random), 0.1);
    }
}

#[test]
fn complete_rows_lose_no_accuracy() {
    let steep = |x: &[f64], random: &mut Random| (5.0 * x[0] + x[1] + 0.01 * random.normal()).exp();
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let (train, test) = (hidden(random.table(120, 2, steep), 12), random.table(200, 2, steep));
        let complete = train.x.iter().zip(&train.y).filter(|(x, _)| !x[0].is_nan());
        let (x, y): (Vec<_>, Vec<f64>) = complete.map(|(x, y)| (x.clone(), y)).unzip();
        let [alone, all] = [with_gaps().fit(&x, &y), with_gaps().fit(&train.x, &train.y)]
            .map(|gp| gp.unwrap().predict(&test.x).unwrap().score(&test.y).unwrap().rmse);
        assert!(all < 1.1 * alone, "{all} against {alone}");
    }
}

#[test]
fn a_correlated_column_stands_in_for_the_missing_one() {
    let mut random = Random::new(5);
    let mut rows = |count| {
        let pair = |_| {
            let first = random.normal();
            vec![0.95 * first + 0.3 * random.normal(), first]
        };
        let x = (0..count).map(pair).collect();
        random.observe(x, |x, random| 2.0 * x[0] + 0.1 * random.normal())
    };
    let train = rows(150);
    let gp = with_gaps().fit(&train.x, &train.y).unwrap();
    assert_honest(&gp, &hidden(rows(300), 1), 0.6f64.hypot(0.1));
}

#[test]
fn a_gap_may_carry_information() {
    let mut random = Random::new(6);
    let mut rows = |count, every| {
        let mut rows = hidden(rows(count, &mut random), every);
        rows.y.iter_mut().step_by(every).for_each(|y| *y += 5.0);
        rows
    };
    let train = rows(160, 4);
    assert_honest(&with_gaps().fit(&train.x, &train.y).unwrap(), &rows(300, 1), 1.16);
}

#[test]
fn a_gap_may_stand_for_one_value() {
    let mut random = Random::new(7);
    let mut rows = |count, every| {
        let mut rows = rows(count, &mut random);
        rows.y.iter_mut().zip(&rows.x).step_by(every).for_each(|(y, x)| *y -= 4.0 * x[0]);
        hidden(rows, every)
    };
    let train = rows(160, 4);
    assert_honest(&with_gaps().fit(&train.x, &train.y).unwrap(), &rows(300, 1), 0.1);
}

#[test]
fn a_missing_label_is_any_of_the_levels() {
    for gaps in [0, 6] {
        let Planks { table, prices } = planks(60, gaps);
        let gp = GaussianProcessRegressor::fit(&table, &prices).unwrap();
        let prediction = gp.predict(&plank(Some(0.5), None)).unwrap();
        assert!((prediction.mean()[0] - 3.5).abs() < 0.1);
        assert!((prediction.observation_std()[0] - (8f64 / 3.0).sqrt()).abs() < 0.1);
    }
}

#[test]
fn gaps_share_the_level_of_a_label_that_has_their_name() {
    let woods = |cells: &[Option<&str>]| {
        gaussian_process::Table::new().with_labels("wood", cells.iter().copied()).unwrap()
    };
    let cells = [Some("(missing)"), None, Some("oak"), Some("ash")];
    let y = Vec::from_iter((0..24).map(|i| [1.0, 1.0, 5.0, 9.0][i % 4] + 0.01 * (i as f64).sin()));
    let mut gp = GaussianProcessRegressor::fit(&woods(&cells.repeat(6)), &y).unwrap();
    gp.add_observations(&woods(&cells[..2]), &[1.0, 1.0]).unwrap();
    assert_eq!(gp.level_names(0), ["(missing)", "ash", "oak"]);
    let means = gp.predict_mean(&woods(&cells)).unwrap();
    assert!(means.iter().zip(&y).all(|(mean, y)| (mean - y).abs() < 0.1), "{means}");
}

#[test]
fn every_call_agrees_at_a_gap() {
    let Planks { table, prices } = planks(60, 6);
    let gp = GaussianProcessRegressor::fit(&table, &prices).unwrap();
    assert_eq!(gp.column_names(), ["length", "wood", "length is missing"]);
    assert_eq!(gp.level_names(1), ["ash", "elm", "oak", "(missing)"]);
    let query = plank(None, Some("ash"));
    let whole = gp.predict(&query).unwrap();
    let (mean, deviation) = (whole.mean()[0], whole.latent_std()[0]);
    assert_eq!(gp.predict_one(&[NAN, 0.0]).unwrap().mean(), mean);
    assert!((gp.predict_mean(&query).unwrap()[0] - mean).abs() < 1e-9);
    assert!((gp.predict_joint(&query).unwrap().mean()[0] - mean).abs() < 1e-9);
    let draws = gp.draws(&query, 4000, 0).unwrap();
    assert!((draws.variance().sqrt() / deviation - 1.0).abs() < 0.1);

    assert_eq!(gp.predict(&[[0.5, 0.0]]).unwrap(), gp.predict(&[[0.5, 0.0, 0.0]]).unwrap());
    assert_eq!(gp.draw_function(0).unwrap().gradient(&[0.5, 0.0]).unwrap().len(), 2);
    assert!(gp.predict_gradient(&[0.5, 0.0]).is_ok());
    assert_fails(gp.predict_gradient(&[NAN, 0.0]), "\"length\"");
    for again in [gp.to_builder().fit(&table, &prices), gp.to_builder().fit(gp.x(), &prices)] {
        assert_eq!(again.unwrap().x(), gp.x());
    }
}

#[test]
fn added_rows_may_have_gaps() {
    let Planks { table, prices } = planks(45, 0);
    let mut gp = GaussianProcessRegressor::fit(&table, &prices).unwrap();
    for length in [None, None, Some(0.5)] {
        gp.add_observations(&plank(length, Some("ash")), &[3.5]).unwrap();
    }
    gp.add_observations(&plank(Some(0.5), None), &[3.5]).unwrap();
    gp.refit().unwrap();
    assert_eq!(gp.x().column(2).as_slice()[44..], [0.0, 1.0, 1.0, 0.0, 0.0]);
    assert_eq!((gp.x()[(48, 1)], gp.level_names(1)[3].as_str()), (3.0, "(missing)"));
    assert!((gp.predict_mean(&plank(Some(0.5), Some("elm"))).unwrap()[0] - 5.5).abs() < 0.1);
}

#[test]
fn gaps_are_refused_where_they_have_no_meaning() {
    let (x, y) = ([[1.0, 1.0], [2.0, NAN], [3.0, 2.0]], [1.0, 2.0, 3.0]);
    let place = "NaN at row 1, column 1";
    assert_fails(GaussianProcessRegressor::fit(&x, &y), place);
    assert_fails(with_gaps().outputs(1).fit(&x, &y), place);
    assert_fails(with_gaps().time(1).fit(&x, &y), place);
    assert_fails(with_gaps().likelihood(Likelihood::Poisson).exposure(1).fit(&x, &y), place);
    assert_fails(with_gaps().time(7).fit(&x, &y), "no column of time 7");
    assert_fails(with_gaps().fit(&y, &[1.0, NAN, 2.0]), "y holds NaN");
    let own = GaussianProcessRegressor::builder(Rbf::new(1.0)).missing_values(true);
    assert_fails(own.fit(&x, &y), "needs the default fit");
    let Planks { table, prices } = planks(9, 2);
    assert_fails(with_gaps().missing_values(false).fit(&table, &prices), "\"length\"");
}

#[test]
fn a_gap_stands_for_any_value_of_a_sorted_column_and_no_further_column_is_taken() {
    let mut x = Vec::from_iter((0..300).map(f64::from));
    let y = Vec::from_iter(x.iter().map(|x| x + 5.0 * (x * x).sin()));
    let builder = || gaussian_process::GaussianProcessRegressor::automatic().missing_values(true);
    let at_gap = builder().fit(&x, &y).unwrap().predict_one(&[f64::NAN]).unwrap();
    // A uniform distribution over 300 has a deviation of 87.
    assert!((at_gap.mean() - 150.0).abs() < 15.0 && at_gap.observation_std() > 70.0, "{at_gap:?}");
    let average = builder().fit(&x, &y).unwrap().predict_average(&[f64::NAN]).unwrap();
    assert!(average.latent_std() > 70.0, "{average:?}");
    x[7] = f64::NAN;
    assert!(builder().fit(&x[..40], &y[..40]).unwrap().predict(&[[3.0, 37.0]]).is_err());
}

#[test]
fn draws_at_a_gap_are_those_of_the_joint_prediction_and_keep_to_the_memory_limit() {
    let x = Vec::from_iter((0..30).map(|i| [f64::from(i).sin(), f64::from(i * i).cos()]));
    let y = Vec::from_iter(x.iter().map(|[a, b]| a + b));
    let gp = GaussianProcessRegressor::automatic().missing_values(true).fit(&x, &y).unwrap();
    let query = [[0.5, f64::NAN]];
    assert_eq!(gp.draws(&query, 3, 0), gp.predict_joint(&query).unwrap().draws(3, 0));
    assert_fails(gp.draws(&query, usize::MAX, 0), "this many draws");
}

#[test]
fn a_code_in_a_column_of_numbers_is_a_gap() {
    let known = |row: usize| (row % 9 != 4).then(|| 20.0 + 10.0 * (1.7 * row as f64).sin());
    let y = Vec::from_iter((0..60).map(|row| known(row).unwrap_or(20.0) + (row as f64).cos()));
    let table = |cells: Vec<Option<f64>>| Table::new().with_numbers("temperature", cells).unwrap();
    let with_gaps = table((0..60).map(known).collect());
    let with_codes = table((0..60).map(|row| known(row).or(Some(-9999.0))).collect());
    let [expected, found] = [with_gaps, with_codes]
        .map(|x| GaussianProcessRegressor::fit(&x, &y).unwrap().predict_mean(&x).unwrap());
    assert_eq!(found, expected);

    let one_below = table((0..60).map(|row| Some(f64::from(row) - 0.999)).collect());
    assert_eq!(GaussianProcessRegressor::fit(&one_below, &y).unwrap().x()[0], -0.999);
    let depths = table((0..60).map(|row| Some(-1019.0 + 20.0 * f64::from(row))).collect());
    assert_eq!(GaussianProcessRegressor::fit(&depths, &y).unwrap().x()[1], -999.0);
}

#[test]
fn scores_leave_out_the_codes_of_the_target() {
    let x = Vec::from_iter((0..40).map(|row| f64::from(row).sqrt()));
    let mut y = Vec::from_iter(x.iter().map(|x| x.sin() + 0.1 * (99.0 * x * x).sin()));
    let gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
    let expected = gp.predict(&x[1..]).unwrap().score(&y[1..]).unwrap();
    y[0] = -9.999e20;
    let found = gp.predict(&x).unwrap().score(&y).unwrap();
    assert_eq!(found.codes, [0]);
    assert_eq!(found.to_string().lines().count(), expected.to_string().lines().count() + 1);
    assert!((found.rmse - expected.rmse).abs() < 1e-12);
    assert!((found.log_predictive_density - expected.log_predictive_density).abs() < 1e-9);
    assert_eq!(found.coverage(0.95).unwrap(), expected.coverage(0.95).unwrap());
}

#[test]
fn an_update_takes_a_code_for_a_gap_but_keeps_nines_among_their_like() {
    let table = |cells: &[f64]| Table::new().with_numbers("pressure", cells.to_vec()).unwrap();
    let x = Vec::from_iter((0..30).map(|row| 200.0 + 100.0 * f64::from(row).sin()));
    let mut gp = GaussianProcessRegressor::fit(&table(&x), &x).unwrap();
    gp.add_observations(&table(&[-999.0]), &[200.0]).unwrap();
    assert_eq!(gp.x()[(30, 1)], 1.0);
    let high = [950.0, 999.0, 1050.0];
    gp.add_observations(&table(&high), &high).unwrap();
    assert_eq!(gp.x().column(0).as_slice()[31..], high);
}

#[test]
fn a_code_among_counts_is_left_out_of_scores_and_a_plausible_value_is_not() {
    let x = Vec::from_iter((0..40).map(|row| f64::from(row).sqrt()));
    let counts = Vec::from_iter((0..40).map(|row| f64::from(row * row % 7)));
    let builder = GaussianProcessRegressor::automatic;
    let gp = builder().likelihood(Likelihood::Poisson).fit(&x, &counts).unwrap();
    assert_eq!(gp.predict(&x[..2]).unwrap().score(&[3.0, -9999.0]).unwrap().codes, [1]);

    let wide = Vec::from_iter(counts.iter().map(|count| 0.5 + 400.0 * count));
    let gp = builder().likelihood(Likelihood::Normal).fit(&x, &wide).unwrap();
    let prior = gp.predict(&[100.0, 200.0]).unwrap();
    assert_eq!(prior.score(&[999.0, 300.0]).unwrap().codes, [0; 0]);
}
