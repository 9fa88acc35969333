//! What a model with a transform, outliers, varying noise and heavy tails does once it is fitted.

use gaussian_process::kernel::{Rbf, White, fixed};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Mean, Solver, Transform};

use crate::common::{assert_all_near, assert_all_relative, assert_mentions, assert_near};
use crate::data::{Random, map, plain_kernel, series};
use crate::real_data::{noisy_sine, skewed};

const QUERIES: [f64; 4] = [1.3, 1.9, 6.1, 10.4];

fn messy() -> (Vec<f64>, Vec<f64>) {
    let (x, mut y) = series(200, 0.05, |x, e| (x.sin() + 0.03 * (1.0 + x) * e).exp());
    y[70] = -9999.0;
    (x, y)
}

fn with_everything(solver: Solver) -> GaussianProcessRegressor {
    let builder = GaussianProcessRegressor::builder(plain_kernel()).solver(solver);
    let (x, y) = messy();
    builder.transform(Transform::Fitted).robust(true).varying_noise(true).fit(&x, &y).unwrap()
}

fn on_logs() -> GaussianProcessRegressor {
    let (x, y) = skewed();
    GaussianProcessRegressor::builder(plain_kernel())
        .transform(Transform::Log)
        .fit(&x[..40], &y[..40])
        .unwrap()
}

/// Models with each kind of response: a transform, a skewed shape, a tail and a point mass.
fn of_every_response() -> Vec<GaussianProcessRegressor> {
    let mut random = Random::new(0);
    let x = random.uniform(200, 10.0);
    let (noise, chances) = (random.observe(&x, 0.2, |_| 0.0), random.uniform(200, 1.0));
    let fit = |words: &str, y: fn(f64, f64, f64) -> f64| {
        let y = Vec::from_iter((0..x.len()).map(|i| y(x[i], noise[i], chances[i])));
        let gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
        assert_mentions(gp.report().chosen.concat(), &[words]);
        gp
    };
    vec![
        with_everything(Solver::Auto),
        on_logs(),
        fit("not normal", |x, _, u| 5.0 + x.sin() - 0.2 * u.ln()),
        fit("tail", |x, e, u| 5.0 + x.sin() + e + f64::from(u < 0.1) * (10.0 + 200.0 * u)),
        fit("point mass", |x, e, u| if u < 0.06 * x { 20.0 } else { 5.0 + x.sin() + e }),
    ]
}

#[test]
fn drawn_functions_have_the_mean_and_the_variance_of_the_function() {
    for gp in of_every_response() {
        let (at, functions) = (gp.predict_one(&[6.1]).unwrap(), 0..400);
        let errors = functions.map(|seed| gp.draw_function(seed).unwrap().value(&[6.1]).unwrap());
        let errors =
            DVector::from_vec(errors.map(|it| (it - at.mean()) / at.latent_std()).collect());
        assert_near("the mean", errors.mean(), 0.0, 0.15);
        assert_near("the variance", errors.variance(), 1.0, 0.3);
    }
}

