//! Each setter of the builder has its effect, or gives an error or a finding.

use gaussian_process::kernel::{Categorical, Constant, Kernel, Matern, Rbf, White, fixed};
use gaussian_process::{Error, GaussianProcessRegressor, Mean, Transform};

use crate::common::{assert_all_relative, assert_mentions};
use crate::data::{Random, grid, map, plain_kernel, series};
use crate::real_data::{noisy_sine, skewed, uneven_noise};

fn two_outputs() -> (Vec<[f64; 2]>, Vec<f64>) {
    let x = map(&grid(30, 1.0), |i| [i / 3.0, i % 2.0]);
    let y = Random::new(0).observe(&x, 0.05, |[x, output]| (x.sin() + 20.0 * output).exp());
    (x, y)
}

#[test]
fn a_mean_and_outputs_do_not_undo_each_other() {
    let ((x, y), automatic) = (two_outputs(), GaussianProcessRegressor::automatic);
    for builder in [
        automatic().outputs(1).mean(Mean::Zero),
        automatic().mean(Mean::Linear).outputs(1),
        automatic().mean(Mean::PerOutput(1)),
    ] {
        assert_mentions(builder.condition(&x, &y).unwrap_err(), &["mean", "outputs"]);
    }
    let gp = automatic().outputs(1).mean(Mean::Constant).condition(&x, &y).unwrap();
    assert_eq!(gp.mean(), Mean::PerOutput(1));
}

#[test]
fn outputs_under_the_logarithm_are_outputs_of_the_logarithm() {
    let ((x, y), outputs) = (two_outputs(), || GaussianProcessRegressor::automatic().outputs(1));
    let on_logs = outputs().transform(Transform::Log).condition(&x, &y).unwrap();
    let by_hand = outputs().condition(&x, &map(&y, |y| y.ln())).unwrap();
    assert_eq!(on_logs.kernel().theta(), by_hand.kernel().theta());
}

#[test]
fn a_categorical_column_needs_a_factor_in_a_named_kernel() {
    let (x, y) = two_outputs();
    let without = GaussianProcessRegressor::builder(plain_kernel()).categorical(&[1]);
    assert_mentions(without.condition(&x, &y).unwrap_err(), &["column 1", "Categorical"]);
    let kernel = Rbf::new(1.0).on_columns(&[0]) * Categorical::new(1) + White::new(0.1);
    assert!(GaussianProcessRegressor::builder(kernel).categorical(&[1]).condition(&x, &y).is_ok());
}

#[test]
fn without_structure_the_kernel_is_the_plain_one() {
    let mut random = Random::new(0);
    let x = map(&random.points(60, 2), |point| [point[0].powi(5), point[1]]);
    let y = random.observe(&x, 0.01, |[a, b]| a.powf(0.2).sin() + b);
    let gp = GaussianProcessRegressor::automatic().structure(false).fit(&x, &y).unwrap();
    let plain = Constant::new(1.0) * Matern::ard(2.5, [1.0; 2]) + White::new(1.0);
    assert_eq!(gp.kernel().theta_names(), plain.theta_names());
}

#[test]
fn what_was_asked_for_is_done_on_few_rows_and_past_a_limit() {
    let (x, y) = skewed();
    for (rows, evaluations) in [(5, 1000), (60, 3), (60, 0)] {
        let builder = GaussianProcessRegressor::automatic().max_evaluations(evaluations);
        let asking = builder.transform(Transform::Fitted).varying_noise(true);
        let report = asking.fit(&x[..rows], &y[..rows]).unwrap().report();
        assert_mentions(report.chosen.concat(), &["asinh", "noise varies"]);
    }
}

#[test]
fn what_the_data_leave_no_room_for_is_reported() {
    let asking = || GaussianProcessRegressor::automatic().transform(Transform::Fitted);
    let constant = asking().fit(&grid(10, 1.0), &[-2.0; 10]).unwrap();
    assert_mentions(constant.report(), &["asked for a transform"]);
    let one_row = asking().varying_noise(true).fit(&[1.0], &[2.0]).unwrap();
    assert_mentions(one_row.report(), &["asked for a transform", "asked for varying noise"]);
}

#[test]
fn the_report_claims_nothing_that_was_not_tested() {
    let (x, mut y) = uneven_noise();
    y[20] = 4.0;
    let builder = GaussianProcessRegressor::automatic().robust(false).varying_noise(false);
    let gp = builder.structure(false).transform(Transform::Identity).fit(&x, &y).unwrap();
    let chosen = gp.report().chosen.concat();
    assert!(!chosen.contains("outliers") && !chosen.contains("even noise"), "{chosen}");
}

