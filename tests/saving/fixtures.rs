//! Files in the released formats, which every later release must open. Never write them again: a
//! new format gets a folder of its own. Until format 3 is released, `write_format_3` writes its files.

use std::collections::BTreeMap;
use std::fs;

use gaussian_process::kernel::Kernel;
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::optimize::StopReason;
use gaussian_process::report::Finding;
use gaussian_process::{Error, GaussianProcessClassifier, GaussianProcessRegressor};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::compare::assert_close;
use crate::default_models::{self, PARTS, orders};
use crate::examples::{answers, every_kernel, further_kernels, loader, own_kernel};
use crate::format::{FORMATS, Format};

/// What the release that saved a model said of it. The answers differ by the version of the format.
#[derive(Serialize, Deserialize)]
struct Expected<Answers> {
    answers: Answers,
    theta: Vec<f64>,
    runs: usize,
    evaluations: usize,
}

#[derive(Deserialize)]
struct Answers2 {
    log_marginal_likelihood: f64,
    queries: Vec<Vec<f64>>,
    targets: Vec<TargetAnswers>,
}

#[derive(Deserialize)]
struct TargetAnswers {
    route: String,
    outliers: Vec<usize>,
    transform: String,
    transformed_means: Vec<f64>,
    means: Vec<f64>,
    latent_variances: Vec<f64>,
    observation_variances: Vec<f64>,
    /// The lower and the upper ends of the 95% intervals for observations.
    intervals: [Vec<f64>; 2],
}

#[derive(Serialize, Deserialize)]
struct Answers3 {
    log_marginal_likelihood: f64,
    route: String,
    outliers: Vec<usize>,
    /// The means, both variances, and the ends of the 95% intervals for observations.
    predictions: [Vec<f64>; 5],
}

impl Answers3 {
    /// At the first rows, at the last, and between two. A table has queries of its own.
    fn of(gp: &GaussianProcessRegressor) -> Self {
        let mut queries = gp.x().select_rows(&[0, 1, 2, 3, gp.x().nrows() - 1]);
        queries[0] = queries[0].midpoint(queries[1]);
        let at = match gp.column_names() {
            [] => gp.predict(&queries).unwrap(),
            _ => gp.predict(&orders()).unwrap(),
        };
        let band = at.observation_interval(0.95).unwrap();
        let all =
            [at.mean(), at.latent_variance(), at.observation_variance(), &band.lower, &band.upper];
        Self {
            log_marginal_likelihood: gp.log_marginal_likelihood(),
            route: format!("{:?}", gp.route()),
            outliers: gp.outliers(),
            predictions: all.map(|values| values.as_slice().to_vec()),
        }
    }
}

const KELVIN: [f64; 3] = [240.0, 300.0, 410.0];

/// The number of models in each version's folder.
const MODELS: [(u32, usize); 3] = [(1, 10), (2, 31), (3, PARTS.len())];

fn path(version: u32, name: &str, format: Format) -> String {
    let extension = format!("{format:?}").to_lowercase();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saving/fixtures");
    format!("{folder}/v{version}/{name}.{extension}")
}

pub fn file(version: u32, name: &str, format: Format) -> Vec<u8> {
    fs::read(path(version, name, format)).unwrap()
}

pub fn load(version: u32, name: &str, format: Format) -> GaussianProcessRegressor {
    let saved = format.read(&file(version, name, format)).unwrap();
    loader().load(&saved).unwrap_or_else(|error| panic!("v{version}/{name}: {error}"))
}

fn expected<Answers: DeserializeOwned>(version: u32) -> BTreeMap<String, Expected<Answers>> {
    let all: BTreeMap<_, _> = Format::Json.read(&file(version, "expected", Format::Json)).unwrap();
    assert!(MODELS.contains(&(version, all.len())));
    all
}

/// Checks what all versions record, and leaves the answers to `check`.
fn check_models<Answers: DeserializeOwned>(
    version: u32,
    check: impl Fn(&GaussianProcessRegressor, &Answers, &str),
) {
    for (name, expected) in expected(version) {
        let [text, binary] = FORMATS.map(|format| {
            let gp = load(version, &name, format);
            check(&gp, &expected.answers, &name);
            assert_close(&gp.kernel().theta(), &expected.theta, 1e-15, &name);
            assert_eq!((gp.runs().len(), gp.evaluations()), (expected.runs, expected.evaluations));
            format!("{:?} {:?} {:?}", gp.to_builder(), gp.runs(), gp.report())
        });
        assert_eq!(text, binary);
    }
}

#[track_caller]
fn assert_likelihood(gp: &GaussianProcessRegressor, expected: f64, name: &str) {
    // Processors round differently. With jitter, the likelihood has only about four digits.
    let tolerance = if gp.jitter() > 0.0 { 1e-3 } else { 1e-7 };
    assert_close(&[gp.log_marginal_likelihood()], &[expected], tolerance, name);
}

