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
    assert!(report.hyperparameters.iter().all(|p| !p.fixed), "{report}");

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
    let gp = GaussianProcessRegressor::automatic().outputs(1).fit(&x, &y).unwrap();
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

/// The share of the function's values that lie within their 95% intervals.
fn coverage(gp: &GaussianProcessRegressor, queries: &[Vec<f64>], f: impl Fn(&[f64]) -> f64) -> f64 {
    let band = gp.predict(queries).unwrap().latent_interval(0.95).unwrap();
    let is_covered = |&i: &usize| (band.lower[i]..=band.upper[i]).contains(&f(&queries[i]));
    (0..queries.len()).filter(is_covered).count() as f64 / queries.len() as f64
}

fn coverage_with_costly_runs(count: usize, seed: u64) -> f64 {
    let f = |x: &[f64]| (1.0 + x[2]) * ((6.0 * x[0]).sin() + x[1]) + x[2] * x[0] * x[0];
    let mut random = Random::new(seed);
    let [cheap, costly, queries] = [(60, 0.0), (count, 1.0), (200, 1.0)]
        .map(|(count, output)| map(&random.points(count, 2), |x| vec![x[0], x[1], output]));
    let x = [cheap, costly].concat();
    let gp = GaussianProcessRegressor::automatic().outputs(2).fit(&x, &map(&x, |x| f(x))).unwrap();
    coverage(&gp, &queries, f)
}

#[test]
fn few_costly_runs_get_honest_intervals() {
    for count in 3..=5 {
        let all = Vec::from_iter((0..20).map(|seed| coverage_with_costly_runs(count, seed)));
        assert!(all.iter().sum::<f64>() / 20.0 > 0.88, "{count} runs: {all:?}");
    }
}

fn coverage_beside_a_third_output(seed: u64) -> f64 {
    let f = |x: &[f64]| {
        [(5.0 * x[0]).cos(), (5.0 * x[0] + 0.8).cos(), (2.5 * x[0]).sin()][x[1] as usize]
    };
    let mut random = Random::new(seed);
    let x = [(80, 1.0, 0.0), (40, 0.5, 1.0), (40, 1.5, 2.0)]
        .map(|(count, end, output)| tagged(&random.uniform(count, end), output))
        .concat();
    let y = random.observe(&x, 0.05, |x| f(x));
    let gp = GaussianProcessRegressor::automatic().outputs(1).fit(&x, &y).unwrap();
    coverage(&gp, &map(&grid(50, 0.01), |x| vec![0.5 + x, 1.0]), f)
}

#[test]
fn a_third_output_that_agrees_by_chance_does_not_mislead_the_second() {
    let mean = (0..8).map(coverage_beside_a_third_output).sum::<f64>() / 8.0;
    assert!(mean > 0.88, "{mean}");
}

#[test]
fn noise_that_varies_is_found_among_outputs() {
    let mut random = Random::new(0);
    let [first, second] = [150, 100].map(|count| random.uniform(count, 1.0));
    let mut observe = |x: &[f64], height: f64| {
        let errors = random.observe(x, height, |_| 0.0);
        let y =
            x.iter().zip(errors).map(|(x, e)| height * (6.0 * x).sin() + 0.03 * 10f64.powf(*x) * e);
        Vec::from_iter(y)
    };
    let gp = fit((&first, &observe(&first, 1.0)), (&second, &observe(&second, 50.0)));
    for x in [0.15, 0.85] {
        let found = gp.predict_one(&[x, 1.0]).unwrap().observation_std();
        assert!((0.7..1.5).contains(&(found / (1.5 * 10f64.powf(x)))), "{found} at {x}");
    }
}

#[test]
fn a_slope_of_an_output_continues_beyond_its_rows() {
    let mut random = Random::new(0);
    let [first, second] = [60, 60].map(|count| random.uniform(count, 10.0));
    let waves = random.observe(&first, 0.1, |x| (3.0 * x).sin());
    let rising = random.observe(&second, 0.1, |x| (4.0 * x).cos() + x);
    let found = fit((&first, &waves), (&second, &rising)).predict_one(&[20.0, 1.0]).unwrap().mean();
    assert!((found - 20.0).abs() < 3.0, "{found}");
}

/// The third has this many rows, from 0 to `end`.
fn error_of_a_third_fidelity(count: usize, end: f64, seed: u64) -> f64 {
    let f = |&[x, output]: &[f64; 2]| {
        let second = (6.0 * x).sin() + 0.5 * (17.0 * x).sin();
        [(6.0 * x).sin(), second, 1.5 * second + x][output as usize]
    };
    let mut random = Random::new(seed);
    let x = [(40, 1.0, 0.0), (30, 1.0, 1.0), (count, end, 2.0)]
        .map(|(count, end, output)| tagged(&random.uniform(count, end), output))
        .concat();
    let y = random.observe(&x, 0.01, f);
    let gp = GaussianProcessRegressor::automatic().outputs(1).fit(&x, &y).unwrap();
    let queries = tagged(&grid(100, 0.01), 2.0);
    rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, f))
}

#[test]
fn a_third_fidelity_learns_what_the_second_adds() {
    // Without that, the error would be about 0.5.
    for (count, end) in [(8, 1.0), (30, 0.6)] {
        let errors = (0..4).map(|seed| error_of_a_third_fidelity(count, end, seed));
        let mean = errors.sum::<f64>() / 4.0;
        assert!(mean < 0.1, "{count} rows: {mean}");
    }
}

/// Forrester, Sóbester and Keane (2007): the costly function is twice the cheap one, plus a line.
#[test]
fn a_few_costly_runs_find_their_weight_wherever_they_lie() {
    let costly = |x: f64| (6.0 * x - 2.0).powi(2) * (12.0 * x - 4.0).sin();
    let run = |[x, output]: [f64; 2]| {
        if output == 0.0 { 0.5 * costly(x) + 10.0 * x - 10.0 } else { costly(x) }
    };
    for seed in 0..8 {
        let design = |count, seed, output| {
            let points =
                gaussian_process::surrogate::space_filling(&[(0.0, 1.0)], count, seed).unwrap();
            points.into_iter().map(move |point| [point[0], output])
        };
        let x = Vec::from_iter(design(40, seed, 0.0).chain(design(6, seed + 50, 1.0)));
        let y = Vec::from_iter(x.iter().copied().map(run));
        let gp = GaussianProcessRegressor::automatic().outputs(1).fit(&x, &y).unwrap();
        for x in [0.1, 0.3, 0.5, 0.7, 0.9] {
            let found = gp.predict_one(&[x, 1.0]).unwrap().mean();
            assert!((found - costly(x)).abs() < 0.1, "seed {seed}: {found} at {x}");
        }
    }
}
