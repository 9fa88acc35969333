//! With all earlier rows the approximation is exact, and with thirty it is close.

use gaussian_process::kernel::{Constant, Kernel, Linear, Matern, Periodic, Rbf, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Error, GaussianProcessRegressor, Mean, Prediction, Route, Solver};

use crate::compare::assert_close;
use crate::pairwise::Bell;
use crate::{both, builder, matern, observe, rmse, uniform};

fn kernels() -> Vec<Box<dyn Kernel>> {
    let noise = || White::new(0.05);
    vec![
        matern(),
        (Matern::new(0.5, 0.7) + Constant::new(0.3) * Rbf::ard([0.2, 3.0])).into(),
        (Periodic::new(1.0, 0.3).on_columns(&[0]) * Rbf::new(2.0) + noise()).into(),
        (Linear::new(1.0) + noise()).into(),
        (noise() + Bell::new(0.4)).into(),
        noise().into(),
    ]
}

/// Every number that a model gives.
pub fn answers(gp: &GaussianProcessRegressor) -> Vec<f64> {
    let queries = uniform(9, 2, 5).map(|value| 1.2 * value - 0.1);
    let theta = Vec::from_iter(gp.kernel().theta().iter().map(|theta| theta + 0.1));
    let (value, mut all) = gp.log_marginal_likelihood_at(&theta).unwrap();
    all.extend([value, gp.log_marginal_likelihood()].into_iter().chain(gp.mean_coefficients()));
    let mut add = |p: &Prediction| all.extend(p.means().iter().chain(p.observation_variance()));
    add(&gp.predict(&queries).unwrap());
    add(&gp.leave_one_out().unwrap());
    add(&gp.k_fold(5, 1).unwrap());
    add(&gp.rolling_origin(20, 7).unwrap());
    gp.predict_terms(&queries).unwrap().terms.iter().for_each(|term| add(&term.prediction));
    let slopes = gp.predict_gradient(&[0.3, 0.6]).unwrap();
    all.extend(slopes.mean().iter().chain(slopes.latent_variance()));
    all.extend(gp.predict_means(&queries).unwrap().iter());
    all
}

#[test]
fn with_all_earlier_rows_every_result_is_the_dense_one() {
    for (case, kernel) in kernels().iter().enumerate() {
        let data = observe(uniform(41 + case, 2, case as u64));
        let rows = data.y.len();
        let y = DMatrix::from_columns(&[data.y.clone(), data.y.map(|y| y * y)]);
        let noise = DVector::from_fn(rows, |i, _| [0.0, 0.01, 0.3, 1e12][i % 4]);
        for mean in [Mean::Zero, Mean::Constant, Mean::Quadratic] {
            let [all_earlier, more, dense] =
                [Solver::Neighbors(rows - 1), Solver::Neighbors(usize::MAX), Solver::Dense].map(
                    |solver| {
                        builder(&**kernel, solver)
                            .mean(mean)
                            .known_noise(&noise)
                            .condition(&data.x, &y)
                            .unwrap()
                    },
                );
            let what = format!("{kernel}, {mean:?}");
            assert_eq!(all_earlier.route(), Route::Neighbors { neighbors: rows - 1 });
            assert_close(&answers(&all_earlier), &answers(&dense), 1e-8, &what);
            assert_eq!(answers(&more), answers(&dense), "{what}");
            let [found, expected] =
                [all_earlier, dense].map(|gp| gp.predict_joint(&uniform(12, 2, 9)).unwrap());
            assert_close(found.latent_covariance(), expected.latent_covariance(), 1e-5, &what);
        }
    }
}

#[test]
fn thirty_neighbours_come_close_to_the_dense_model() {
    let (data, queries) = (observe(uniform(1500, 2, 0)), uniform(300, 2, 1));
    let [near, dense] = both(&*matern(), 30, &data);
    assert!((near.log_marginal_likelihood() - dense.log_marginal_likelihood()).abs() < 5.0);
    let held_out = |gp: &GaussianProcessRegressor| {
        [gp.predict(&queries), gp.leave_one_out(), gp.k_fold(10, 0), gp.rolling_origin(900, 50)]
    };
    for (found, expected) in held_out(&near).into_iter().zip(held_out(&dense)) {
        let (found, expected) = (found.unwrap(), expected.unwrap());
        assert!(rmse(found.mean(), expected.mean()) < 0.01);
        assert_close(&found.observation_std(), &expected.observation_std(), 3e-3, "deviations");
    }
}

#[test]
fn a_joint_prediction_has_the_separate_ones_and_nearly_the_dense_covariance() {
    let data = observe(uniform(1200, 2, 0));
    // They are close together, some lie outside the data, and one is repeated.
    let mut queries = uniform(400, 2, 1).map(|value| 0.8 + 0.3 * value);
    queries.set_row(7, &queries.row(3).into_owned());
    for kernel in [matern(), (Rbf::new(0.1) + White::new(0.01)).into()] {
        let [near, dense] = both(&*kernel, 30, &data);
        let (joint, separate) =
            (near.predict_joint(&queries).unwrap(), near.predict(&queries).unwrap());
        let found = joint.latent_covariance();
        assert_close(joint.mean(), separate.mean(), 1e-12, "means");
        assert_close(&found.diagonal(), separate.latent_variance(), 1e-12, "variances");
        assert!(found.symmetric_eigenvalues().min() > -1e-12);
        let correlations =
            |c: &DMatrix<f64>| c.map_with_location(|i, j, v| v / (c[(i, i)] * c[(j, j)]).sqrt());
        let expected = correlations(dense.predict_joint(&queries).unwrap().latent_covariance());
        let error = (correlations(found) - &expected).norm() / expected.norm();
        assert!(error < 0.1, "{kernel}: {error}");
    }
}

#[test]
fn a_fit_finds_nearly_the_dense_optimum() {
    let data = observe(uniform(700, 2, 3));
    let fit = |solver| builder(&*matern(), solver).restarts(0).fit(&data.x, &data.y).unwrap();
    let (near, dense) = (fit(Solver::Neighbors(30)), fit(Solver::Dense));
    let at_near = dense.log_marginal_likelihood_at(&near.kernel().theta()).unwrap().0;
    // One standard error in each of the four hyperparameters would lose 2.
    assert!(dense.log_marginal_likelihood() - at_near < 1.0);
}

#[test]
fn a_periodic_kernel_takes_neighbours_from_other_periods() {
    let x = uniform(1500, 1, 0) * 300.0;
    let y = x.column(0).map(|x| (std::f64::consts::TAU * x).sin().powi(5));
    let kernel = Periodic::new(0.3, 1.0) + White::new(1e-3);
    let [near, dense] = both(&kernel, 20, &crate::Data { x, y });
    let loss = (dense.log_marginal_likelihood() - near.log_marginal_likelihood()) / 1500.0;
    // The twenty nearest in x lose 1.5 for each row.
    assert!(loss < 0.5, "{loss}");
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let data = observe(uniform(2000, 2, 0));
    let with = |neighbors| builder(&*matern(), Solver::Neighbors(neighbors));
    let none = with(0).condition(&data.x, &data.y);
    assert!(matches!(none, Err(Error::InvalidValue { .. })));
    let large = with(30).memory_limit(1 << 19).fit(&data.x, &data.y);
    assert!(matches!(large, Err(Error::RequestTooLarge { .. })));
}
