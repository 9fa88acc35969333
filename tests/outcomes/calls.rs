//! Every call on a model suits its outcome.

use gaussian_process::{Censored, GaussianProcessRegressor};

use crate::common::{assert_all_near, assert_near};
use crate::data::{Random, Table};
use crate::poisson;

fn models() -> Vec<GaussianProcessRegressor> {
    let kinds: [fn(&[f64], &mut Random) -> f64; 4] = [
        |x, random| f64::from(3.0 * x[0] + random.normal() > 1.5),
        |x, random| poisson(6.0 * x[0] * x[0], random),
        |x, random| (4.0 * x[0] - 1.0 + random.normal()).max(0.0),
        |x, random| (2.0 * x[0] + 0.5 * random.normal()).clamp(0.3, 1.5),
    ];
    let mut models = Vec::from_iter(kinds.map(|kind| Random::new(0).table(100, 2, kind).fit()));
    let Table { x, y } = Random::new(1).table(100, 2, |x, random| 3.0 * x[0] + random.normal());
    let upper = Vec::from_iter(y.iter().map(|&y| if y > 2.0 { f64::INFINITY } else { y }));
    let lower = Vec::from_iter(y.iter().map(|y| y.min(2.0)));
    models.push(GaussianProcessRegressor::fit(&x, &Censored::between(&lower, &upper)).unwrap());
    models
}

const QUERIES: [[f64; 2]; 2] = [[0.4, 0.5], [0.8, 0.2]];

#[test]
fn draws_and_gradients_describe_the_same_function() {
    for gp in models() {
        let (joint, at) = (gp.predict_joint(&QUERIES).unwrap(), gp.predict(&QUERIES).unwrap());
        let cases = [
            (joint.draws(20_000, 0), at.latent_variance()),
            (joint.observation_draws(20_000, 0), at.observation_variance()),
        ];
        for (draws, variances) in cases.map(|(draws, variances)| (draws.unwrap(), variances)) {
            assert_all_near(
                "the means",
                draws.column_mean().component_div(at.mean()).as_slice(),
                &[1.0; 2],
                0.03,
            );
            assert_all_near(
                "the variances",
                draws.column_variance().component_div(variances).as_slice(),
                &[1.0; 2],
                0.06,
            );
        }
        let ends = gp.predict_mean(&[[0.3999, 0.5], [0.4001, 0.5]]).unwrap();
        assert_near(
            "the slope",
            gp.predict_gradient(&QUERIES[0]).unwrap().mean()[0],
            (ends[1] - ends[0]) / 2e-4,
            1e-3,
        );
        let drawn = gp.draw_function(0).unwrap().value(&QUERIES[0]).unwrap();
        assert_near("a drawn function", drawn, at.mean()[0], 4.0 * at.latent_std()[0]);
        let first = gp.predict_joint(&QUERIES[..1]).unwrap().log_density(&[1.0]).unwrap();
        assert_near(
            "the density",
            first,
            gp.predict(&QUERIES[..1]).unwrap().score(&[1.0]).unwrap().log_predictive_density,
            1e-9,
        );
    }
}

#[test]
fn leaving_a_row_out_predicts_as_a_model_without_it_does() {
    for gp in models() {
        let (left_out, mut without) = (gp.leave_one_out().unwrap(), gp.clone());
        without.remove_observations(&[7]).unwrap();
        let again = without.predict(&gp.x().rows(7, 1)).unwrap();
        assert_near("the mean", left_out.mean()[7], again.mean()[0], 0.1 * again.latent_std()[0]);
        assert_near(
            "the deviation",
            left_out.observation_std()[7] / again.observation_std()[0],
            1.0,
            0.03,
        );
    }
}

#[test]
fn a_row_that_is_removed_and_added_again_changes_nothing() {
    for gp in models() {
        let row = gp.y().iter().position(|y| 0.0 < *y && *y < 2.0).unwrap();
        let mut changed = gp.clone();
        changed.remove_observations(&[row]).unwrap();
        changed.add_observations(&gp.x().rows(row, 1), &[gp.y()[row]]).unwrap();
        let [before, after] = [&gp, &changed].map(|gp| gp.predict_mean(&QUERIES).unwrap());
        assert_all_near("the means", after.as_slice(), before.as_slice(), 5e-3);
        changed.refit().unwrap();
        assert_all_near(
            "after a refit",
            changed.predict_mean(&QUERIES).unwrap().as_slice(),
            before.as_slice(),
            0.05,
        );
    }
}

#[test]
#[cfg(all(feature = "serde", feature = "plot"))]
fn a_model_is_saved_whole_and_can_be_drawn() {
    for gp in models() {
        let loaded: GaussianProcessRegressor =
            toml::from_str(&toml::to_string(&gp).unwrap()).unwrap();
        let [before, after] =
            [&gp, &loaded].map(|gp| gp.predict(&QUERIES).unwrap().observation_std());
        assert_all_near("the deviations", after.as_slice(), before.as_slice(), 1e-9);
        assert_near(
            "the evidence",
            loaded.log_marginal_likelihood(),
            gp.log_marginal_likelihood(),
            1e-9,
        );
        assert_eq!(loaded.report().chosen, gp.report().chosen);
        assert!(
            gaussian_process::plot::fit(&gp).unwrap().as_str().contains("95% for the function")
        );
    }
}