#[test]
fn under_the_logarithm_everything_is_log_normal() {
    let gp = on_logs();
    let plain = GaussianProcessRegressor::builder(plain_kernel())
        .fit(gp.x(), &gp.y().map(f64::ln))
        .unwrap();
    let jacobian = -gp.y().map(f64::ln).sum();
    assert_near(
        "the likelihood",
        gp.log_marginal_likelihood(),
        plain.log_marginal_likelihood() + jacobian,
        1e-6,
    );
    let [y, z] = [&gp, &plain].map(|gp| gp.predict(&QUERIES).unwrap());
    let mean = (z.mean() + z.observation_variance() / 2.0).map(f64::exp);
    let variance = mean.zip_map(z.observation_variance(), |mean, v| mean * mean * v.exp_m1());
    let upper = z.observation_interval(0.9).unwrap().upper.map(f64::exp);
    // The function is E[y | x], which is exp(f + σ²/2).
    let latent = mean.zip_map(z.latent_variance(), |mean, v| mean * mean * v.exp_m1());
    let noise = z.observation_variance() - z.latent_variance();
    let latent_upper = (z.latent_interval(0.9).unwrap().upper + noise / 2.0).map(f64::exp);
    let pairs = [
        (y.mean().clone(), mean),
        (y.observation_variance().clone(), variance),
        (y.median(), z.mean().map(f64::exp)),
        (y.quantile(0.95).unwrap(), upper),
        (y.latent_variance().clone(), latent),
        (y.latent_interval(0.9).unwrap().upper, latent_upper),
    ];
    for (found, expected) in pairs {
        assert_all_relative("a result", found.as_slice(), expected.as_slice(), 1e-4);
    }
    let parts = gp.predict_terms(&QUERIES).unwrap();
    let total = parts.mean_function.mean() + parts.terms[0].prediction.mean();
    assert_all_near("the terms", total.as_slice(), z.mean().as_slice(), 1e-4);
}

#[test]
fn the_logarithm_names_a_row_that_it_cannot_take() {
    let builder = GaussianProcessRegressor::automatic().transform(Transform::Log);
    let error = builder.fit(&[0.0, 0.0, 1.0, 2.0], &[1.0, 1.0, 2.0, 0.0]).unwrap_err();
    assert_eq!(error, Error::OutsideTransform { row: 3, value: 0.0 });
    let mut gp = on_logs();
    assert_eq!(
        gp.add_observations(&[1.0], &[-2.0]),
        Err(Error::OutsideTransform { row: 40, value: -2.0 })
    );
    assert_eq!(gp.predict_one(&[1.0]).unwrap().probability_below(-1.0), Ok(0.0));
}

#[test]
fn moments_quantiles_and_densities_agree_with_draws() {
    const COUNT: usize = 200_000;
    let covariance = |draws: &DMatrix<f64>| {
        let centred = draws - draws.column_mean() * DMatrix::from_element(1, COUNT, 1.0);
        &centred * centred.transpose() / COUNT as f64
    };
    for gp in of_every_response() {
        let (p, joint) = (gp.predict(&QUERIES).unwrap(), gp.predict_joint(&QUERIES).unwrap());
        let (latent, observed) =
            (joint.draws(COUNT, 0).unwrap(), joint.observation_draws(COUNT, 1).unwrap());
        assert_all_relative(
            "the mean",
            observed.column_mean().as_slice(),
            p.mean().as_slice(),
            0.01,
        );
        assert_all_relative(
            "the mean",
            gp.predict_mean(&QUERIES).unwrap().as_slice(),
            joint.mean().as_slice(),
            1e-9,
        );
        for (draws, expected, variances) in [
            (&latent, joint.latent_covariance().clone(), p.latent_variance()),
            (&observed, joint.observation_covariance(), p.observation_variance()),
        ] {
            assert_all_relative(
                "the variances",
                expected.diagonal().as_slice(),
                variances.as_slice(),
                1e-8,
            );
            let errors = (covariance(draws) - expected)
                .map_with_location(|i, j, error| error / (variances[i] * variances[j]).sqrt());
            assert!(errors.amax() < 0.05, "{errors}");
        }
        for (i, query) in QUERIES.into_iter().enumerate() {
            let (at, quantile) = (gp.predict_one(&[query]).unwrap(), p.quantile(0.1).unwrap()[i]);
            assert_near(
                "the share below",
                observed.row(i).map(|y| f64::from(y < quantile)).mean(),
                0.1,
                0.003,
            );
            assert_near("the probability", at.probability_below(quantile).unwrap(), 0.1, 1e-8);
            let [below, above] =
                [0.9999, 1.0001].map(|shift| at.probability_below(shift * quantile).unwrap());
            let density = ((above - below) / (2e-4 * quantile)).ln();
            let scores = gp.predict(&[query]).unwrap().score(&[quantile]).unwrap();
            assert_near("the density", scores.log_predictive_density, density, 1e-4);
            assert_near("the residual", scores.standardized_residuals[0], -1.281_551_565_5, 1e-6);
            assert_near(
                "the joint density",
                gp.predict_joint(&[query]).unwrap().log_density(&[quantile]).unwrap(),
                density,
                1e-4,
            );
        }
    }
}

