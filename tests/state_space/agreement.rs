//! Every result of a model, compared with the dense solver's.

use gaussian_process::kernel::{Matern, White};
use gaussian_process::{GaussianProcessRegressor, Prediction, Route, Solver};

use crate::cases::Case;

const TOLERANCE: f64 = 1e-8;

/// A model by the filter, and the same by the dense solver.
pub struct Pair {
    pub label: String,
    pub models: [GaussianProcessRegressor; 2],
}

impl Pair {
    /// The error is measured against the largest entry, or 1 if that is more.
    pub fn compare(&self, what: &str, result: impl Fn(&GaussianProcessRegressor) -> Vec<f64>) {
        let [found, expected] = self.models.each_ref().map(result);
        assert_eq!(found.len(), expected.len());
        let scale = expected.iter().fold(1.0, |scale, value| value.abs().max(scale));
        for (found, expected) in found.iter().zip(&expected) {
            let error = (found - expected).abs() / scale;
            assert!(error <= TOLERANCE, "{what} is off by {error:e} in {}", self.label);
        }
    }

    pub fn compare_predictions(
        &self,
        what: &str,
        predict: impl Fn(&GaussianProcessRegressor) -> Prediction,
    ) {
        self.compare(what, |gp| {
            let prediction = predict(gp);
            // Where a row's noise is vast, its latent variance is lost beside it with any solver.
            let noise = prediction.observation_variance() - prediction.latent_variance();
            let variances =
                prediction.latent_variance().zip_map(&noise, |v, noise| v / (1.0 + noise));
            [prediction.means().as_slice(), variances.as_slice()].concat()
        });
    }
}

/// Runs `test` on the cases for which the filter is the cheaper route, which must be most.
fn for_each_case(test: impl Fn(&Case, Pair)) {
    let count = std::env::var("SOLVER_CASES").map_or(60, |count| count.parse().unwrap());
    let mut filtered = 0;
    for seed in 0..count {
        let case = Case::new(seed);
        let models = [Solver::Auto, Solver::Dense].map(|solver| case.model(solver, case.x.len()));
        if matches!(models[0].route(), Route::StateSpace { .. }) {
            filtered += 1;
            let label = format!("case {seed}: {:?}, {:?}, {}", case.times, case.mean, case.kernel);
            test(&case, Pair { label, models });
        }
    }
    assert!(5 * filtered >= 4 * count, "only {filtered} cases took the state-space route");
}

#[test]
fn the_likelihood_and_its_gradient_agree() {
    for_each_case(|case, pair| {
        pair.compare("the likelihood", |gp| vec![gp.log_marginal_likelihood()]);
        pair.compare("the gradient", |gp| {
            gp.log_marginal_likelihood_at(&case.kernel.theta()).unwrap().1
        });
    });
}

#[test]
fn predictions_agree() {
    for_each_case(|Case { x, queries, unit, .. }, pair| {
        pair.compare_predictions("a prediction", |gp| gp.predict(queries).unwrap());
        pair.compare("a mean", |gp| gp.predict_means(queries).unwrap().as_slice().to_vec());
        pair.compare("a joint prediction", |gp| {
            gp.predict_joint(queries).unwrap().latent_covariance().as_slice().to_vec()
        });
        pair.compare("a joint prediction far apart", |gp| {
            gp.predict_joint(&queries[..3]).unwrap().latent_covariance().as_slice().to_vec()
        });
        pair.compare("a query's gradient", |gp| {
            let at = |&time: &f64| {
                let gradient = gp.predict_gradient(&[time]).unwrap();
                [unit * gradient.mean()[0], unit * gradient.latent_variance()[0]]
            };
            queries.iter().take(8).chain(&x[..2]).flat_map(at).collect()
        });
        for term in 0..pair.models[0].predict_terms(queries).unwrap().terms.len() {
            pair.compare_predictions("a term", |gp| {
                gp.predict_terms(queries).unwrap().terms[term].prediction.clone()
            });
        }
    });
}

