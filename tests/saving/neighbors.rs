//! Models with neighbours and a column of labels or outputs, saved in format 2. A file does not list
//! the neighbours, so loading must choose those that its release chose.

use std::collections::BTreeMap;

use gaussian_process::{GaussianProcessRegressor, Route};
use serde::Deserialize;

use crate::compare::assert_close;
use crate::fixtures::{file, load};
use crate::format::{FORMATS, Format};

/// What the release said of a model.
#[derive(Deserialize)]
struct Expected {
    log_marginal_likelihood: f64,
    queries: Vec<Vec<f64>>,
    means: Vec<f64>,
    observation_variances: Vec<f64>,
}

fn for_each_model(check: impl Fn(GaussianProcessRegressor, &Expected, &str)) {
    let all: BTreeMap<String, Expected> =
        Format::Json.read(&file(2, "labels/expected", Format::Json)).unwrap();
    assert_eq!(all.len(), 6);
    for (name, expected) in all {
        let gp = load(2, &format!("labels/{name}"), Format::Postcard);
        assert!(matches!(gp.route(), Route::Neighbors { .. }), "{name}");
        check(gp, &expected, &name);
    }
}

#[track_caller]
fn assert_as_released(gp: &GaussianProcessRegressor, expected: &Expected, name: &str) {
    let found = gp.predict(&expected.queries).unwrap();
    assert_close(found.mean(), &expected.means, 1e-9, name);
    assert_close(found.observation_variance(), &expected.observation_variances, 1e-9, name);
    assert_close(&[gp.log_marginal_likelihood()], &[expected.log_marginal_likelihood], 1e-9, name);
}

#[test]
fn they_predict_what_they_did_even_if_saved_again() {
    for_each_model(|mut gp, expected, name| {
        assert_as_released(&gp, expected, name);
        for format in FORMATS {
            gp = format.round_trip(&gp);
            assert_as_released(&gp, expected, name);
        }
    });
}

#[test]
fn after_an_update_they_load_as_they_were_saved() {
    for_each_model(|mut gp, Expected { queries, means, .. }, name| {
        gp.add_observations(&queries[..1], &means[..1]).unwrap();
        let loaded: GaussianProcessRegressor = Format::Postcard.round_trip(&gp);
        let [after, before] = [loaded, gp].map(|gp| gp.predict_mean(queries).unwrap());
        assert_close(&after, &before, 1e-9, name);
    });
}