#[test]
fn one_point_has_the_intervals_that_it_has_among_many() {
    for gp in of_every_response() {
        let all = gp.predict(&QUERIES).unwrap();
        for (i, query) in QUERIES.into_iter().enumerate() {
            let at = gp.predict_one(&[query]).unwrap();
            let observation = at.observation_interval(0.9).unwrap();
            for (found, expected) in [
                (at.latent_interval(0.9).unwrap(), all.latent_interval(0.9).unwrap()),
                (observation, all.observation_interval(0.9).unwrap()),
            ] {
                let expected = [expected.lower[i], expected.upper[i]];
                assert_all_relative("the ends", &[found.lower, found.upper], &expected, 1e-7);
            }
            // At a point mass the probability jumps past the level.
            for (y, level) in [(observation.lower, 0.05), (observation.upper, 0.95)] {
                let [below, up_to] = [y, y.next_up()].map(|y| at.probability_below(y).unwrap());
                assert!(below - 1e-8 < level && level < up_to + 1e-8, "{below} to {up_to}");
            }
            assert!(matches!(at.latent_interval(1.0), Err(Error::InvalidValue { .. })));
        }
    }
}

#[test]
fn gradients_are_the_slopes_of_the_results() {
    for gp in of_every_response() {
        for query in QUERIES {
            let [below, above] = [-1e-4, 1e-4].map(|step| gp.predict_one(&[query + step]).unwrap());
            let expected =
                [above.mean() - below.mean(), above.latent_variance() - below.latent_variance()]
                    .map(|rise| rise / 2e-4);
            let gradient = gp.predict_gradient(&[query]).unwrap();
            assert_all_relative(
                "the slopes",
                &[gradient.mean()[0], gradient.latent_variance()[0]],
                &expected,
                1e-4,
            );
        }
        let theta = gp.kernel().theta();
        let at = |shift: f64| {
            let mut theta = theta.clone();
            theta[2] += shift;
            gp.log_marginal_likelihood_at(&theta).unwrap()
        };
        assert_near("the likelihood", at(0.0).0, gp.log_marginal_likelihood(), 1e-7);
        assert_near("its slope", at(0.5).1[2], (at(0.501).0 - at(0.499).0) / 2e-3, 1e-3);
    }
}

#[test]
fn every_solver_makes_the_same_choices() {
    let dense = with_everything(Solver::Dense).predict(&QUERIES[..3]).unwrap();
    for solver in [Solver::Auto, Solver::Sparse(Inducing::Count(30))] {
        let gp = with_everything(solver);
        assert_eq!((gp.outliers(), gp.transform().kind()), (vec![70], Transform::Fitted));
        let found = gp.predict(&QUERIES[..3]).unwrap();
        assert_all_relative(
            "the deviations",
            found.observation_std().as_slice(),
            dense.observation_std().as_slice(),
            0.02,
        );
    }
}

#[test]
fn updates_keep_the_choices_and_a_refit_makes_them_again() {
    let mut gp = with_everything(Solver::Auto);
    let transform = gp.transform();
    gp.add_observations(&[2.01, 3.01], &[6.0, 1e6]).unwrap();
    assert_eq!((gp.outliers(), gp.transform()), (vec![70, 201], transform));
    gp.remove_observations(&[0, 70]).unwrap();
    assert_eq!(gp.outliers(), [199]);
    assert_near("the median", gp.predict_one(&[3.0]).unwrap().median(), 3f64.sin().exp(), 0.15);
    gp.refit().unwrap();
    assert_eq!(gp.outliers(), [198, 199]);

    let (x, y) = noisy_sine();
    let mut gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
    gp.add_observations(&[3.1], &[-9999.0]).unwrap();
    assert_eq!(gp.outliers(), [40]);
    assert_near("the mean", gp.predict_one(&[3.1]).unwrap().mean(), 3.1f64.sin(), 0.05);
}

