//! Layouts of x that mislead a search for neighbours.

use gaussian_process::Solver;
use gaussian_process::kernel::{
    Categorical, Constant, Coregion, Kernel, Matern, Rbf, Spatial, White,
};
use gaussian_process::nalgebra::{DMatrix, DVector};

use crate::{Data, both, builder, matern, observe, rmse, surface, uniform};

/// Asserts that the error of the predictions is at most this multiple of the dense model's.
#[track_caller]
fn assert_near_dense(kernel: &dyn Kernel, x: DMatrix<f64>, queries: &DMatrix<f64>, multiple: f64) {
    let [found, expected] = both(kernel, 30, &observe(x)).map(|gp| {
        assert!(gp.leave_one_out().unwrap().observation_std().min() >= 0.1 - 1e-9);
        rmse(gp.predict(queries).unwrap().mean(), &surface(queries))
    });
    assert!(found < multiple * expected, "{found} against {expected}");
}

#[test]
fn a_grid_with_tied_distances() {
    let x = DMatrix::from_fn(1600, 2, |i, j| [i % 40, i / 40][j] as f64 / 39.0);
    assert_near_dense(&*matern(), x, &uniform(200, 2, 1), 1.02);
}

#[test]
fn repeated_rows_and_tight_clusters() {
    for width in [0.0, 1e-9, 1e-3] {
        let (sites, offsets) = (uniform(16, 2, 0) * 0.3, uniform(2400, 2, 1));
        let x = DMatrix::from_fn(2400, 2, |i, j| sites[(i % 16, j)] + width * offsets[(i, j)]);
        assert_near_dense(&*matern(), x, &(uniform(200, 2, 2) * 0.3), 1.15);
    }
}

#[test]
fn repeated_readings_on_the_date_line() {
    // Twelve stations around the equator. The first is at −180° in one reading and at 180° in the next.
    let longitude = |i: usize| if i % 24 == 12 { 180.0 } else { 30.0 * (i % 12) as f64 - 180.0 };
    let x = DMatrix::from_fn(480, 2, |i, j| [0.0, longitude(i)][j]);
    let y = DVector::from_fn(480, |i, _| longitude(i).to_radians().cos());
    let kernel = Spatial::on_sphere(1.5, 0, 1, 3000.0) + White::new(0.01);
    let [found, expected] = both(&kernel, 10, &Data { x, y })
        .map(|gp| gp.predict_mean(&[[0.0, 180.0], [0.0, 0.0]]).unwrap());
    assert!((&found - &expected).amax() < 0.01, "{found} against {expected}");
}

#[test]
fn a_column_of_levels() {
    let with_levels =
        |x: DMatrix<f64>| x.map_with_location(|_, j, v| [v, (4.0 * v).floor() / 4.0][j]);
    assert_near_dense(
        &*matern(),
        with_levels(uniform(1500, 2, 0)),
        &with_levels(uniform(200, 2, 1)),
        1.05,
    );
}

#[test]
fn a_column_of_labels() {
    let labelled = |x: DMatrix<f64>| x.map_with_location(|_, j, v| [v, (6.0 * v).floor()][j]);
    let kernel = Matern::ard(1.5, [0.25, 1e200]) * Categorical::new(1).with_length_scale(0.5)
        + White::new(0.01);
    assert_near_dense(&kernel, labelled(uniform(1800, 2, 0)), &labelled(uniform(200, 2, 1)), 1.05);
}

#[test]
fn fifty_columns_of_which_two_matter() {
    let lengths = (0..50).map(|j| if j < 2 { 0.3 } else { 100.0 });
    let kernel = Constant::new(0.8) * Matern::ard(1.5, lengths) + White::new(0.01);
    assert_near_dense(&kernel, uniform(1500, 50, 0), &uniform(200, 50, 1), 1.05);
}

#[test]
fn a_smooth_function_without_noise_is_interpolated() {
    let (x, queries) = (uniform(3000, 2, 0), uniform(100, 2, 1));
    let gp = builder(&Rbf::new(0.15), Solver::Neighbors(30)).condition(&x, &surface(&x)).unwrap();
    assert!(rmse(gp.predict(&queries).unwrap().mean(), &surface(&queries)) < 1e-5);
    assert!(gp.predict_joint(&queries).unwrap().latent_covariance().amax() < 1e-8);
    assert!(
        rmse(gp.rolling_origin(2900, 1).unwrap().mean(), &surface(&x.rows(2900, 100).into()))
            < 1e-4
    );
}

#[test]
fn one_point_many_times_and_queries_far_away() {
    let Data { x, y } = observe(DMatrix::from_element(500, 2, 0.5));
    let gp = builder(&*matern(), Solver::Neighbors(10)).condition(&x, &y).unwrap();
    let means = gp.predict_mean(&[[0.5, 0.5], [1e300, -1e300]]).unwrap();
    assert!(means.iter().all(|mean| (mean - y.mean()).abs() < 0.05), "{means}");
}

#[test]
fn a_rare_output_is_predicted_nearly_as_the_exact_model_would() {
    let mut x = uniform(2000, 2, 0);
    (0..2000).for_each(|row| x[(row, 1)] = f64::from(row < 12));
    let f = |t: f64, output: f64| (1.0 + output) * (9.0 * t).sin() + output * (4.0 * t).cos();
    let y =
        DVector::from_fn(2000, |i, _| f(x[(i, 0)], x[(i, 1)]) + 0.05 * (i as f64).powi(2).sin());
    let term = |length: f64, weights: [f64; 2]| {
        Matern::new(2.5, length).on_columns(&[0])
            * Coregion::new(1, &[(0.0, weights[0]), (1.0, weights[1])])
    };
    let kernel = term(0.2, [1.0, 2.0]) + term(0.6, [0.0, 1.0]) + White::new(0.001);
    let queries = DMatrix::from_fn(50, 2, |i, j| if j == 0 { i as f64 / 49.0 } else { 1.0 });
    let [near, exact] = both(&kernel, 20, &Data { x, y }).map(|gp| gp.predict(&queries).unwrap());
    // The exact model knows more, so its mean should lie within the other's interval.
    let band = near.latent_interval(0.95).unwrap();
    assert!(band.lower < *exact.mean() && *exact.mean() < band.upper);
    assert!(near.observation_std().sum() < 1.5 * exact.observation_std().sum());
}