#[test]
fn models_in_format_1_predict_what_they_did() {
    check_models(1, |gp, expected: &Vec<f64>, name| {
        assert_likelihood(gp, expected[0], name);
        assert_close(&answers(gp)[1..], &expected[1..], 1e-6, name);
    });
}

/// Every later release must keep this promise, whatever it would choose for the same data.
#[test]
fn models_in_format_2_keep_their_means_observation_variances_and_routes_until_a_refit() {
    check_models(2, |gp, Answers2 { queries, targets, .. }, name| {
        assert_eq!(gp.y().ncols(), targets.len(), "{name}");
        for (j, expected) in targets.iter().enumerate() {
            let found = gp.predict(queries).unwrap().target(j).unwrap();
            assert_close(found.mean(), &expected.means, 1e-6, name);
            assert_close(found.observation_variance(), &expected.observation_variances, 1e-6, name);
            assert_eq!(format!("{:?}", gp.target(j).unwrap().route()), expected.route, "{name}");
        }
    });
}

#[test]
fn models_in_format_2_keep_their_other_answers() {
    for (name, Expected { answers, .. }) in expected::<Answers2>(2) {
        let gp = load(2, &name, Format::Postcard);
        assert_likelihood(&gp, answers.log_marginal_likelihood, &name);
        for (j, expected) in answers.targets.iter().enumerate() {
            let found = gp.predict(&answers.queries).unwrap().target(j).unwrap();
            let interval = found.observation_interval(0.95).unwrap();
            // Under a transform, format 2 was written when the function was the median of y.
            if expected.transform == "Identity" {
                assert_close(found.latent_variance(), &expected.latent_variances, 1e-6, &name);
            }
            assert_close(&interval.lower, &expected.intervals[0], 1e-6, &name);
            assert_close(&interval.upper, &expected.intervals[1], 1e-6, &name);
            let target = gp.target(j).unwrap();
            assert_eq!(target.outliers(), expected.outliers, "{name}");
            assert_eq!(format!("{:?}", target.transform().kind()), expected.transform, "{name}");
            let transformed = expected.means.iter().map(|&y| target.transform().forward(y));
            assert_close(&Vec::from_iter(transformed), &expected.transformed_means, 1e-9, &name);
        }
    }
}

#[test]
fn models_in_format_3_predict_what_they_did() {
    check_models(3, |gp, expected: &Answers3, name| {
        let found = Answers3::of(gp);
        assert_likelihood(gp, expected.log_marginal_likelihood, name);
        assert_eq!(
            (&found.route, &found.outliers),
            (&expected.route, &expected.outliers),
            "{name}"
        );
        for (found, expected) in found.predictions.iter().zip(&expected.predictions) {
            assert_close(found, expected, 1e-6, name);
        }
    });
}

#[test]
fn the_files_of_format_3_hold_what_is_new_in_it() {
    let lacking = PARTS.iter().flat_map(|&(name, parts)| {
        let text = String::from_utf8(file(3, name, Format::Json)).unwrap();
        parts.iter().filter(move |&part| !text.contains(part)).map(move |part| (name, part))
    });
    assert_eq!(Vec::from_iter(lacking), []);
}

#[test]
fn a_classifier_in_format_3_predicts_what_it_did() {
    let expected: Vec<f64> = Format::Json.read(&file(3, "probabilities", Format::Json)).unwrap();
    for format in FORMATS {
        let classifier: GaussianProcessClassifier<String> =
            format.read(&file(3, "classifier", format)).unwrap();
        assert_eq!(classifier.predict(&KELVIN).unwrap(), ["ice", "water", "steam"]);
        assert_close(&classifier.probabilities(&KELVIN).unwrap(), &expected, 1e-6, "classifier");
    }
}

