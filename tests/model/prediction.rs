//! Separate points: means, variances, intervals, scores, terms and targets.

use gaussian_process::kernel::{Constant, Kernel, Sum};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Error, GaussianProcessRegressor, Mean};

use crate::cases::{cases, inputs, smooth_kernel, targets};
use crate::compare::assert_close;
use crate::textbook::{normal_log_density, rows};

#[test]
fn every_way_to_predict_gives_the_textbook_posterior() {
    for case in cases() {
        let (gp, queries, tolerance) = (&case.gp, case.queries(), case.tolerance());
        let expected = case.solved.posterior(&queries);
        expected.assert_is(&gp.predict(&queries).unwrap(), tolerance, &case.name);
        let first = expected.means.column(0);
        assert_close(&gp.predict_mean(&queries).unwrap(), first, tolerance, &case.name);
        assert_close(&gp.predict_means(&queries).unwrap(), &expected.means, tolerance, &case.name);
        for (i, query) in rows(&queries).iter().enumerate() {
            let one = gp.predict_one(query).unwrap();
            let found = [one.mean(), one.latent_variance(), one.observation_variance()];
            let expected = [first[i], expected.latent[(i, i)], expected.observation()[(i, i)]];
            assert_close(&found, &expected, tolerance, &case.name);
        }
    }
}

#[test]
fn many_queries_and_none_are_predicted_like_a_few() {
    for case in cases().iter().step_by(3) {
        let queries = inputs(300..750, case.gp.x().ncols());
        let at = [0, 191, 192, 383, 384, 449];
        let expected = case.solved.posterior(&queries.select_rows(&at));
        let found = case.gp.predict(&queries).unwrap();
        expected.assert_is_at(&found, &at, case.tolerance(), &case.name);
        assert!(case.gp.predict(&[0.0; 0]).unwrap().mean().is_empty());
    }
}

#[test]
fn each_term_and_the_mean_function_have_their_textbook_posterior() {
    for case in cases() {
        let (queries, tolerance) = (case.queries(), case.tolerance());
        let found = case.gp.predict_terms(&queries).unwrap();
        let mean_function = case.solved.part(&Constant::new(0.0), true, &queries);
        mean_function.assert_is(&found.mean_function, tolerance, &case.name);
        let mut total = found.mean_function.means();
        for term in &found.terms {
            let name = format!("{} of {}", term.kernel, case.name);
            let expected = case.solved.part(&*term.kernel, false, &queries);
            expected.assert_is(&term.prediction, tolerance, &name);
            total += term.prediction.means();
        }
        assert_close(&total, &case.solved.posterior(&queries).means, tolerance, &case.name);
        let together = Sum::new(found.terms.into_iter().map(|term| term.kernel));
        assert_eq!(together.theta(), case.gp.kernel().theta());
    }
}

#[test]
fn intervals_reach_the_normal_quantiles() {
    let prediction = cases()[0].gp.predict(&cases()[0].queries()).unwrap();
    let quantiles = [
        (0.5, 0.674_489_750_196_081_7),
        (0.95, 1.959_963_984_540_054),
        (0.999, 3.290_526_731_491_9),
    ];
    for (level, quantile) in quantiles {
        for (interval, variance) in [
            (prediction.latent_interval(level), prediction.latent_variance()),
            (prediction.observation_interval(level), prediction.observation_variance()),
        ] {
            let (interval, reach) = (interval.unwrap(), variance.map(f64::sqrt) * quantile);
            assert_close(&interval.lower, &(prediction.mean() - &reach), 1e-12, "lower");
            assert_close(&interval.upper, &(prediction.mean() + &reach), 1e-12, "upper");
        }
    }
    let point = prediction.latent_interval(1e-300).unwrap();
    assert_eq!((&point.lower, &point.upper), (prediction.mean(), prediction.mean()));
    for level in [0.0, 1.0, 95.0, -0.5, f64::NAN] {
        assert!(matches!(prediction.latent_interval(level), Err(Error::InvalidValue { .. })));
    }
}

