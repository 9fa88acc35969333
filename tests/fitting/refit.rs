//! A refit reaches what a fresh fit reaches, and is cheap if the data have barely changed.

use gaussian_process::kernel::{Rbf, White};
use gaussian_process::{
    Builder, GaussianProcessRegressor, Inducing, Refinement, Solver, Transform,
};

use crate::common::assert_near;
use crate::data::{Random, grid, map, plain_kernel, series};
use crate::real_data::skewed;

const BUILDERS: [fn() -> Builder<'static>; 2] =
    [GaussianProcessRegressor::automatic, || GaussianProcessRegressor::builder(plain_kernel())];

#[track_caller]
fn assert_refit_is_fresh(mut gp: GaussianProcessRegressor, builder: Builder<'_>) {
    gp.refit().unwrap();
    let fresh = builder.fit(gp.x(), gp.y()).unwrap().log_marginal_likelihood();
    assert!(gp.log_marginal_likelihood() > fresh - 0.1, "{fresh} against {gp:?}");
}

#[test]
fn a_signal_that_begins_late_is_found() {
    let (x, y) = series(120, 0.25, |x, e| 0.05 * e + (x - 10.0).max(0.0).sin());
    for builder in BUILDERS {
        for rows in [43, 44, 120] {
            let mut gp = builder().fit(&x[..40], &y[..40]).unwrap();
            gp.add_observations(&x[40..rows], &y[40..rows]).unwrap();
            assert_refit_is_fresh(gp, builder());
        }
    }
}

#[test]
fn a_column_that_was_idle_comes_back() {
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let [old, new] = [0, 1].map(|_| random.points(200, 2));
        let y = random.observe(&old, 0.1, |p| (6.0 * p[0]).sin());
        let mut gp = GaussianProcessRegressor::fit(&old, &y).unwrap();
        let y = random.observe(&new, 0.1, |p| (6.0 * p[0]).sin() + (6.0 * p[1]).sin());
        gp.add_observations(&new, &y).unwrap();
        gp.remove_observations(&Vec::from_iter(0..200)).unwrap();
        assert_refit_is_fresh(gp, GaussianProcessRegressor::automatic());
    }
}

#[test]
fn one_more_row_costs_a_fraction_of_a_fit() {
    let (x, y) = series(101, 0.1, |x, e| x.sin() + 0.1 * e);
    for builder in BUILDERS {
        let mut gp = builder().fit(&x[..100], &y[..100]).unwrap();
        let fresh = gp.evaluations();
        gp.add_observations(&x[100..], &y[100..]).unwrap();
        gp.refit().unwrap();
        assert!(3 * gp.evaluations() < fresh, "{} against {fresh}", gp.evaluations());
        assert_refit_is_fresh(gp, builder());
    }
}

#[test]
fn chosen_inducing_points_follow_a_window_and_given_ones_stay() {
    let t = grid(1300, 0.025);
    let y = Random::new(0).observe(&t, 0.1, |t| t.sin());
    let slide = |inducing: Inducing, step: usize, removing: bool| {
        let builder = GaussianProcessRegressor::builder(Rbf::new(2.0) + White::new(0.01));
        let mut gp =
            builder.solver(Solver::Sparse(inducing)).condition(&t[..400], &y[..400]).unwrap();
        for (t, y) in t[400..].chunks(step).zip(y[400..].chunks(step)) {
            gp.add_observations(t, y).unwrap();
            gp.remove_observations(&Vec::from_iter((0..step).filter(|_| removing))).unwrap();
        }
        gp
    };
    for (step, removing) in [(1, false), (50, true)] {
        let at = slide(Inducing::Count(30), step, removing).predict_one(&[31.0]).unwrap();
        assert_near("the mean", at.mean(), 31f64.sin(), 0.05);
        assert!(at.latent_std() < 0.05);
    }
    let given =
        gaussian_process::nalgebra::DMatrix::from_vec(5, 1, map(&grid(5, 2.0), |t| t + 0.5));
    assert_eq!(slide(Inducing::Points(given.clone()), 100, true).inducing_points(), Some(&given));
}

#[test]
fn a_search_starts_from_the_lengths_of_a_refined_model() {
    for (x, y) in [series(60, 0.2, |x, _| x.sin()), skewed()] {
        let gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
        assert!(gp.to_builder().fit(&x, &y).is_ok_and(|again| {
            let mut firsts = again.runs().iter().map(|run| &run.trajectory().evaluations()[0]);
            firsts.any(|first| (first.values()[1].ln() - gp.kernel().theta()[1]).abs() < 1e-12)
        }));
        assert!(gp.trajectory().refinement().is_some());
    }
}

#[test]
fn a_value_that_an_update_discounts_is_still_discounted_by_a_refit() {
    let (x, y) = series(40, 0.25, |x, _| (2.3 + 2.3 * x.sin()).exp());
    let builder = GaussianProcessRegressor::automatic().transform(Transform::Log);
    let mut gp = builder.structure(false).fit(&x, &y).unwrap();
    gp.add_observations(&[4.1], &[1e-30]).unwrap();
    assert_eq!(gp.outliers(), [40]);
    gp.refit().unwrap();
    assert_eq!(gp.outliers(), [40]);
}

#[test]
fn copies_do_not_keep_a_refit_from_being_quick() {
    let (mut x, mut y) = series(100, 0.1, |x, e| x.sin() + 0.1 * e);
    y[50] = 2.0;
    x.insert(0, x[0]);
    y.insert(0, y[0]);
    let mut gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
    gp.refit().unwrap();
    assert_eq!(gp.outliers(), [51]);
    assert!(
        gp.runs().iter().all(|run| run.trajectory().refinement() != Some(Refinement::Outliers))
    );
}