#[cfg(feature = "serde")]
#[test]
fn the_choices_survive_saving() {
    let gp = with_everything(Solver::Dense);
    let loaded: GaussianProcessRegressor =
        serde_json::from_str(&serde_json::to_string(&gp).unwrap()).unwrap();
    assert_eq!(
        (loaded.predict(&QUERIES), loaded.outliers()),
        (gp.predict(&QUERIES), gp.outliers())
    );
    assert_eq!((loaded.report(), loaded.runs()), (gp.report(), gp.runs()));
}

#[test]
fn units_never_matter_and_copies_of_an_outlier_go_together() {
    let (x, y) = messy();
    let plain = GaussianProcessRegressor::fit(&x, &y).unwrap().predict(&QUERIES).unwrap();
    let moved = |x: &f64| 1e6 + 50.0 * x;
    let gp = GaussianProcessRegressor::fit(&map(&x, moved), &map(&y, |y| 1e-7 * y)).unwrap();
    let found: DVector<f64> =
        gp.predict(&map(&QUERIES, moved)).unwrap().quantile(0.9).unwrap() * 1e7;
    assert_all_relative(
        "the quantiles",
        found.as_slice(),
        plain.quantile(0.9).unwrap().as_slice(),
        1e-4,
    );

    let (x, mut y) = noisy_sine();
    y[16] = 3.0;
    let twice = |values: &[f64]| [&values[..3], values, &values[16..17]].concat();
    assert_eq!(GaussianProcessRegressor::fit(&twice(&x), &twice(&y)).unwrap().outliers(), [19, 43]);
}

#[test]
fn known_noise_and_a_named_mean_keep_the_units_of_y() {
    let (x, mut y) = skewed();
    for builder in [
        GaussianProcessRegressor::automatic().mean(Mean::Constant),
        GaussianProcessRegressor::automatic().known_noise(&[1e-4; 60]),
    ] {
        assert_eq!(builder.fit(&x, &y).unwrap().transform().kind(), Transform::Identity);
    }
    let named = || GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(fixed(0.01)));
    let on_logs = named()
        .transform(Transform::Log)
        .mean(Mean::Fixed(2.0))
        .known_noise(&map(&y, |y| 0.04 * y * y));
    let by_hand = named()
        .mean(Mean::Fixed(2f64.ln()))
        .known_noise(&[0.04; 60])
        .condition(&x, &map(&y, |y| y.ln()));
    let [found, expected] = [on_logs.condition(&x, &y), by_hand]
        .map(|gp| gp.unwrap().predict(&[3.3, 99.0]).unwrap().median());
    assert_all_relative("the medians", found.as_slice(), expected.map(f64::exp).as_slice(), 1e-10);
    y[7] = -9999.0;
    assert!(
        GaussianProcessRegressor::automatic()
            .known_noise(&[1e-4; 60])
            .fit(&x, &y)
            .unwrap()
            .outliers()
            .is_empty()
    );
}

#[test]
fn conditioning_finds_what_was_asked_for_and_holds_the_kernel() {
    let (x, mut y) = noisy_sine();
    y[16] = 3.0;
    let gp = GaussianProcessRegressor::builder(Rbf::new(1.5) + White::new(0.003))
        .robust(true)
        .condition(&x, &y)
        .unwrap();
    assert_eq!((gp.outliers(), gp.kernel().theta()), (vec![16], vec![1.5f64.ln(), 0.003f64.ln()]));
    let without_noise = GaussianProcessRegressor::builder(Rbf::new(1.5)).varying_noise(true);
    assert_eq!(without_noise.fit(&x, &y).unwrap_err(), Error::NoNoiseToVary);
}
