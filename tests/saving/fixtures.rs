//! Files in format 1, which every later release must open. Never write them again: a new format
//! gets a folder of its own.

use std::collections::BTreeMap;
use std::fs;

use gaussian_process::kernel::Kernel;
use gaussian_process::optimize::StopReason;
use serde::Deserialize;

use crate::compare::assert_close;
use crate::examples::{answers, every_kernel, loader};
use crate::format::{FORMATS, Format};

/// What a model gave before it was saved.
#[derive(Deserialize)]
struct Expected {
    answers: Vec<f64>,
    theta: Vec<f64>,
    runs: usize,
    evaluations: usize,
}

fn file(name: &str, format: Format) -> Vec<u8> {
    let extension = format!("{format:?}").to_lowercase();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saving/fixtures/v1");
    fs::read(format!("{folder}/{name}.{extension}")).unwrap()
}

#[test]
fn models_in_format_1_predict_what_they_did() {
    let all: BTreeMap<String, Expected> =
        Format::Json.read(&file("expected", Format::Json)).unwrap();
    assert_eq!(all.len(), 10);
    for (name, expected) in all {
        let [text, binary] = FORMATS.map(|format| {
            let gp = loader().load(&format.read(&file(&name, format)).unwrap()).unwrap();
            // Processors round differently. With jitter, the likelihood has only about four digits.
            let tolerance = if gp.jitter() > 0.0 { 1e-3 } else { 1e-7 };
            assert_close(&answers(&gp)[..1], &expected.answers[..1], tolerance, &name);
            assert_close(&answers(&gp)[1..], &expected.answers[1..], 1e-6, &name);
            assert_close(&gp.kernel().theta(), &expected.theta, 1e-15, &name);
            assert_eq!((gp.runs().len(), gp.evaluations()), (expected.runs, expected.evaluations));
            format!("{:?} {:?} {:?}", gp.to_builder(), gp.runs(), gp.report())
        });
        assert_eq!(text, binary);
    }
}

#[test]
fn a_kernel_in_format_1_is_what_it_was() {
    for format in FORMATS {
        let kernel: Box<dyn Kernel> = format.read(&file("kernel", format)).unwrap();
        assert_eq!(format!("{kernel:?}"), format!("{:?}", every_kernel()));
    }
}

#[test]
fn stop_reasons_keep_their_names_and_numbers() {
    for format in FORMATS {
        let reasons: Vec<StopReason> = format.read(&file("stop_reasons", format)).unwrap();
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
fn a_model_in_format_1_survives_saving_again() {
    for name in ["automatic", "sparse_count", "sparse_points", "updated"] {
        let gp = loader().load(&Format::Json.read(&file(name, Format::Json)).unwrap()).unwrap();
        assert_eq!(answers(&Format::Postcard.round_trip(&gp)), answers(&gp), "{name}");
    }
}

#[test]
fn an_edited_file_in_format_1_is_refused() {
    let mut file: serde_json::Value = Format::Json.read(&file("automatic", Format::Json)).unwrap();
    file["contents"]["target_scales"][1] = 2.0.into();
    let error = loader().load(&serde_json::from_value(file).unwrap()).unwrap_err();
    assert!(error.to_string().contains("edited or damaged"), "{error}");
}

#[test]
fn a_file_in_format_1_has_a_scale_for_each_target() {
    let mut file: serde_json::Value = Format::Json.read(&file("automatic", Format::Json)).unwrap();
    file["contents"]["target_scales"] = vec![1.0; 30_000].into();
    let error = loader().load(&serde_json::from_value(file).unwrap()).unwrap_err();
    assert!(error.to_string().contains("scales do not match y"), "{error}");
}