#[test]
fn draws_have_the_joint_covariance() {
    const DRAWS: usize = 400;
    for_each_case(|Case { queries, unit, .. }, Pair { label, models: [filter, dense] }| {
        let (first, mut times) = (queries[0], queries[..8].to_vec());
        times.extend([0.0, 1e-7, 1e-3, 0.05].map(|gap| first + gap * unit));
        let joint = dense.predict_joint(&times).unwrap();
        // With so many further queries, the draws do without a covariance matrix.
        let many = [&times[..], &[first; 700]].concat();
        let mut errors = filter.draws(&many, DRAWS, 0).unwrap().rows(0, 12).into_owned();
        errors.column_iter_mut().for_each(|mut draw| draw -= joint.mean());
        let (found, expected) =
            (&errors * errors.transpose() / DRAWS as f64, joint.latent_covariance());
        let prior = dense.prior(&times).unwrap().latent_covariance().diagonal();
        // The variances of sums and differences cover every entry, and show an error in a small one.
        for (i, j, sign) in
            (0..144).map(|k| (k / 12, k % 12, if k / 12 < k % 12 { -1.0 } else { 1.0 }))
        {
            let [found, expected] =
                [&found, expected].map(|it| it[(i, i)] + it[(j, j)] + 2.0 * sign * it[(i, j)]);
            // That is five standard errors.
            let allowed = 0.35 * expected + 1e-10 * (prior[i] + prior[j]);
            assert!((found - expected).abs() <= allowed, "{found:e}, not {expected:e}, in {label}");
        }
    });
}

#[test]
fn a_late_row_leaves_the_other_forecasts_as_they_are() {
    let mut x = Vec::from_iter((0..400).map(|i| 0.1 * f64::from(i)));
    x[200..231].rotate_left(1);
    let y = Vec::from_iter(x.iter().map(|x| x.sin() + 0.1 * (1e3 * x).sin()));
    let models = [Solver::Auto, Solver::Dense].map(|solver| {
        let builder = GaussianProcessRegressor::builder(Matern::new(1.5, 1.0) + White::new(0.01));
        builder.solver(solver).condition(&x, &y).unwrap()
    });
    assert!(matches!(models[0].route(), Route::StateSpace { .. }));
    let pair = Pair { label: "a series with a late row".to_owned(), models };
    for block in [1, 7] {
        pair.compare_predictions("rolling origin", |gp| gp.rolling_origin(150, block).unwrap());
    }
}

#[test]
fn validation_agrees() {
    for_each_case(|case, pair| {
        pair.compare_predictions("leave-one-out", |gp| gp.leave_one_out().unwrap());
        for folds in [3, 100] {
            pair.compare_predictions("k-fold", |gp| gp.k_fold(folds, 1).unwrap());
        }
        let blocks: &[usize] = if case.x.is_sorted() { &[1, 7, 100] } else { &[100] };
        for &block in blocks {
            pair.compare_predictions("rolling origin", |gp| gp.rolling_origin(128, block).unwrap());
        }
    });
}

#[test]
fn updates_agree() {
    for_each_case(|case, mut pair| {
        let rows = case.x.len();
        pair.models[0] = case.model(Solver::Auto, rows - 70);
        for (first, count) in [(rows - 70, 1), (rows - 69, 66), (rows - 3, 3)] {
            // A prediction in between must leave nothing stale behind.
            pair.models[0].predict(&case.queries).unwrap();
            let (x, noise) = (&case.x[first..][..count], &case.known_noise[first..][..count]);
            let y = case.y.rows(first, count).into_owned();
            pair.models[0].add_observations_with_noise(x, &y, noise).unwrap();
        }
        for _ in 0..2 {
            pair.compare("the likelihood", |gp| vec![gp.log_marginal_likelihood()]);
            pair.compare_predictions("a prediction", |gp| gp.predict(&case.queries).unwrap());
            pair.models.iter_mut().for_each(|gp| gp.remove_observations(&[0, 99]).unwrap());
        }
    });
}
