//! Several outputs or fidelities, told apart by a column.

use gaussian_process::GaussianProcessRegressor;

use crate::common::assert_mentions;
use crate::data::{Random, grid, map, rmse, series};

fn tagged(x: &[f64], output: f64) -> Vec<[f64; 2]> {
    map(x, |&x| [x, output])
}

fn fit(first: (&[f64], &[f64]), second: (&[f64], &[f64])) -> GaussianProcessRegressor {
    let (x, y) =
        ([tagged(first.0, 0.0), tagged(second.0, 1.0)].concat(), [first.1, second.1].concat());
    GaussianProcessRegressor::automatic().outputs(1).fit(&x, &y).unwrap()
}

#[test]
fn an_output_that_is_missing_in_some_rows_is_filled_in() {
    let (x, sines) = series(40, 0.25, |x, e| x.sin() + 0.05 * e);
    let (_, cosines) = series(40, 0.25, |x, e| x.cos() + 0.05 * e);
    let every_second =
        |values: &[f64], first| Vec::from_iter(values.iter().copied().skip(first).step_by(2));
    let gp = fit((&x, &sines), (&every_second(&x, 1), &every_second(&cosines, 1)));
    let missing = every_second(&x, 0);
    let error =
        rmse(&gp.predict_mean(&tagged(&missing, 1.0)).unwrap(), &map(&missing, |x| x.cos()));
    assert!(error < 0.04, "{error}");
}

#[test]
fn cheap_runs_sharpen_a_costly_function_of_other_units_and_sign() {
    let mut random = Random::new(3);
    let (many, few, queries) =
        (random.uniform(60, 10.0), [0.5, 2.0, 4.1, 5.2, 7.7, 9.4], random.uniform(200, 10.0));
    let cheap = |x: &f64| (2.0 * x).sin() * (1.0 + 0.1 * x);
    let costly = |x: &f64| 5e3 - 300.0 * cheap(x) + 4.0 * x;
    let mut gp = fit((&many, &map(&many, cheap)), (&few, &map(&few, costly)));
    let scores = gp.predict(&tagged(&queries, 1.0)).unwrap().score(&map(&queries, costly)).unwrap();
    assert!(scores.rmse < 3.0 && scores.coverage(0.95).unwrap() > 0.88, "{scores}");
    let report = gp.report();
    let claim = |text: &String| {
        text.strip_prefix("Outputs 0 and 1 have a correlation of ")?
            .trim_end_matches('.')
            .parse()
            .ok()
    };
    assert!(report.chosen.iter().find_map(claim).is_some_and(|it: f64| it < -0.9), "{report}");

    assert_mentions(gp.predict(&[[1.0, 2.0]]).unwrap_err(), &["output", "2"]);
    assert_mentions(gp.predict_one(&[1.0, 0.5]).unwrap_err(), &["output", "0.5"]);
    gp.add_observations(&[[3.0, 1.0]], &[costly(&3.0)]).unwrap();
    gp.refit().unwrap();
    assert!((gp.predict_one(&[3.0, 1.0]).unwrap().mean() - costly(&3.0)).abs() < 0.5);
}

#[test]
fn an_unrelated_output_does_no_harm() {
    let (mut together, mut alone) = (0.0, 0.0);
    for seed in 0..8 {
        let mut random = Random::new(seed);
        let [other, own, queries] = [80, 25, 200].map(|count| random.uniform(count, 10.0));
        let (unrelated, y) = (
            random.observe(&other, 30.0, |x| 100.0 * (3.3 * x).cos()),
            random.observe(&own, 0.1, |x| x.sin()),
        );
        let truth = map(&queries, |x| x.sin());
        together += rmse(
            &fit((&other, &unrelated), (&own, &y)).predict_mean(&tagged(&queries, 1.0)).unwrap(),
            &truth,
        );
        alone += rmse(
            &GaussianProcessRegressor::fit(&own, &y).unwrap().predict_mean(&queries).unwrap(),
            &truth,
        );
    }
    assert!(together < 1.1 * alone, "{together} against {alone}");
}

#[test]
fn the_report_calls_the_function_very_smooth_only_if_the_kernel_was_changed() {
    let (times, y) = series(40, 0.25, |x, _| x.sin());
    let x = Vec::from_iter(
        times.iter().zip([0.0, 1.0].iter().cycle()).map(|(&time, &output)| [time, output]),
    );
    for structure in [false, true] {
        let gp = GaussianProcessRegressor::automatic().outputs(1).structure(structure).fit(&x, &y);
        assert_eq!(gp.unwrap().report().to_string().contains("very smooth"), structure);
    }
}

#[test]
fn outliers_are_judged_within_each_output() {
    let (many, mut small) = series(100, 0.1, |x, e| 1.0 + 0.1 * x.sin() + 0.005 * e);
    let (few, large) = series(10, 1.0, |x, e| 1000.0 + 50.0 * x.sin() + e);
    // This is within the range of y as a whole.
    small[40] = 500.0;
    let (x, y) = ([tagged(&many, 0.0), tagged(&few, 1.0)].concat(), [small, large].concat());
    let gp = GaussianProcessRegressor::automatic().outputs(1).robust(true).fit(&x, &y).unwrap();
    assert_eq!(gp.outliers(), [40]);
    let found = gp.predict_one(&[4.5, 1.0]).unwrap().mean();
    assert!((found - (1000.0 + 50.0 * 4.5f64.sin())).abs() < 3.0, "{}", gp.report());
}

#[test]
fn a_peak_among_few_costly_runs_is_kept() {
    let costly = |x: &f64| (6.0 * x - 2.0).powi(2) * (12.0 * x - 4.0).sin();
    let (many, few) = (grid(8, 0.1), [0.1, 0.2, 0.3, 0.35, 0.4, 0.45, 0.5, 1.0]);
    let cheap = map(&many, |x| 0.5 * costly(x) + 10.0 * x);
    let gp = fit((&many, &cheap), (&few, &map(&few, costly)));
    assert!(gp.outliers().is_empty(), "{}", gp.report());
}
