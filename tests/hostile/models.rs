//! The life of a model: building, asking, updating and saving.

use std::ops::ControlFlow;
use std::time::Duration;

use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{
    Builder, Censored, GaussianProcessRegressor, Inducing, Likelihood, Mean, Route, Solver,
    Transform,
};

use crate::dice::Dice;
use crate::kernels::{kernel, smooth_kernel};
use crate::queries::{
    check_effects, check_predictions, check_queries, check_report, check_surrogate,
    check_validation,
};
use crate::runner::{accepted, assert_finite, assert_variances, run, run_fewer};

const LARGE: usize = 200;

fn default_model(dice: &mut Dice, columns: usize) -> Builder<'static> {
    let mut builder = GaussianProcessRegressor::automatic();
    if dice.chance(0.2) {
        builder = builder.time(dice.index(columns));
    }
    if dice.chance(0.2) {
        builder = builder.seasons(&Vec::from_iter((0..dice.below(3)).map(|_| dice.number().abs())));
    }
    builder
}

/// The default model, where each role goes to some column with this probability.
pub fn with_roles(dice: &mut Dice, columns: usize, probability: f64) -> Builder<'static> {
    let mut builder = GaussianProcessRegressor::automatic().restarts(0);
    for role in 0..6 {
        let [first, second] = [0; 2].map(|_| dice.index(columns));
        builder = match role {
            _ if !dice.chance(probability) => builder,
            0 => builder.time(first),
            1 => builder.seasons(&[dice.positive()]),
            2 => builder.categorical(&[first]),
            3 => builder.outputs(first),
            4 => builder.coordinates(&[first, second]),
            _ => builder.latitude_longitude(first, second),
        };
    }
    if dice.chance(0.8) { builder.max_evaluations(dice.below(12)) } else { builder }
}

fn with_model_choices(dice: &mut Dice, x: &DMatrix<f64>) -> Builder<'static> {
    let mut builder = match x.nrows() {
        LARGE.. => GaussianProcessRegressor::builder(smooth_kernel(dice, x.ncols())),
        _ if dice.chance(0.15) => default_model(dice, x.ncols()),
        _ => GaussianProcessRegressor::builder(kernel(dice, x.ncols())),
    };
    let fixed = Mean::Fixed(dice.number());
    let means = [Mean::Zero, fixed, Mean::Constant, Mean::Constant, Mean::Linear, Mean::Quadratic];
    if dice.chance(0.8) {
        builder = builder.mean(dice.pick(&means));
    }
    builder = builder.solver(match dice.below(8) {
        0 => Solver::Sparse(Inducing::Count(dice.count_to(6))),
        1 => Solver::Sparse(Inducing::Points(dice.rows_like(x, 4))),
        2 if x.nrows() < LARGE => Solver::Dense,
        3 => Solver::Neighbors(dice.count_to(12)),
        _ => Solver::Auto,
    });
    if dice.chance(0.2) {
        builder = builder.known_noise(&dice.matrix(x.nrows(), 1).abs());
    }
    if dice.chance(0.1) {
        builder =
            builder.transform(dice.pick(&[Transform::Identity, Transform::Log, Transform::Fitted]));
    }
    for setter in [Builder::robust, Builder::varying_noise, Builder::structure] {
        if dice.chance(0.08) {
            builder = setter(builder, dice.chance(0.7));
        }
    }
    if dice.chance(0.1) {
        builder = builder.categorical(&[dice.index(x.ncols())]);
    }
    if dice.chance(0.05) {
        builder = builder.outputs(dice.index(x.ncols()));
    }
    if dice.invalid() {
        builder = builder.memory_limit(dice.pick(&[0, 1, 500, 2000, 100_000, u64::MAX]));
    }
    builder
}

