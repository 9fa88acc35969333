//! Closed-form validation, against conditioning anew without the rows.

use gaussian_process::kernel::{Rbf, White};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{Error, GaussianProcessRegressor, Mean};

use crate::cases::{Case, Way, cases, inputs, smooth_kernel};
use crate::compare::assert_close;
use crate::textbook::Posterior;

fn predicted_from(case: &Case, known: &[usize], held_out: &[usize]) -> Posterior {
    let held_out = case.textbook.on_rows(held_out);
    let mut posterior = case.textbook.on_rows(known).solve().posterior(&held_out.x);
    if let Some(noise) = held_out.known_noise {
        posterior.noise += noise;
    }
    posterior
}

#[test]
fn leave_one_out_is_conditioning_without_the_row() {
    for (number, case) in cases().iter().enumerate() {
        let (found, rows) = (case.gp.leave_one_out().unwrap(), case.gp.x().nrows());
        let stride = if case.way == Way::LowRank { 150 } else { 7 };
        for row in (number % stride..rows).step_by(stride) {
            let others = Vec::from_iter((0..rows).filter(|&other| other != row));
            let expected = predicted_from(case, &others, &[row]);
            expected.assert_is_at(&found, &[row], case.tolerance(), &case.name);
        }
    }
}

#[test]
fn leaving_groups_out_is_conditioning_without_each_group() {
    for case in cases() {
        let rows = case.gp.x().nrows();
        let label = |row: usize| {
            if row.is_multiple_of(11) { "few" } else { ["most", "most", "some"][row % 3] }
        };
        let found = case.gp.leave_groups_out(&Vec::from_iter((0..rows).map(label))).unwrap();
        for group in ["few", "some", "most"] {
            let (held_out, others): (Vec<_>, Vec<_>) = (0..rows).partition(|&i| label(i) == group);
            let expected = predicted_from(case, &others, &held_out);
            expected.assert_is_at(&found, &held_out, case.tolerance(), &case.name);
        }
    }
}

#[test]
fn k_fold_leaves_out_seeded_groups_of_equal_size() {
    // With a unit vector as each target, a prediction is the weight that it gives to each row.
    let gp = GaussianProcessRegressor::builder(smooth_kernel());
    let gp = gp.condition(&inputs(0..14, 1), &DMatrix::identity(14, 14)).unwrap();
    let found = gp.k_fold(4, 5).unwrap();
    let first_unused = |row| found.means().row(row).iter().position(|w| w.abs() < 1e-11).unwrap();
    let labels = Vec::from_iter((0..14).map(first_unused));
    let mut sizes = Vec::from_iter((0..14).map(|i| labels.iter().filter(|&&l| l == i).count()));
    sizes.sort_unstable();
    assert_eq!(sizes[10..], [3, 3, 4, 4]);
    let expected = gp.leave_groups_out(&labels).unwrap();
    assert_close(&found.means(), &expected.means(), 1e-10, "means");
    assert_eq!(gp.k_fold(4, 5).unwrap(), found);
    assert_ne!(gp.k_fold(4, 6).unwrap(), found);
}

#[test]
fn a_fold_for_each_row_is_leave_one_out() {
    for case in cases() {
        let folds = case.gp.k_fold(case.gp.x().nrows(), 0).unwrap();
        let single = case.gp.leave_one_out().unwrap();
        assert_close(&folds.means(), &single.means(), 1e-10, &case.name);
        assert_close(folds.latent_variance(), single.latent_variance(), 1e-10, &case.name);
    }
}

#[test]
fn rolling_origin_predicts_each_block_from_the_rows_before_it() {
    for case in cases() {
        let rows = case.gp.x().nrows();
        let (first, block) = if case.way == Way::LowRank { (201, 5) } else { (12, 7) };
        let found = case.gp.rolling_origin(first, block).unwrap();
        assert_eq!(found.mean().len(), rows - first);
        for start in (first..rows).step_by(block) {
            let next = Vec::from_iter(start..rows.min(start + block));
            let expected = predicted_from(case, &Vec::from_iter(0..start), &next);
            let at = Vec::from_iter(next.iter().map(|row| row - first));
            expected.assert_is_at(&found, &at, case.tolerance(), &case.name);
        }
    }
}