#[test]
fn scores_follow_their_definitions() {
    for case in cases() {
        let (queries, known) = (case.queries(), DVector::from_fn(8, |i, _| 0.01 * i as f64));
        let (y, expected) = (targets(&queries, 1), case.solved.posterior(&queries));
        let errors = y.column(0) - expected.means.column(0);
        let variances = expected.observation().diagonal() + &known;
        let standardized = errors.component_div(&variances.map(f64::sqrt));
        let inside = standardized.iter().filter(|z| z.abs() < 0.674_489_75).count();

        let prediction = case.gp.predict(&queries).unwrap().with_known_noise(&known).unwrap();
        let scores = prediction.score(&y).unwrap();
        let figures = [
            (scores.rmse, (errors.norm_squared() / 8.0).sqrt()),
            (scores.r_squared.unwrap(), 1.0 - errors.norm_squared() / 8.0 / y.variance()),
            (scores.log_predictive_density, scores.log_densities.mean()),
            (
                scores.log_densities.sum(),
                normal_log_density(&errors, &DMatrix::from_diagonal(&variances)),
            ),
            (scores.coverage(0.5).unwrap(), inside as f64 / 8.0),
        ];
        let (found, expected): (Vec<_>, Vec<_>) = figures.into_iter().unzip();
        assert_close(&found, &expected, case.tolerance(), &case.name);
        assert_close(&scores.standardized_residuals, &standardized, case.tolerance(), &case.name);
    }
}

#[test]
fn a_target_of_the_default_model_may_have_its_own_units() {
    let x = inputs(0..25, 2);
    let y = DMatrix::from_fn(25, 2, |i, t| targets(&x, 1)[i] * [1.0, 1e3][t] + [0.0, 7.0][t]);
    let (gp, queries) = (GaussianProcessRegressor::fit(&x, &y).unwrap(), inputs(50..55, 2));
    let predictions = [gp.predict(&queries), gp.leave_one_out(), gp.rolling_origin(10, 4)];
    for first in predictions.map(Result::unwrap) {
        let second = first.target(1).unwrap();
        assert_close(second.mean(), &(first.mean() * 1e3).add_scalar(7.0), 1e-9, "mean");
        assert_close(second.latent_variance(), &(first.latent_variance() * 1e6), 1e-9, "latent");
        let observation = first.observation_variance() * 1e6;
        assert_close(second.observation_variance(), &observation, 1e-9, "observation");
        assert_eq!(second.target(0).unwrap(), second);
        assert!(matches!(first.target(2), Err(Error::OutOfRange { index: 2, count: 2, .. })));
    }
    let joint = gp.predict_joint(&queries).unwrap();
    let scaled = (joint.observation_draws(3, 1).unwrap() * 1e3).add_scalar(7.0);
    assert_close(
        &joint.target(1).unwrap().observation_draws(3, 1).unwrap(),
        &scaled,
        1e-9,
        "draws",
    );
    let first = gp.predict_gradient(&[1.0, 2.0]).unwrap();
    let second = first.target(1).unwrap();
    assert_close(second.mean(), &(first.mean() * 1e3), 1e-9, "slope");
    assert_close(second.latent_variance(), &(first.latent_variance() * 1e6), 1e-9, "slope");
}

#[test]
fn a_mean_ignores_columns_that_depend_on_the_others() {
    let (x, queries) = (inputs(0..20, 1), inputs(50..55, 1));
    let widen = |x: &DMatrix<f64>| Vec::from_iter(x.iter().map(|&x| [x, 7.0, 1.0 - 2.0 * x]));
    for mean in [Mean::Linear, Mean::Quadratic] {
        let builder =
            || GaussianProcessRegressor::builder(smooth_kernel().on_columns(&[0])).mean(mean);
        let narrow = builder().condition(&x, &targets(&x, 1)).unwrap().predict(&queries).unwrap();
        let wide = builder().condition(&widen(&x), &targets(&x, 1)).unwrap();
        let wide = wide.predict(&widen(&queries)).unwrap();
        assert_close(wide.mean(), narrow.mean(), 1e-10, "mean");
        assert_close(wide.latent_variance(), narrow.latent_variance(), 1e-10, "variance");
    }
}
