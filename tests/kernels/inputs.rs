//! The forms that data may take, and the errors for bad data and bad kernels.

use gaussian_process::kernel::{
    Constant, Kernel, Matern, Periodic, Polynomial, Prior, Rbf, White, bounded, check, fixed, free,
};
use gaussian_process::nalgebra::{DMatrix, DVector, Matrix3x2, Vector3};
use gaussian_process::{AsRows, Builder, Error, GaussianProcessRegressor};

use crate::common::assert_mentions;

const X: [[f64; 2]; 3] = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
const Y: [f64; 3] = [1.0, 3.0, 5.0];
const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

fn builder() -> Builder<'static> {
    GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1))
}

#[track_caller]
fn assert_reads_as(expected: &DMatrix<f64>, source: &(impl AsRows + ?Sized)) {
    let gp = builder().condition(source, source).unwrap();
    assert_eq!((gp.x(), gp.y()), (expected, expected));
    assert_eq!(gp.predict_means(source), gp.predict_means(expected));
}

fn table() -> DMatrix<f64> {
    DMatrix::from_row_slice(3, 2, X.as_flattened())
}

fn column() -> DMatrix<f64> {
    DMatrix::from_column_slice(3, 1, &Y)
}

#[test]
fn sequences_are_a_column_or_rows() {
    assert_reads_as(&column(), &Y);
    assert_reads_as(&column(), &Y[..]);
    assert_reads_as(&column(), &Y.to_vec());
    assert_reads_as(&column(), &&Y[..]);
    assert_reads_as(&table(), &X);
    assert_reads_as(&table(), &X[..]);
    assert_reads_as(&table(), &X.map(Vec::from).to_vec());
    assert_reads_as(&table(), &Vec::from_iter(X.as_flattened().chunks(2)));
}

