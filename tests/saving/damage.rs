//! Truncated, edited, inconsistent and newer files.

use gaussian_process::kernel::{Kernel, MAX_DEPTH, Rbf};
use gaussian_process::save::{Loader, SavedModel};
use gaussian_process::{Error, GaussianProcessRegressor};
use serde_json::{Value, json};

use crate::compare::assert_close;
use crate::examples::{answers, every_kernel, models};
use crate::format::{FORMATS, Format};

fn model(name: &str) -> GaussianProcessRegressor {
    models().into_iter().find(|model| model.0 == name).unwrap().1
}

fn load(file: &Value) -> Result<GaussianProcessRegressor, String> {
    Format::Json.read(&Format::Json.write(file))
}

/// The JSON pointer of every number, flag and text in `value`.
fn leaves(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, v)| (key.clone(), v)).collect(),
        Value::Null => Vec::new(),
        _ => return vec![path.to_owned()],
    };
    children.iter().flat_map(|(key, child)| leaves(child, &format!("{path}/{key}"))).collect()
}

#[test]
fn every_truncation_is_an_error() {
    let gp = model("sparse_count");
    for format in FORMATS {
        let bytes = format.write(&gp);
        for length in 0..bytes.len() {
            assert!(format.read::<GaussianProcessRegressor>(&bytes[..length]).is_err(), "{length}");
        }
    }
}

#[test]
fn an_edit_of_any_one_value_is_an_error() {
    for (name, gp) in models().into_iter().filter(|model| model.1.x().nrows() < 20) {
        let file = json!(gp);
        for path in leaves(&file, "") {
            let mut edited = file.clone();
            let leaf = edited.pointer_mut(&path).unwrap();
            *leaf = match &*leaf {
                Value::Bool(flag) => json!(!flag),
                Value::String(text) => json!(format!("1{text}")),
                number if number.is_u64() => json!(number.as_u64().unwrap() ^ 1),
                number => json!(number.as_f64().unwrap() * (1.0 + 1e-6) + 1e-300),
            };
            assert!(load(&edited).is_err(), "{name}: {path}");
        }
    }
}

#[test]
fn edits_of_two_values_do_not_cancel() {
    let file = json!(model("stopped"));
    let y: Vec<f64> =
        serde_json::from_value(file["contents_3"]["y"]["column_major"].clone()).unwrap();
    for (i, j) in (1..y.len()).flat_map(|i| (1..i).map(move |j| (i, j))) {
        for pair in [(-y[i], -y[j]), (y[j], y[i]), (2.0 * y[i], 0.5 * y[j])] {
            let mut edited = file.clone();
            edited["contents_3"]["y"]["column_major"][i] = json!(pair.0);
            edited["contents_3"]["y"]["column_major"][j] = json!(pair.1);
            assert!(load(&edited).unwrap_err().contains("edited or damaged"));
        }
    }
}

#[test]
fn a_parser_that_changes_last_digits_is_forgiven() {
    for (name, gp) in models().into_iter().filter(|model| model.0 != "jitter") {
        for nudge in [f64::next_up, f64::next_down] {
            let mut file = json!(gp);
            for path in leaves(&file, "") {
                let leaf = file.pointer_mut(&path).unwrap();
                // Every parser reads a short number exactly.
                if leaf.is_f64() && leaf.to_string().len() > 15 {
                    *leaf = json!(nudge(leaf.as_f64().unwrap()));
                }
            }
            assert_close(&answers(&load(&file).unwrap()), &answers(&gp), 1e-10, name);
        }
    }
}

