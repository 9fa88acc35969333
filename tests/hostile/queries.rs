//! Everything that can be asked of a model, with hostile arguments.

use gaussian_process::nalgebra::DMatrix;
use gaussian_process::report::Finding;
use gaussian_process::surrogate::{self, Goal};
use gaussian_process::{GaussianProcessRegressor, JointPrediction, Prediction};

use crate::dice::Dice;
use crate::runner::{accepted, assert_finite, assert_variances};

fn level(dice: &mut Dice) -> f64 {
    if dice.extreme() { dice.positive() } else { dice.or_special(0.95) }
}

pub fn check_prediction(dice: &mut Dice, mut prediction: Prediction) {
    let points = prediction.mean().len();
    assert_finite(&prediction.means());
    if dice.chance(0.3) {
        let changed = match dice.below(2) {
            0 => prediction.target(dice.count(1)),
            _ => prediction.clone().with_known_noise(&dice.matrix(points, 1).abs()),
        };
        prediction = accepted(changed).unwrap_or(prediction);
    }
    assert_variances(prediction.latent_variance());
    assert_variances(&(prediction.observation_variance() - prediction.latent_variance()));
    let intervals =
        [prediction.latent_interval(level(dice)), prediction.observation_interval(level(dice))];
    for interval in intervals.into_iter().filter_map(accepted) {
        assert_variances(&(interval.upper - interval.lower));
    }
    assert_finite(&prediction.median());
    assert_finite(accepted(prediction.quantile(level(dice))).iter().flatten());
    let chances = accepted(prediction.probability_below(dice.number()));
    assert!(chances.iter().flatten().all(|chance| (0.0..=1.0).contains(chance)));
    let y = dice.rows_like(&DMatrix::from_columns(&[prediction.mean().clone()]), points);
    if let Some(scores) = accepted(prediction.score(&y)) {
        assert_finite(
            [&scores.rmse, &scores.log_predictive_density].into_iter().chain(&scores.r_squared),
        );
        assert_finite(scores.log_densities.iter().chain(&scores.standardized_residuals));
        assert!(
            accepted(scores.coverage(level(dice))).is_none_or(|share| (0.0..=1.0).contains(&share))
        );
        assert!(!scores.to_string().contains("NaN"));
    }
}

pub fn check_joint(dice: &mut Dice, joint: &JointPrediction) {
    let other = accepted(joint.target(dice.count(1)));
    let joint = other.as_ref().unwrap_or(joint);
    assert_finite(joint.mean());
    for covariance in [joint.latent_covariance(), &joint.observation_covariance()] {
        assert_finite(covariance);
        assert_variances(&covariance.diagonal());
    }
    let draws = [joint.draws(dice.count(2), 0), joint.observation_draws(dice.count(2), u64::MAX)];
    draws.into_iter().filter_map(accepted).for_each(|draws| assert_finite(&draws));
    assert_finite(&accepted(joint.log_density(&dice.matrix(joint.mean().len(), 1))));
}

pub fn check_predictions(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    assert_finite([&gp.log_marginal_likelihood()]);
    assert_variances([&gp.jitter()]);
    assert_finite(&gp.kernel().theta());
    let count = dice.below(5);
    let x = dice.rows_like(gp.x(), count);
    if let Some(prediction) = accepted(gp.predict(&x)) {
        assert_eq!(prediction.means().shape(), (x.nrows(), gp.y().ncols()));
        check_prediction(dice, prediction);
    }
}

