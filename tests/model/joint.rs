//! Joint distributions, and draws from them.

use gaussian_process::JointPrediction;
use gaussian_process::kernel::{Constant, Linear};
use gaussian_process::nalgebra::{DMatrix, DVector};

use crate::cases::{cases, inputs, smooth_kernel, targets};
use crate::compare::assert_close;
use crate::textbook::{covariance, noise, normal_log_density};

const DRAWS: usize = 4000;

/// Asserts that the sample's moments are within five standard errors of these.
#[track_caller]
fn assert_moments(draws: &DMatrix<f64>, mean: &DVector<f64>, expected: &DMatrix<f64>, name: &str) {
    let errors = DMatrix::from_fn(mean.len(), DRAWS, |i, j| draws[(i, j)] - mean[i]);
    let (found, reach) = (&errors * errors.transpose() / DRAWS as f64, 5.0 / (DRAWS as f64).sqrt());
    for i in 0..mean.len() {
        assert!(errors.row(i).mean().abs() <= reach * expected[(i, i)].sqrt(), "{name}: mean {i}");
        for j in 0..=i {
            let spread = (expected[(i, i)] * expected[(j, j)] + expected[(i, j)].powi(2)).sqrt();
            let error = (found[(i, j)] - expected[(i, j)]).abs();
            assert!(error <= reach * spread, "{name}: covariance ({i}, {j})");
        }
    }
}

#[test]
fn the_joint_posterior_and_its_density_are_the_textbook_s() {
    for case in cases() {
        let (queries, tolerance, name) = (case.queries(), case.tolerance(), &case.name);
        let (expected, y) = (case.solved.posterior(&queries), targets(&queries, 1));
        let all = case.gp.predict_joint(&queries).unwrap();
        for (target, mean) in expected.means.column_iter().enumerate() {
            let joint = all.target(target).unwrap();
            assert_close(joint.mean(), mean, tolerance, name);
            assert_close(joint.latent_covariance(), &expected.latent, tolerance, name);
            assert_close(&joint.observation_covariance(), &expected.observation(), tolerance, name);
            let density = normal_log_density(&(y.column(0) - mean), &expected.observation());
            assert_close([&joint.log_density(&y).unwrap()], [&density], tolerance, name);
        }
    }
}

#[test]
fn a_large_covariance_is_right_and_exactly_symmetric() {
    for case in &cases()[12..16] {
        let queries = inputs(300..510, 1) * 1.5;
        let joint = case.gp.predict_joint(&queries).unwrap();
        let found = joint.latent_covariance();
        assert_close(found, &case.solved.posterior(&queries).latent, case.tolerance(), &case.name);
        assert_eq!(*found, found.transpose());
    }
}

#[test]
fn a_model_s_prior_is_its_kernel_around_its_mean_function() {
    for case in cases() {
        let (queries, kernel) = (case.queries(), case.gp.kernel());
        let prior = case.gp.prior(&queries).unwrap();
        let means = case.solved.part(&Constant::new(0.0), true, &queries).means;
        assert_close(prior.mean(), means.column(0), case.tolerance(), &case.name);
        let expected = covariance(kernel, &queries, &queries);
        assert_close(prior.latent_covariance(), &expected, 1e-13, &case.name);
    }
}

/// The queries repeat a point, so the latent covariance is singular.
#[test]
fn posterior_draws_have_the_posterior_s_moments() {
    for case in cases().iter().step_by(3) {
        let joint = case.gp.predict_joint(&case.queries()).unwrap();
        let expected = case.solved.posterior(&case.queries());
        let (latent, mean) = (joint.draws(DRAWS, 1).unwrap(), expected.means.column(0).into());
        assert_moments(&latent, &mean, &expected.latent, &case.name);
        assert_close(latent.row(0), latent.row(1), 1e-6, &case.name);
        let observed = joint.observation_draws(DRAWS, 2).unwrap();
        assert_moments(&observed, &mean, &expected.observation(), &case.name);
    }
}

#[test]
fn prior_draws_have_the_kernel_s_moments() {
    let (kernel, x, zero) = (smooth_kernel(), inputs(0..30, 1), DVector::zeros(30));
    let (prior, latent) =
        (JointPrediction::prior(&*kernel, &x).unwrap(), covariance(&*kernel, &x, &x));
    assert_moments(&prior.draws(DRAWS, 3).unwrap(), &zero, &latent, "latent");
    let observed = latent + DMatrix::from_diagonal(&noise(&*kernel, &x));
    assert_moments(&prior.observation_draws(DRAWS, 4).unwrap(), &zero, &observed, "observed");
}

#[test]
fn draws_of_rank_one_are_lines_and_those_of_rank_zero_are_the_mean() {
    let x = [0.0, 1.0, 2.0, -3.0];
    let lines = JointPrediction::prior(&Linear::new(2.0), &x).unwrap().draws(5, 0).unwrap();
    for line in lines.column_iter() {
        assert_ne!(line[1], 0.0);
        assert_close(line, &x.map(|x| x * line[1]), 1e-14, "line");
    }
    let nothing = JointPrediction::prior(&Constant::new(0.0), &x).unwrap();
    assert_eq!(nothing.draws(5, 0).unwrap(), DMatrix::zeros(4, 5));
}

#[test]
fn the_seed_decides_the_draws() {
    let joint = cases()[0].gp.predict_joint(&cases()[0].queries()).unwrap();
    assert_eq!(joint.draws(3, 7), joint.draws(3, 7));
    assert_ne!(joint.draws(3, 7), joint.draws(3, 8));
    assert_eq!(joint.draws(0, 7).unwrap().shape(), (8, 0));
}
