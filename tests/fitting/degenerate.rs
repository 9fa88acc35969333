//! Rows that were entered twice, and columns that vary only by rounding.

use gaussian_process::report::Finding;
use gaussian_process::{GaussianProcessRegressor, Mean};

use crate::common::{assert_all_relative, assert_near};
use crate::data::{map, plain_kernel, rmse, series};

#[test]
fn copies_of_a_row_are_no_proof_of_no_noise() {
    let (x, y) = series(40, 0.25, |x, e| x.sin() + 0.3 * e);
    let copied = |values: &[f64]| [values, &[4, 9, 14, 19, 24].map(|row| values[row])].concat();
    for builder in
        [GaussianProcessRegressor::automatic, || GaussianProcessRegressor::builder(plain_kernel())]
    {
        let (gp, plain) =
            (builder().fit(&copied(&x), &copied(&y)).unwrap(), builder().fit(&x, &y).unwrap());
        assert_all_relative("θ", &gp.kernel().theta(), &plain.kernel().theta(), 1e-12);
        assert_near("the noise", gp.hyperparameter("White.variance").unwrap(), 0.09, 0.03);
        assert!(rmse(&gp.predict_mean(&x).unwrap(), &map(&x, |x| x.sin())) < 0.13);
        assert_eq!(gp.report().findings, [Finding::CopiedRows { rows: Vec::from_iter(40..45) }]);
        let all = GaussianProcessRegressor::builder(gp.kernel()).condition(gp.x(), gp.y()).unwrap();
        assert_near(
            "the likelihood",
            gp.log_marginal_likelihood(),
            all.log_marginal_likelihood(),
            1e-9,
        );
    }
}

#[test]
fn equal_repeats_count_where_others_differ() {
    let gp = GaussianProcessRegressor::builder(plain_kernel());
    let gp = gp.fit(&[0.0, 0.0, 1.0, 1.0, 2.0, 3.0], &[1.0, 1.0, 2.0, 3.0, 3.0, 2.0]).unwrap();
    let searched = gp.trajectory().steps().last().unwrap().log_marginal_likelihood();
    assert_near("the likelihood", gp.log_marginal_likelihood(), searched, 1e-9);
}

#[test]
fn a_column_that_varies_by_rounding_is_constant() {
    let (x, y) = series(30, 1.0 / 3.0, |x, e| x.sin() + 0.05 * e);
    let rounded = x.iter().zip(1..).map(|(&x, i)| [x, if i % 3 == 0 { 0.1 + 0.2 } else { 0.3 }]);
    let (rounded, query) = (Vec::from_iter(rounded), [5.0, f64::from(0.3f32)]);
    for mean in [Mean::Constant, Mean::Linear, Mean::Quadratic] {
        let fit = |x| GaussianProcessRegressor::automatic().mean(mean).fit(x, &y).unwrap();
        let constant = map(&x, |&x| [x, 0.3]);
        let [found, expected] = [&rounded, &constant].map(|x| fit(x).predict_one(&query).unwrap());
        assert_near("the mean", found.mean(), expected.mean(), 1e-9);
        assert_near("the mean", found.mean(), 5f64.sin(), 0.06);
        assert_near("the deviation", found.latent_std(), expected.latent_std(), 1e-9);
    }
}