pub fn check_queries(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    let count = dice.below(5);
    let (x, point) = (dice.rows_like(gp.x(), count), dice.rows_like(gp.x(), 1));
    assert_finite(accepted(gp.predict_mean(&x)).iter().flatten());
    assert_finite(accepted(gp.predict_means(&x)).iter().flatten());
    assert_finite(accepted(gp.draws(&x, dice.count(2), 0)).iter().flatten());
    if let Some(alone) = accepted(gp.target(dice.count(0))) {
        assert_finite([&alone.log_marginal_likelihood()]);
        // A slope such as 1e200 per 1e-200 rounds to infinity.
        assert!(!alone.mean_coefficients().into_iter().any(f64::is_nan));
    }
    for joint in [gp.predict_joint(&x), gp.prior(&x)].into_iter().filter_map(accepted) {
        check_joint(dice, &joint);
    }
    if let Some(average) = accepted(gp.predict_average(&x)) {
        assert_finite([&average.mean()]);
        assert_variances([&average.latent_variance()]);
        assert_variances(
            &accepted(average.latent_interval(level(dice))).map(|it| it.upper - it.lower),
        );
    }
    if let Some(parts) = accepted(gp.predict_terms(&x)) {
        check_prediction(dice, parts.mean_function);
        parts.terms.into_iter().for_each(|term| check_prediction(dice, term.prediction));
    }
    if let Some(one) = accepted(gp.predict_one(point.as_slice())) {
        assert_finite([&one.mean()]);
        assert_variances(&[one.latent_variance(), one.observation_variance()]);
    }
    let gradient = gp.predict_gradient(point.as_slice());
    if let Some(gradient) = accepted(gradient.and_then(|all| all.target(dice.count(0)))) {
        assert_finite(gradient.mean().iter().chain(gradient.latent_variance()));
    }
    let theta =
        Vec::from_iter(gp.kernel().theta().iter().map(|theta| theta + dice.magnitude().ln()));
    if let Some((value, gradient)) = accepted(gp.log_marginal_likelihood_at(&theta)) {
        assert_finite(gradient.iter().chain([&value]));
    }
}

pub fn check_effects(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    if let Some(effect) = accepted(gp.effect(dice.index(gp.x().ncols()))) {
        assert_finite(effect.values().iter().chain(&effect.mean()));
        assert_variances(&effect.latent_std());
        if let Some(interval) = accepted(effect.latent_interval(level(dice))) {
            assert_variances(&(interval.upper - interval.lower));
        }
        assert!(!effect.to_string().contains("NaN"), "{effect}");
    }
    assert_variances(accepted(gp.importance()).iter().flatten().map(|it| &it.deviation));
}

pub fn check_validation(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    let rows = gp.x().nrows();
    let result = match dice.below(4) {
        0 => gp.leave_one_out(),
        1 => gp.k_fold(dice.count_to(5), 0),
        2 => gp.leave_groups_out(&Vec::from_iter((0..dice.size(rows)).map(|_| dice.below(3)))),
        _ => gp.rolling_origin(dice.count_to(rows), dice.count(1 + rows / 4)),
    };
    if let Some(prediction) = accepted(result) {
        check_prediction(dice, prediction);
    }
}

pub fn check_surrogate(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    let ends = dice.rows_like(gp.x(), 2);
    let bounds = Vec::from_iter(ends.column_iter().map(|ends| match ends.as_slice() {
        &[a, b] if dice.chance(0.9) => (a.min(b), a.max(b)),
        _ => (dice.number(), dice.number()),
    }));
    let goal = dice.pick(&[Goal::Minimize, Goal::Maximize, Goal::Explore]);
    let designs = [
        surrogate::suggest_batch(gp, &bounds, goal, dice.count_to(2), 0),
        surrogate::space_filling(&bounds, dice.count(3), 0),
    ];
    for point in designs.into_iter().filter_map(accepted).flatten() {
        assert!(
            point
                .iter()
                .zip(&bounds)
                .all(|(value, (lower, upper))| (lower..=upper).contains(&value))
        );
    }
    if dice.chance(0.1)
        && let Some(indices) = accepted(surrogate::sensitivity(gp, &bounds, 0))
    {
        assert_variances(indices.total().iter().chain(indices.first_order_std()));
    }
    if let Some(function) = accepted(gp.draw_function(0)) {
        let point = dice.rows_like(gp.x(), 1);
        assert_finite(&accepted(function.value(point.as_slice())));
        assert_finite(accepted(function.gradient(point.as_slice())).iter().flatten());
    }
}

pub fn check_report(gp: &GaussianProcessRegressor) {
    let report = gp.report();
    for p in &report.hyperparameters {
        assert_variances(p.standard_error.iter().chain([&p.value]));
    }
    for finding in &report.findings {
        if let Finding::Approximate { lower, upper } = finding {
            assert_finite([lower, upper]);
            assert!(lower <= upper);
        }
    }
    for step in gp.runs().iter().flat_map(|run| run.trajectory().steps()) {
        assert_finite(step.values().iter().chain([&step.log_marginal_likelihood()]));
    }
    let text = format!("{report} {:#}", gp.trajectory());
    assert!(!text.contains("NaN"), "{text}");
}