#[test]
fn nalgebra_matrices_and_views_are_themselves() {
    assert_reads_as(&column(), &DVector::from_row_slice(&Y));
    assert_reads_as(&column(), &Vector3::from(Y));
    assert_reads_as(&column(), &table().column(0));
    assert_reads_as(&table(), &Matrix3x2::from_row_slice(X.as_flattened()));
    let padded = table().insert_row(0, 9.0).insert_column(1, 9.0);
    assert_reads_as(&table(), &padded.view_with_steps((1, 0), (3, 2), (0, 1)));
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_arrays_and_views_are_themselves() {
    use ndarray::{ArrayRef1, ArrayRef2, arr1, arr2, s};

    assert_reads_as(&column(), &arr1(&Y));
    assert_reads_as(&column(), &arr2(&X).column(0));
    assert_reads_as(&column(), &arr1(&[5.0, 3.0, 1.0]).slice(s![..;-1]));
    assert_reads_as(&table(), &arr2(&X));
    assert_reads_as(&table(), &arr2(&[Y, [2.0, 4.0, 6.0]]).t());
    assert_reads_as(&column(), &arr1(&Y) as &ArrayRef1<f64>);
    assert_reads_as(&table(), &arr2(&X) as &ArrayRef2<f64>);
}

#[cfg(feature = "ndarray")]
#[test]
fn so_are_those_of_ndarray_0_16() {
    use ndarray_016::{arr1, arr2};

    assert_reads_as(&column(), &arr1(&Y));
    assert_reads_as(&column(), &arr2(&X).column(0));
    assert_reads_as(&table(), &arr2(&X));
    assert_reads_as(&table(), &arr2(&[Y, [2.0, 4.0, 6.0]]).t());
}

/// The error that `fit` and `condition` both give, with a kernel and without one.
#[track_caller]
fn data_error(x: &impl AsRows, y: &impl AsRows, noise: &[f64]) -> Error {
    let builders =
        || [builder(), GaussianProcessRegressor::automatic()].map(|b| b.known_noise(noise));
    let [first, second] = builders().map(|builder| builder.fit(x, y).unwrap_err());
    let [third, fourth] = builders().map(|builder| builder.condition(x, y).unwrap_err());
    assert_eq!([second, third, fourth].map(|e| e.to_string()), [&first; 3].map(Error::to_string));
    first
}

#[test]
fn a_value_that_is_not_finite_is_located() {
    let gp = builder().condition(&X, &Y).unwrap();
    for bad in NOT_FINITE {
        let (x, text) = ([X[0], X[1], [5.0, bad]], bad.to_string());
        assert_mentions(data_error(&x, &Y, &Y), &["x holds", &text, "row 2, column 1"]);
        assert_mentions(data_error(&X, &[1.0, bad, 0.0], &Y), &["y holds", "row 1, column 0"]);
        assert_mentions(data_error(&X, &Y, &[1.0, bad, 0.0]), &["noise holds", "row 1"]);
        assert_mentions(gp.predict(&x).unwrap_err(), &["quer", "row 2, column 1"]);
        assert_mentions(gp.predict_mean(&x).unwrap_err(), &["quer", "row 2, column 1"]);
        assert_mentions(gp.predict_one(&x[2]).unwrap_err(), &["quer", "row 0, column 1"]);
    }
}

#[test]
fn a_wrong_shape_is_named_with_both_sizes() {
    assert_mentions(data_error(&X, &[1.0, 2.0], &Y), &["rows of y", "expected 3, found 2"]);
    assert_mentions(data_error(&X, &Y, &[1.0]), &["known noise", "expected 3, found 1"]);
    assert_mentions(data_error(&[0.0; 0], &[0.0; 0], &[]), &["x has 0 rows"]);
    assert_mentions(data_error(&[[0.0; 0]; 3], &Y, &Y), &["x has 3 rows and 0 columns"]);
    assert_mentions(data_error(&X, &[[0.0; 0]; 3], &Y), &["y has 3 rows and 0 columns"]);
    let ragged = [vec![1.0, 2.0], vec![3.0, 4.0], vec![5.0]];
    assert_eq!(
        data_error(&ragged, &Y, &Y),
        Error::Ragged { array: "x", row: 2, expected: 2, found: 1 }
    );

    let gp = builder().condition(&[[0.0; 3], [1.0; 3]], &[0.0, 1.0]).unwrap();
    for error in [
        gp.predict(&X).unwrap_err(),
        gp.predict_mean(&X).unwrap_err(),
        gp.predict_one(&X[0]).unwrap_err(),
    ] {
        assert_mentions(error, &["columns", "expected 3, found 2"]);
    }
}

#[test]
fn a_negative_known_noise_is_located() {
    assert_mentions(data_error(&X, &Y, &[0.1, 0.0, -0.5]), &["known noise", "-0.5", "row 2"]);
}

#[test]
fn an_invalid_kernel_is_named_by_every_entry_point() {
    let with_prior = |prior| Rbf::new(free(1.0).with_prior(prior)).boxed();
    let cases: [(Box<dyn Kernel>, &[&str]); 19] = [
        (Rbf::ard([1.0, 1.0]).into(), &["length scales", "expected 3, found 2"]),
        (Rbf::ard([1.0]).into(), &["length scales", "expected 3, found 1"]),
        (Rbf::ard([1.0; 3]).on_columns(&[0, 1]).into(), &["expected 2, found 3"]),
        (Rbf::new(-1.0).into(), &["Rbf.length_scale is -1", "positive"]),
        (Rbf::new(fixed(0.0)).into(), &["Rbf.length_scale is 0"]),
        ((Rbf::new(1.0) * Rbf::new(f64::INFINITY)).into(), &["Rbf#2.length_scale is inf"]),
        ((Rbf::new(1.0) + White::new(f64::NAN)).into(), &["White.variance is NaN"]),
        ((Rbf::new(1.0) + White::new(-0.1)).into(), &["White.variance is -0.1"]),
        (Periodic::new(1.0, 0.0).into(), &["Periodic.period is 0"]),
        (Matern::new(0.0, 1.0).into(), &["ν of Matern is 0"]),
        (Matern::new(f64::NAN, 1.0).into(), &["ν of Matern is NaN"]),
        (Polynomial::new(0, 1.0).into(), &["degree", "from 1 to 64"]),
        (Rbf::new(1.0).pow(-1.0).into(), &["exponent", "-1"]),
        (Rbf::new(1.0).on_columns(&[3]).into(), &["no column 3"]),
        (Rbf::new(1.0).on_columns(&[]).into(), &["columns", "at least 1"]),
        (Constant::new(bounded(1.0, 2.0, 0.5)).into(), &["Constant.variance", "[2.0, 0.5]"]),
        (Constant::new(bounded(1.0, f64::NAN, 2.0)).into(), &["Constant.variance", "[NaN, 2.0]"]),
        (with_prior(Prior::log_normal(1.0, 0.0)), &["deviation of a log-normal prior"]),
        (with_prior(Prior::gamma(-2.0, 1.0)), &["shape of a gamma prior is -2"]),
    ];
    let x = [[0.0; 3], [1.0; 3], [2.0; 3]];
    for (kernel, words) in cases {
        let builder = || GaussianProcessRegressor::builder(kernel.clone());
        assert_mentions(builder().fit(&x, &Y).unwrap_err(), words);
        assert_mentions(builder().condition(&x, &Y).unwrap_err(), words);
        assert_mentions(check(&*kernel, &x).unwrap_err(), words);
    }
}