#[test]
fn rolling_origin_leaves_out_a_slope_until_the_past_determines_it() {
    let builder =
        || GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1)).mean(Mean::Linear);
    let x = Vec::from_iter((0..12).map(|i| [f64::from(i), f64::from(i >= 7)]));
    let y = Vec::from_iter(x.iter().map(|[time, step]| time.sin() + 3.0 * step));
    let found = builder().condition(&x, &y).unwrap().rolling_origin(4, 1).unwrap();
    for row in 4..12 {
        let past = builder().condition(&x[..row], &y[..row]).unwrap();
        let expected = past.predict_one(&x[row]).unwrap();
        let found = [found.mean()[row - 4], found.latent_variance()[row - 4]];
        assert_close(&found, &[expected.mean(), expected.latent_variance()], 1e-10, "a forecast");
    }
}

#[test]
fn a_row_that_alone_determines_a_slope_is_predicted_without_that_slope() {
    let builder =
        || GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1)).mean(Mean::Linear);
    let x = [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0], [3.0, 0.0], [1.5, 1.0]];
    let y = [0.3, 0.9, 1.1, 2.0, 5.0];
    let found = builder().condition(&x, &y).unwrap().leave_one_out().unwrap();
    let expected = builder().condition(&x[..4], &y[..4]).unwrap().predict_one(&x[4]).unwrap();
    let found = [found.mean()[4], found.latent_variance()[4]];
    assert_close(&found, &[expected.mean(), expected.latent_variance()], 1e-12, "the last row");
}

#[test]
fn impossible_splits_are_errors() {
    let gp = GaussianProcessRegressor::builder(smooth_kernel()).mean(Mean::Quadratic);
    let gp = gp.condition(&[0.0, 1.0, 2.0], &[1.0, 0.0, 2.0]).unwrap();
    for result in [
        gp.k_fold(1, 0),
        gp.k_fold(4, 0),
        gp.leave_groups_out(&[1, 1, 1]),
        gp.rolling_origin(0, 1),
        gp.rolling_origin(3, 1),
        gp.rolling_origin(2, 0),
    ] {
        assert!(matches!(result, Err(Error::InvalidValue { .. })), "{result:?}");
    }
    assert!(matches!(gp.leave_groups_out(&[1, 2]), Err(Error::SizeMismatch { .. })));
    assert_eq!(gp.leave_one_out(), Err(Error::TooFewRows { rows: 2, terms: 3 }));
    assert_eq!(gp.rolling_origin(2, 1), Err(Error::TooFewRows { rows: 2, terms: 3 }));
}

#[test]
fn an_output_is_not_predicted_from_rows_that_never_measure_it() {
    let x = Vec::from_iter((0..21).map(|i| [0.3 * f64::from(i), f64::from(i / 10)]));
    let y = Vec::from_iter(x.iter().map(|[t, output]| t.sin() + 100.0 * output));
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.01));
    let mut gp = builder.outputs(1).condition(&x, &y).unwrap();
    let refused = |result| match result {
        Err(Error::UnknownOutput { row, .. }) => Some(row),
        _ => None,
    };
    assert_eq!(refused(gp.leave_one_out()), Some(20));
    gp.remove_observations(&[20]).unwrap();
    assert!(gp.leave_one_out().is_ok() && gp.rolling_origin(11, 1).is_ok());
    assert_eq!(refused(gp.leave_groups_out(&Vec::from_iter((0..20).map(|i| i / 10)))), Some(0));
    assert_eq!(refused(gp.rolling_origin(5, 1)), Some(10));
}
