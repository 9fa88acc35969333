//! Default fits of so many rows that the model is chosen on a sample.

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::report::Finding;

use crate::common::assert_near;
use crate::data::{Random, grid, map, rmse};

/// The state-space route keeps this quick.
fn long_series() -> (Vec<f64>, Vec<f64>) {
    let x = grid(65_000, 0.01);
    let y = Random::new(0).observe(&x, 0.1, |x| (0.01 * x * x).sin());
    (x, y)
}

#[test]
fn the_starts_on_the_sample_are_reported_and_a_quick_refit_is_one_run() {
    let (x, y) = long_series();
    let builder = GaussianProcessRegressor::automatic().structure(false).varying_noise(false);
    let mut gp = builder.fit(&x, &y).unwrap();
    let report = gp.report();
    let (search, runs) = (report.search.unwrap(), gp.runs());
    let is_best = |i: &usize| {
        (0..3).all(|j| runs[*i].log_marginal_likelihood() > runs[j].log_marginal_likelihood() - 0.1)
    };
    assert_eq!((search.agreeing_starts, search.starts), ((0..3).filter(is_best).count(), 3));
    assert!(!report.findings.contains(&Finding::StartsDisagree), "{report}");

    gp.add_observations(&[300.005], &[y[30_000] + 3.0]).unwrap();
    gp.refit().unwrap();
    assert_eq!((gp.outliers(), gp.runs().len()), (vec![65_000], 1));
}

/// A model of 12,000 rows, of which three have 1 in the second column. The sample has none of those.
fn with_rare_rows(
    builder: gaussian_process::Builder<'_>,
    f: fn(&[f64; 2]) -> f64,
) -> GaussianProcessRegressor {
    let mut random = Random::new(0);
    let mut x = map(&random.uniform(12_000, 10.0), |&x| [x, 0.0]);
    for (row, at) in [(1, 2.0), (2, 5.0), (5, 8.0)] {
        x[row] = [at, 1.0];
    }
    let builder = builder.structure(false).restarts(0).memory_limit(1 << 26);
    builder.fit(&x, &random.observe(&x, 0.1, f)).unwrap()
}

#[test]
fn a_rare_output_gets_a_function_of_its_own() {
    let f = |&[x, output]: &[f64; 2]| (1.0 + 2.0 * output) * x.sin() + 10.0 * output;
    let gp = with_rare_rows(GaussianProcessRegressor::automatic().outputs(1), f);
    let queries = map(&grid(20, 0.5), |&x| [x, 1.0]);
    let found = gp.predict(&queries).unwrap();
    // The output's mean alone would leave an error of 2.
    assert!(rmse(found.mean(), &map(&queries, f)) < 1.0, "{}", gp.report());
    assert!(found.score(&map(&queries, f)).unwrap().coverage(0.95).unwrap() > 0.8);
}

#[test]
fn a_column_that_is_rarely_set_has_its_effect() {
    let f = |&[x, flag]: &[f64; 2]| x.sin() + flag;
    let gp = with_rare_rows(GaussianProcessRegressor::automatic().robust(false), f);
    assert_near("the mean", gp.predict_one(&[5.0, 1.0]).unwrap().mean(), f(&[5.0, 1.0]), 0.3);
}