/// Delete this when the format is released.
#[test]
#[ignore = "it writes the fixtures"]
fn write_format_3() {
    fn write(name: &str, formats: &[Format], value: &(impl Serialize + ?Sized)) {
        for &format in formats {
            fs::write(path(3, name, format), format.write(value)).unwrap();
        }
    }
    fs::create_dir_all(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saving/fixtures/v3")).unwrap();
    let mut all = BTreeMap::new();
    for (name, gp) in default_models::models() {
        write(name, &FORMATS, &gp);
        let (runs, evaluations) = (gp.runs().len(), gp.evaluations());
        let (answers, theta) = (Answers3::of(&gp), gp.kernel().theta());
        all.insert(name, Expected { answers, theta, runs, evaluations });
    }
    write("expected", &[Format::Json], &all);
    let classifier = default_models::classifier();
    write("classifier", &FORMATS, &classifier);
    write("probabilities", &[Format::Json], classifier.probabilities(&KELVIN).unwrap().as_slice());
}

#[track_caller]
fn assert_survives_saving(
    gp: &GaussianProcessRegressor,
    queries: &DMatrix<f64>,
    tolerance: f64,
    name: &str,
) {
    for format in FORMATS {
        let loaded = loader().load(&format.round_trip(gp)).unwrap();
        for j in 0..gp.y().ncols() {
            let [found, expected] = [&loaded, gp].map(|gp| {
                let at = gp.predict(queries).unwrap().target(j).unwrap();
                [at.mean(), at.latent_variance(), at.observation_variance()].map(Clone::clone)
            });
            assert_close(found.iter().flatten(), expected.iter().flatten(), tolerance, name);
        }
    }
}

/// Takes out a row and puts it back at the end.
fn move_row_to_end(gp: &mut GaussianProcessRegressor, row: usize) {
    let (x, y) = (gp.x().select_rows(&[row]), gp.y().select_rows(&[row]));
    gp.remove_observations(&[row]).unwrap();
    match gp.add_observations(&x, &y) {
        Err(Error::MissingNoise) => gp.add_observations_with_noise(&x, &y, &[0.01]).unwrap(),
        other => other.unwrap(),
    }
    assert_eq!(gp.x().row(gp.x().nrows() - 1), x.row(0));
}

#[test]
fn an_old_model_can_be_updated_reported_refitted_and_saved_again() {
    for (version, _) in MODELS {
        for name in expected::<IgnoredAny>(version).into_keys() {
            let mut gp = load(version, &name, Format::Json);
            let name = &format!("v{version}/{name}");
            let (rows, queries) = (gp.x().nrows(), gp.x().rows(0, 4).into_owned());
            assert_survives_saving(&gp, &queries, 0.0, name);

            let before = gp.predict(&queries).unwrap();
            move_row_to_end(&mut gp, 2);
            let change = (gp.predict_mean(&queries).unwrap() - before.mean()).abs();
            assert!(change < before.observation_std() / 2.0, "{name}: {change}");
            assert_eq!(gp.report().rows, rows, "{name}");
            // An updated factor has other rounding errors than a new one.
            assert_survives_saving(&gp, &queries, 1e-6, name);

            gp.refit().unwrap_or_else(|error| panic!("{name}: {error}"));
            let report = gp.report();
            assert!(report.search.is_some(), "{name}");
            assert!(!report.findings.contains(&Finding::DataChanged), "{name}");
            assert_survives_saving(&gp, &queries, 1e-6, name);
        }
    }
}

#[test]
fn an_old_kernel_is_what_it_was() {
    for (version, name, expected) in [
        (1, "kernel", every_kernel()),
        (2, "kernel", every_kernel()),
        (2, "kernel_further", further_kernels()),
        (2, "kernel_own", own_kernel()),
    ] {
        for format in FORMATS {
            let saved = format.read(&file(version, name, format)).unwrap();
            let kernel: Box<dyn Kernel> = loader().load_kernel(&saved).unwrap();
            assert_eq!(format!("{kernel:?}"), format!("{expected:?}"));
        }
    }
}

#[test]
fn an_edited_file_in_format_2_is_refused() {
    let mut file: serde_json::Value =
        Format::Json.read(&file(2, "outliers", Format::Json)).unwrap();
    file["contents_2"]["parts"][0]["observation"]["outliers"][0]["row"] = 0.into();
    let error = loader().load(&serde_json::from_value(file).unwrap()).unwrap_err();
    assert!(error.to_string().contains("edited or damaged"), "{error}");
}

#[test]
fn stop_reasons_keep_their_names_and_numbers() {
    for format in FORMATS {
        let reasons: Vec<StopReason> = format.read(&file(1, "stop_reasons", format)).unwrap();
        let expected = [
            StopReason::GradientTolerance,
            StopReason::ValueTolerance,
            StopReason::RoundingLimit,
            StopReason::IterationLimit,
            StopReason::EvaluationLimit,
            StopReason::TimeLimit,
            StopReason::Callback,
            StopReason::NotFinite,
            StopReason::GradientMismatch,
            StopReason::LineSearchFailed,
        ];
        assert_eq!(reasons, expected);
    }
}

#[test]
fn an_edited_file_in_format_1_is_refused() {
    let mut file: serde_json::Value =
        Format::Json.read(&file(1, "automatic", Format::Json)).unwrap();
    file["contents"]["target_scales"][1] = 2.0.into();
    let error = loader().load(&serde_json::from_value(file).unwrap()).unwrap_err();
    assert!(error.to_string().contains("edited or damaged"), "{error}");
}

#[test]
fn a_file_in_format_1_has_a_scale_for_each_target() {
    let mut file: serde_json::Value =
        Format::Json.read(&file(1, "automatic", Format::Json)).unwrap();
    file["contents"]["target_scales"] = vec![1.0; 30_000].into();
    let error = loader().load(&serde_json::from_value(file).unwrap()).unwrap_err();
    assert!(error.to_string().contains("scales do not match y"), "{error}");
}