/// Most searches are kept short, as their first steps meet most of what can go wrong.
fn with_search_choices<'a>(dice: &mut Dice, mut builder: Builder<'a>, rows: usize) -> Builder<'a> {
    if dice.chance(0.9) {
        let restarts = dice.pick(&[0, 0, 1]);
        builder = builder.restarts(dice.count(restarts)).seed(dice.count(1) as u64);
    }
    if rows >= LARGE {
        builder = builder.max_evaluations(dice.below(4));
    } else if dice.chance(0.85) {
        builder = builder.max_evaluations(dice.count_to(20));
    }
    if dice.invalid() {
        builder = builder.time_limit(dice.pick(&[Duration::ZERO, Duration::MAX]));
    }
    if dice.chance(0.1) {
        let last = dice.below(8);
        builder = builder.on_step(move |step| {
            assert_finite(step.values());
            assert!(!step.to_string().contains("NaN"), "{step}");
            if step.iteration() < last { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }
    builder
}

fn build(dice: &mut Dice) -> Option<GaussianProcessRegressor> {
    let rows = if dice.chance(0.04) { LARGE + dice.below(20) } else { 1 + dice.below(12) };
    let (columns, targets) = (1 + dice.below(3), dice.pick(&[1, 1, 1, 2]));
    let (mut x, mut y) = (dice.matrix(rows, columns), dice.matrix(rows, targets));
    if dice.chance(0.2) {
        for array in [&mut x, &mut y].into_iter().filter(|array| array.nrows() > 1) {
            let first = array.row(0).into_owned();
            array.set_row(1, &first);
        }
    }
    let builder = with_model_choices(dice, &x);
    let builder = with_search_choices(dice, builder, rows);
    accepted(if dice.chance(0.5) { builder.fit(&x, &y) } else { builder.condition(&x, &y) })
}

fn check_update(dice: &mut Dice, gp: &mut GaussianProcessRegressor) {
    let state = |gp: &GaussianProcessRegressor| {
        let first = gp.predict(&gp.x().rows(0, 1)).ok();
        (gp.x().clone(), gp.y().clone(), gp.log_marginal_likelihood(), first)
    };
    let (before, count, rows) = (state(gp), dice.below(3), gp.x().nrows());
    let (x, y) = (dice.rows_like(gp.x(), count), dice.rows_like(gp.y(), count));
    let result = match dice.below(10) {
        0 if rows < LARGE => gp.refit(),
        0..=3 => gp.add_observations(&x, &y),
        4 | 5 => gp.add_observations_with_noise(&x, &y, &dice.matrix(count, 1).abs()),
        _ => gp.remove_observations(&Vec::from_iter((0..count).map(|_| dice.index(rows)))),
    };
    if accepted(result).is_none() {
        assert_eq!(state(gp), before);
    }
}

/// Asks the model everything, before and after some updates.
pub fn check_model(dice: &mut Dice, mut gp: GaussianProcessRegressor) {
    check_predictions(dice, &gp);
    check_queries(dice, &gp);
    for _ in 0..dice.below(3) {
        check_update(dice, &mut gp);
        check_predictions(dice, &gp);
    }
    check_validation(dice, &gp);
    if dice.chance(0.2) {
        check_surrogate(dice, &gp);
    }
    if dice.chance(0.5) {
        check_report(&gp);
    }
    if dice.chance(0.05) {
        check_effects(dice, &gp);
    }
    #[cfg(feature = "plot")]
    if dice.chance(0.1) {
        crate::pictures::check_picture(dice, &gp);
    }
    #[cfg(feature = "serde")]
    crate::files::check_model(dice, &gp);
}

#[test]
fn models_from_building_to_saving() {
    let outcomes = run(|dice| {
        let gp = build(dice)?;
        let route = gp.route();
        check_model(dice, gp);
        Some(route)
    });
    outcomes.assert_share(0.03, |route| matches!(route, Some(Route::Neighbors { .. })));
    outcomes.assert_share(0.3, |route| *route == Some(Route::Dense));
    outcomes.assert_share(0.01, |route| matches!(route, Some(Route::LowRank { .. })));
    outcomes.assert_share(0.05, |route| matches!(route, Some(Route::Sparse { .. })));
}

/// Separable classes, a single class, huge counts and values that are all censored are among these.
#[test]
fn outcomes_from_building_to_saving() {
    use Likelihood::{Bernoulli, NegativeBinomial, Poisson};
    let outcomes = run(|dice| {
        let (rows, columns) = (1 + dice.below(12), 1 + dice.below(3));
        let x = Some(dice.matrix(rows, columns)).filter(|x| !x.is_empty())?;
        let mut builder = with_model_choices(dice, &x).max_evaluations(dice.below(20));
        let gp = if dice.chance(0.3) {
            let (values, width) = (dice.matrix(rows, 1), dice.number().abs());
            let mut limit = |sign: f64| {
                let reach = [0.0, dice.pick(&[0.0, width, f64::INFINITY]), width];
                Vec::from_iter(values.iter().map(|value| value + sign * dice.pick(&reach)))
            };
            builder.fit(&x, &Censored::between(&limit(-1.0), &limit(1.0)))
        } else {
            let likelihood = dice.pick(&[Bernoulli, Poisson, NegativeBinomial]);
            let largest = if likelihood == Bernoulli { 1.0 } else { dice.pick(&[1.0, 30.0, 1e9]) };
            let y = match dice.below(4) {
                0 => x.column(0).map(|it| largest * f64::from(it > x[0])),
                1 => x.column(0).map(|_| largest),
                2 => x.column(0).map(|_| 0.0),
                _ => x.column(0).map(|_| (largest * dice.below(9) as f64 / 8.0).round()),
            };
            if dice.chance(0.1) {
                builder = builder.exposure(dice.index(columns));
            }
            builder.likelihood(likelihood).fit(&x, &y)
        };
        accepted(gp).map(|gp| check_model(dice, gp))
    });
    outcomes.assert_share(0.2, Option::is_some);
}

#[test]
fn classifiers_from_building_to_saving() {
    let outcomes = run_fewer(10, |dice| {
        let (rows, columns, classes) = (2 + dice.below(12), 1 + dice.below(3), 2 + dice.below(3));
        let x = Some(dice.matrix(rows, columns)).filter(|x| !x.is_empty())?;
        let labels = |dice: &mut Dice, count: usize| {
            Vec::from_iter((0..dice.size(count)).map(|_| dice.index(classes)))
        };
        let mut builder = match dice.chance(0.5) {
            true => with_roles(dice, columns, 0.05),
            false => with_model_choices(dice, &x).max_evaluations(dice.below(8)),
        };
        if dice.invalid() {
            builder = builder.exposure(dice.index(columns));
        }
        let mut classifier = accepted(builder.classify(&x, &labels(dice, rows)))?;
        for _ in 0..2 {
            let count = dice.below(4);
            let (x, labels) = (dice.rows_like(&x, count), labels(dice, count));
            if let Some(probabilities) = accepted(classifier.probabilities(&x)) {
                assert_variances(&probabilities);
                assert!(probabilities.row_iter().all(|row| (row.sum() - 1.0).abs() < 1e-12));
                assert_eq!(classifier.predict(&x).unwrap().len(), x.nrows());
            }
            assert_variances(&accepted(classifier.log_loss(&x, &labels)));
            accepted(classifier.add_observations(&x, &labels));
            if dice.chance(0.1) {
                accepted(classifier.refit());
            }
        }
        #[cfg(feature = "serde")]
        crate::files::check_classifier(dice, &classifier);
        check_model(dice, classifier.model().clone());
        Some(())
    });
    outcomes.assert_share(0.2, Option::is_some);
}
