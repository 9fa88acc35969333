//! Reading the fitted values, and the names of columns.

use gaussian_process::kernel::{Kernel, Rbf, White};
use gaussian_process::{Error, GaussianProcessRegressor, Mean};

use crate::common::{assert_all_near, assert_mentions, values};
use crate::data::{Random, map, short_sine, surface};

#[test]
fn a_hyperparameter_is_found_by_its_label() {
    let (x, y) = short_sine();
    let kernel = Rbf::ard([2.0]) + White::new(0.1);
    let gp = GaussianProcessRegressor::builder(kernel).condition(&x, &y).unwrap();
    for (name, value) in
        [("Rbf.length_scale", 2.0), ("Rbf.length_scale[0]", 2.0), ("White.variance", 0.1)]
    {
        assert_eq!(gp.hyperparameter(name), Ok(value));
    }
    assert_mentions(
        gp.hyperparameter("noise").unwrap_err(),
        &["noise", "Rbf.length_scale[0], White.variance"],
    );
}

#[test]
fn names_follow_a_kernel_to_its_columns() {
    let kernel = Rbf::ard([2.0, 3.0]).on_columns(&[2, 0]) + White::new(0.1);
    let builder = GaussianProcessRegressor::builder(kernel).column_names(&["a", "b", "c"]);
    let gp = builder.condition(&Random::new(0).points(3, 3), &[1.0, 2.0, 3.0]).unwrap();
    assert_eq!(gp.hyperparameter("Rbf.length_scale[c]"), Ok(2.0));
    assert_eq!(gp.hyperparameter("Rbf.length_scale[1]"), Ok(3.0));
    assert!(gp.hyperparameter("Rbf.length_scale").is_err());
}

#[test]
fn names_appear_in_reports_and_errors() {
    let mut random = Random::new(1);
    let mut x = random.points(100, 3);
    let y = random.observe(&x, 0.05, |point| surface(&[point[0], point[2]]));
    let named = || GaussianProcessRegressor::automatic().column_names(&["speed", "day", "load"]);
    let gp = named().fit(&x, &y).unwrap();
    assert_mentions(gp.report(), &["length_scale[speed]", "column \"day\" has no effect"]);
    assert_eq!(gp.hyperparameter(&gp.report().hyperparameters[3].name), Ok(values(gp.kernel())[3]));
    assert_mentions(gp.predict_one(&[0.0, f64::NAN, 0.0]).unwrap_err(), &["day", "NaN"]);
    x[7][2] = f64::INFINITY;
    assert_mentions(named().fit(&x, &y).unwrap_err(), &["load", "row 7"]);
    assert!(matches!(named().fit(&y, &y), Err(Error::SizeMismatch { expected: 1, found: 3, .. })));
}

#[test]
fn an_error_in_a_named_column_has_its_cause_as_its_source() {
    let (x, y) = ([0.0, f64::INFINITY], [1.0, 2.0]);
    let cause = GaussianProcessRegressor::fit(&x, &y).unwrap_err();
    let named = GaussianProcessRegressor::automatic().column_names(&["load"]).fit(&x, &y);
    let error = named.unwrap_err();
    let source = std::error::Error::source(&error).unwrap();
    assert_eq!(source.downcast_ref(), Some(&Box::new(cause)));
}

#[test]
fn the_coefficients_of_the_mean_are_in_the_units_of_the_data() {
    let x = map(&Random::new(0).points(30, 2), |p| [100.0 + 10.0 * p[0], -3.0 * p[1]]);
    let fit = |mean, f: fn(&[f64; 2]) -> f64| {
        let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1));
        builder.mean(mean).column_names(&["a", "b"]).condition(&x, &map(&x, f)).unwrap()
    };
    let plane = fit(Mean::Linear, |[a, b]| 7.0 + 2.0 * a - 3.0 * b);
    assert_all_near("the plane", &plane.mean_coefficients(), &[7.0, 2.0, -3.0], 1e-9);
    assert_mentions(plane.report(), &["Linear, 7 + 2 a - 3 b"]);
    let bowl =
        fit(Mean::Quadratic, |[a, b]| 7.0 + 2.0 * a - 3.0 * b + 0.5 * a * a + 4.0 * a * b - b * b);
    assert_all_near("the bowl", &bowl.mean_coefficients(), &[7.0, 2.0, -3.0, 0.5, 4.0, -1.0], 1e-6);
    assert_all_near(
        "the constant",
        &fit(Mean::Constant, |_| 4.0).mean_coefficients(),
        &[4.0],
        1e-12,
    );
    assert_eq!(fit(Mean::Fixed(2.0), |_| 4.0).mean_coefficients(), [2.0]);
    assert!(fit(Mean::Zero, |_| 4.0).mean_coefficients().is_empty());
}