#[test]
fn an_inconsistency_is_named() {
    let mut shared = json!(model("sparse_points"));
    shared["contents_3"]["choices"]["refinements"]["robust"] = json!(true);
    assert!(load(&shared).unwrap_err().contains("do not match the targets"));
    let file = json!(model("sparse_count"));
    for (path, value, message) in [
        ("/x/rows", json!(11), "x is said to be 11 × 2, but has 24 values"),
        ("/x/rows", json!(usize::MAX), "but has 24 values"),
        ("/y", json!({"rows": 1, "columns": 1, "column_major": [1.0]}), "expected 12, found 1"),
        ("/parts/0/known_noise", json!([0.1]), "rows of the known noise"),
        ("/parts", json!([]), "do not match the targets"),
        ("/choices/column_names", json!(["a"]), "column names"),
        ("/choices/categorical", json!([1, 1]), "not in order"),
        ("/parts/0/jitter", json!(-1.0), "out of range"),
        ("/parts/0/kernel", json!([]), "not one expression"),
        ("/parts/0/kernel/2/operands", json!(3), "Sum lacks an operand"),
        ("/parts/0/kernel/0/name", json!("Periodic"), "of Periodic are not what that kernel has"),
        ("/parts/0/kernel/0/hyperparameters/0/value", json!(-2.0), "Rbf.length_scale is -2,"),
        (
            "/parts/0/kernel/0/hyperparameters/0/bounds",
            json!({"lower": 2, "upper": 1}),
            "[2.0, 1.0]",
        ),
        ("/parts/0/search/record/best", json!(7), "the record of the search"),
        ("/parts/0/observation/tail_scale", json!(5e-324), "the tails"),
        ("/parts/0/observation/trusted_range", json!([1, 0]), "the trusted range"),
        (
            "/parts/0/observation/transform",
            json!({"Asinh": {"origin": 0, "width": -1, "limit": 1}}),
            "the transform",
        ),
        ("/parts/0/search/record/evaluations", json!(u64::MAX), "the record of the search"),
        ("/parts/0/mean", json!({"PerOutput": 0}), "the outputs"),
        ("/choices/refinements/transform", json!(3), "the transform is unknown"),
        ("/choices/mean", json!("Zero"), "checksum"),
        ("/choices/solver", json!("Dense"), "checksum"),
    ] {
        let mut edited = file.clone();
        *edited["contents_3"].pointer_mut(path).unwrap() = value;
        let error = load(&edited).unwrap_err();
        assert!(error.contains(message), "{path}: {error}");
    }
}

#[test]
fn a_newer_format_is_refused_before_anything_else_is_read() {
    let newer = br#"{"format": 4, "contents": ["new"], "more": true}"#;
    let expected = Error::UnknownFormat { found: 4, newest: 3 }.to_string();
    assert!(Format::Json.read::<GaussianProcessRegressor>(newer).unwrap_err().contains(&expected));
    assert!(Format::Json.read::<Box<dyn Kernel>>(newer).unwrap_err().contains(&expected));
    let saved = Format::Postcard.round_trip(&(4u32, "new"));
    assert_eq!(Loader::new().load(&saved).unwrap_err().to_string(), expected);
}

#[test]
fn nesting_is_limited_in_saving_and_in_loading() {
    let nested = |depth| (0..depth).fold(Rbf::new(1.0).boxed(), |kernel, _| kernel.pow(1.0).into());
    let deepest: Box<dyn Kernel> = Format::Json.round_trip(&nested(MAX_DEPTH));
    assert_eq!(deepest.to_string(), nested(MAX_DEPTH).to_string());
    let expected = Error::KernelTooDeep { limit: MAX_DEPTH }.to_string();
    assert_eq!(serde_json::to_string(&nested(MAX_DEPTH + 1)).unwrap_err().to_string(), expected);

    let mut file = json!(model("stopped"));
    let power = json!(nested(1))["contents_3"]["postfix"][1].clone();
    file["contents_3"]["parts"][0]["kernel"].as_array_mut().unwrap().extend(vec![power; 20_000]);
    assert!(load(&file).unwrap_err().contains(&expected));
}

#[test]
fn an_edited_kernel_is_refused_and_an_invalid_one_is_not_saved() {
    let mut file = json!(every_kernel());
    file["contents_3"]["postfix"][0]["hyperparameters"][0]["value"] = json!(0.4);
    let loaded = Loader::new().load_kernel(&serde_json::from_value(file).unwrap());
    assert!(matches!(loaded, Err(Error::InvalidSave { .. })));
    assert!(serde_json::to_string(&Rbf::new(f64::NAN)).is_err());
    assert!(serde_json::to_string(&Rbf::new(1.0).pow(f64::INFINITY)).is_err());
}

#[test]
fn a_length_that_the_file_does_not_hold_allocates_nothing() {
    let claim = Format::Postcard.write(&(1u32, Some(u64::MAX >> 8)));
    assert!(Format::Postcard.read::<SavedModel>(&claim).is_err());
}

#[test]
fn a_sum_within_a_sum_is_refused() {
    let postfix = &json!(Rbf::new(1.0) + Rbf::new(2.0))["contents_3"]["postfix"];
    let mut file = json!(model("stopped"));
    file["contents_3"]["parts"][0]["kernel"] = json!([0, 0, 1, 2, 2].map(|i| &postfix[i]));
    assert!(load(&file).unwrap_err().contains("of Sum are not what that kernel has"));
}

#[test]
fn repeated_columns_count_towards_the_memory_limit() {
    let mut file = json!(model("low_rank"));
    file["contents_3"]["parts"][0]["kernel"][1]["settings"] = json!(vec![0.0; 30_000]);
    let loaded = Loader::new().memory_limit(1 << 24).load(&serde_json::from_value(file).unwrap());
    assert!(matches!(loaded, Err(Error::RequestTooLarge { .. })));
}