#[test]
fn conditioning_under_a_fitted_transform_follows_the_units_of_y() {
    let (x, y) = skewed();
    let [small, large] = [1.0, 1e6].map(|unit| {
        let builder = GaussianProcessRegressor::automatic().transform(Transform::Fitted);
        let gp = builder.condition(&x, &map(&y, |y| unit * y)).unwrap();
        gp.predict(&[3.3, 9.1]).unwrap().quantile(0.9).unwrap() / unit
    });
    assert_all_relative("the quantiles", large.as_slice(), small.as_slice(), 1e-3);
}

#[test]
fn conditioning_a_fitted_model_again_discounts_the_same_outliers() {
    let (x, mut y) = noisy_sine();
    (y[16], y[30]) = (-9999.0, 3.0);
    let named = GaussianProcessRegressor::builder(plain_kernel()).robust(true);
    for builder in [GaussianProcessRegressor::automatic(), named] {
        let gp = builder.fit(&x, &y).unwrap();
        let again = gp.to_builder().condition(&x, &y).unwrap();
        assert_eq!((again.outliers(), again.kernel().theta()), (vec![16, 30], gp.kernel().theta()));
        let [found, expected] = [&again, &gp].map(|gp| gp.predict(&x).unwrap().quantile(0.9));
        assert_all_relative(
            "a quantile",
            found.unwrap().as_slice(),
            expected.unwrap().as_slice(),
            1e-6,
        );
        assert!(gp.to_builder().robust(false).condition(&x, &y).unwrap().outliers().is_empty());
    }
}

#[test]
fn setters_change_a_fitted_model_that_is_conditioned_again() {
    let (x, y) =
        series(150, 0.05, |x, e| 1e4 * (3.0 + (2.0 * x).sin() + 0.02 * (0.4 * x).exp() * e));
    let builder = GaussianProcessRegressor::automatic().transform(Transform::Identity);
    let gp = builder.structure(false).fit(&x, &y).unwrap();
    let varies = |gp: &GaussianProcessRegressor| gp.report().chosen.concat().contains("varies");
    let even = gp.to_builder().varying_noise(false).condition(&x, &y).unwrap();
    assert!(varies(&gp) && !varies(&even));
    assert_eq!(even.kernel().theta(), gp.kernel().theta());
    assert!(varies(&even.to_builder().varying_noise(true).condition(&x, &y).unwrap()));
    for transform in [Transform::Log, Transform::Fitted] {
        let other = gp.to_builder().transform(transform).condition(&x, &y).unwrap();
        let length = |gp: &GaussianProcessRegressor| gp.hyperparameter("Matern.length_scale");
        assert_eq!((other.transform().kind(), length(&other)), (transform, length(&gp)));
        // The deviation of y as a whole is 7,000.
        assert!(other.predict(&x).unwrap().observation_std().max() < 7e3, "{}", other.report());
    }
    let levels = gp.to_builder().categorical(&[0]).condition(&x, &y).unwrap();
    assert_mentions(levels.kernel(), &["Categorical"]);
}

#[test]
fn a_length_within_chosen_columns_belongs_to_its_own_column() {
    let (x, y) = noisy_sine();
    let twice = Constant::new(1.0) * Rbf::ard([1.0, 1.0]).on_columns(&[0, 0]) + White::new(1.0);
    let [twice, once] = [twice, plain_kernel()].map(|kernel| {
        GaussianProcessRegressor::builder(kernel).fit(&x, &y).unwrap().log_marginal_likelihood()
    });
    assert_all_relative("the likelihood", &[twice], &[once], 1e-6);

    let kernel = Rbf::ard([fixed(2.0)]).on_columns(&[1]) * Categorical::new(0) + White::new(0.1);
    let gp = GaussianProcessRegressor::builder(kernel).condition(&map(&x, |&x| [0.0, x]), &y);
    assert_eq!(gp.unwrap().report().hyperparameters[0].name, "Rbf.length_scale[0]");
}

#[test]
fn an_extreme_target_is_named() {
    let (x, y) = noisy_sine();
    let (y, automatic) = (map(&y, |&y| [y, y, 1e-120 * y]), GaussianProcessRegressor::automatic);
    for result in [automatic().fit(&x, &y), automatic().condition(&x, &y)] {
        assert!(matches!(result, Err(Error::ExtremeScale { array: "y", column: 2, .. })));
    }
}

#[test]
fn conditioning_without_robustness_keeps_the_uncertainty_of_the_hyperparameters() {
    let (x, y) = crate::data::series(12, 0.5, |x, e| x.sin() + 0.1 * e);
    let plain =
        || GaussianProcessRegressor::automatic().structure(false).transform(Transform::Identity);
    let robust = plain().fit(&x, &y).unwrap();
    let [again, fresh] =
        [robust.to_builder().robust(false).condition(&x, &y), plain().robust(false).fit(&x, &y)]
            .map(|gp| gp.unwrap().predict_one(&[2.2]).unwrap().observation_std());
    assert!((again / fresh - 1.0).abs() < 1e-6, "{again}, not {fresh}");
}
