//! Runs that fail, and give a penalty in place of a value.

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::surrogate::{Goal, space_filling};

use crate::data::{grid, map};
use crate::suggest::search;

/// The least value in a loop on the unit cube.
fn least(columns: usize, first: usize, steps: u64, seed: u64, f: impl Fn(&[f64]) -> f64) -> f64 {
    let bounds = vec![(0.0, 1.0); columns];
    let x = space_filling(&bounds, first, seed).unwrap();
    let gp = GaussianProcessRegressor::fit(&x, &map(&x, |x| f(x))).unwrap();
    search(gp, &bounds, Goal::Minimize, steps, f).y().min()
}

/// Its minimum of 0 lies on the edge of the runs that fail.
fn cliff(x: &[f64], penalty: f64) -> f64 {
    if x[0] > 0.8 { penalty } else { 0.8 - x[0] + (x[1] - 0.4).powi(2) }
}

fn bowl(x: &[f64], penalty: f64) -> f64 {
    let square = |(j, x): (usize, &f64)| (x - if j < 2 { 0.55 } else { 0.3 }).powi(2);
    if x[0] + x[1] > 1.2 { penalty } else { x.iter().enumerate().map(square).sum() }
}

#[test]
fn an_optimum_on_the_edge_of_failure_is_found_whatever_the_penalty() {
    for (penalty, seed) in [3.0, 1000.0, 9999.0, 1e30, 1e300].into_iter().zip(0..) {
        let found = least(2, 8, 30, seed, |x| cliff(x, penalty));
        assert!(found < 0.02, "{found} with the penalty {penalty}");
    }
}

#[test]
fn an_optimum_near_failures_is_found_in_ten_columns() {
    for (penalty, seed) in [100.0, 1e30].into_iter().zip(0..) {
        let found = least(10, 22, 50, seed, |x| bowl(x, penalty));
        assert!(found < 0.01, "{found} with the penalty {penalty}");
    }
}

#[test]
fn the_process_is_that_of_the_runs_that_succeeded() {
    let x = space_filling(&[(0.0, 1.0); 2], 40, 0).unwrap();
    let gp = GaussianProcessRegressor::fit(&x, &map(&x, |x| cliff(x, 1000.0))).unwrap();
    assert_eq!(gp.rare_rows(), Vec::from_iter((0..40).filter(|&row| x[row][0] > 0.8)));
    let found = gp.process().unwrap().predict_one(&[0.79, 0.9]).unwrap().mean();
    assert!((gp.transform().inverse(found) - 0.26).abs() < 0.01, "{found}");
}

#[test]
fn a_costly_output_avoids_the_runs_that_failed() {
    let f = |x: &[f64]| if x[2] == 1.0 { cliff(x, 1e6) } else { x[1] * x[1] - 2.0 * x[0] };
    let bounds = |output| [(0.0, 1.0), (0.0, 1.0), (output, output)];
    let x = [(0.0, 20), (1.0, 12)].map(|(it, count)| space_filling(&bounds(it), count, 0).unwrap());
    let x = x.concat();
    let gp = GaussianProcessRegressor::automatic().outputs(2).fit(&x, &map(&x, |x| f(x))).unwrap();
    let gp = search(gp, &bounds(1.0), Goal::Minimize, 15, f);
    assert!(gp.y().rows(32, 15).min() < 0.02, "{}", gp.y());
    let cheap = gp.predict_one(&[0.95, 0.5, 0.0]).unwrap().mean();
    assert!((cheap - f(&[0.95, 0.5, 0.0])).abs() < 0.01, "{cheap}");
}

#[test]
fn a_penalty_bends_nothing_however_many_of_the_first_runs_have_it() {
    let x = grid(8, 1.0);
    for failed in 2..=5 {
        let y = map(&x, |&x| if x < f64::from(failed) { 1e30 } else { x.sqrt() });
        let gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
        let found = gp.process().unwrap().predict_one(&[6.5]).unwrap().mean();
        assert!((gp.transform().inverse(found) - 6.5f64.sqrt()).abs() < 0.1, "{failed}: {found}");
    }
}
