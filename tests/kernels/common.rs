//! Helpers that the kernel and the fitting tests share.

use gaussian_process::kernel::Kernel;
use serde_json::Value;

/// One section of what `tests/reference/regression.py` wrote.
pub fn reference(section: &str) -> Value {
    let text = include_str!("../reference/regression.json");
    serde_json::from_str::<Value>(text).unwrap()[section].take()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(number).collect()
}

pub fn rows(value: &Value) -> Vec<Vec<f64>> {
    value.as_array().unwrap().iter().map(numbers).collect()
}

/// The value of every hyperparameter.
pub fn values(kernel: &dyn Kernel) -> Vec<f64> {
    kernel.hyperparameters().iter().map(|p| p.value()).collect()
}

#[track_caller]
pub fn assert_near(what: &str, found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{what} is {found:?}, not within {tolerance:e} of {expected:?}"
    );
}

#[track_caller]
pub fn assert_all_near(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "the length of {what}");
    for (i, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        assert_near(&format!("entry {i} of {what}"), found, expected, tolerance);
    }
}

/// Each entry is within this share of the expected one.
#[track_caller]
pub fn assert_all_relative(what: &str, found: &[f64], expected: &[f64], share: f64) {
    assert_eq!(found.len(), expected.len(), "the length of {what}");
    for (i, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        assert_near(&format!("entry {i} of {what}"), found, expected, share * expected.abs());
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
