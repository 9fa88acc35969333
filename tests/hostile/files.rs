//! Saved files, intact and mutated.

use gaussian_process::kernel::Kernel;
use gaussian_process::save::{Loader, SavedModel};
use gaussian_process::{Error, GaussianProcessClassifier, GaussianProcessRegressor};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::queries::{check_predictions, check_report};
use crate::runner::{accepted, assert_finite};

/// JSON has no such numbers, so these stand for them until the file is binary.
const NOT_FINITE: [(f64, f64); 3] =
    [(1.234e-77, f64::NAN), (2.345e-77, f64::INFINITY), (3.456e-77, f64::NEG_INFINITY)];

const NAMES: [&str; 22] = [
    "",
    "Sum",
    "Product",
    "Power",
    "Columns",
    "Matern",
    "Linear",
    "Polynomial",
    "White",
    "Zero",
    "Quadratic",
    "Dense",
    "Bernoulli",
    "Poisson",
    "NegativeBinomial",
    "Labels",
    "Dates",
    "Numbers",
    "Offsets",
    "Bumps",
    "Harmonics",
    "Shift",
];

/// Changes one part of `value`, which may become the same part of `donor`.
fn mutate_json(dice: &mut Dice, value: &mut Value, donor: &Value) {
    match value {
        _ if !donor.is_null() && (value.is_null() || dice.chance(0.07)) => *value = donor.clone(),
        _ if dice.chance(0.02) => *value = Value::Null,
        Value::Object(fields) if !fields.is_empty() => {
            let at = dice.below(fields.len());
            let (key, field) = fields.iter_mut().nth(at).unwrap();
            mutate_json(dice, field, &donor[key]);
        }
        Value::Array(items) if !items.is_empty() => {
            let [at, other] = [0; 2].map(|_| dice.below(items.len()));
            match dice.below(20) {
                0 => drop(items.remove(at)),
                1 => items.push(items[at].clone()),
                2 => items.swap(at, other),
                3 => items.truncate(at),
                4 => items.extend(vec![items[at].clone(); 100_000 / items[at].to_string().len()]),
                _ => mutate_json(dice, &mut items[at], &donor[at]),
            }
        }
        Value::Array(items) => items.push(json!(dice.below(3))),
        Value::Bool(flag) => *flag = !*flag,
        // A string may hold a number, which is then mutated like any other.
        Value::String(text) if text.parse::<f64>().is_err() => *text = dice.pick(&NAMES).into(),
        other if !other.is_f64() && !other.is_string() => {
            *other = json!(dice.pick(&[0, 1, 2, 3, 11, 65, 1 << 20, 1 << 32, 1 << 63, u64::MAX]))
        }
        other => {
            let numbers = [0.0, -1.0, 2.0, 5e-324, 1e-300, 1e-9, 1e9, 1e300, f64::MAX];
            let choices = [dice.pick(&NOT_FINITE).0, dice.pick(&numbers), dice.number()];
            *other = json!(dice.pick(&choices));
        }
    }
}

/// The field of a file that holds all but its version.
pub fn contents_key(file: &Value) -> String {
    if file["format"] == 1 { "contents".into() } else { format!("contents_{}", file["format"]) }
}

/// What can be read of a file after some damage to it in either format.
pub fn mutated<T: Serialize + DeserializeOwned>(
    dice: &mut Dice,
    mut file: Value,
    donor: &Value,
) -> Option<T> {
    let is_binary = dice.chance(0.2);
    let key = &contents_key(&file);
    for _ in 0..if is_binary { 0 } else { dice.pick(&[1, 1, 2, 3]) } {
        mutate_json(dice, &mut file[key], &donor[key]);
    }
    let mut bytes = postcard::to_allocvec(&serde_json::from_value::<T>(file).ok()?).ok()?;
    for (stand_in, number) in NOT_FINITE {
        if let Some(at) = bytes.windows(8).position(|it| it == stand_in.to_le_bytes()) {
            bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
        }
    }
    if is_binary {
        let at = dice.below(bytes.len());
        match dice.below(8) {
            0 => bytes.truncate(at),
            1 => drop(bytes.splice(at..at, [0xff; 8])),
            _ => bytes[at] ^= 1 << dice.below(8),
        }
    }
    postcard::from_bytes(&bytes).ok()
}

/// Loads a file as if its checksum matched, so that damage gets past it.
pub fn load_with_any_checksum(
    loader: &Loader<'_>,
    saved: &SavedModel,
) -> Option<GaussianProcessRegressor> {
    let first = loader.load(saved);
    let message = first.as_ref().err().map_or(String::new(), Error::to_string);
    let Some((_, checksum)) = message.split_once("checksum is now ") else {
        return accepted(first);
    };
    // It is the last field, and has 16 digits.
    let mut bytes = postcard::to_allocvec(saved).unwrap();
    bytes.splice(bytes.len() - 16.., checksum[..16].bytes());
    accepted(loader.load(&postcard::from_bytes(&bytes).ok()?))
}

pub fn check_kernel(dice: &mut Dice, kernel: &dyn Kernel) {
    let Ok(file) = serde_json::to_value(kernel) else { return };
    if let Some(loaded) = mutated::<Box<dyn Kernel>>(dice, file, &Value::Null) {
        assert_finite(&loaded.theta());
    }
}

pub fn check_model(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    let intact = if dice.chance(0.3) {
        serde_json::from_slice(&serde_json::to_vec(gp).unwrap()).unwrap()
    } else {
        postcard::from_bytes(
            &postcard::to_allocvec(gp)
                .unwrap_or_else(|_| panic!("{:?}", serde_json::to_vec(gp).err())),
        )
        .unwrap()
    };
    match Loader::new().load(&intact) {
        Ok(loaded) => assert_eq!(loaded.kernel().theta(), gp.kernel().theta()),
        Err(Error::UnknownName { .. }) => {}
        Err(error) => panic!("{gp:?} was saved but does not load: {error}"),
    }
    let saved = mutated(dice, json!(gp), &Value::Null);
    if let Some(loaded) = saved.and_then(|saved| load_with_any_checksum(&Loader::new(), &saved)) {
        check_predictions(dice, &loaded);
        check_report(&loaded);
    }
}

/// The classes are saved beside the model, so they may be damaged on their own.
pub fn check_classifier(dice: &mut Dice, classifier: &GaussianProcessClassifier<usize>) {
    let mut file = json!(classifier);
    mutate_json(dice, &mut file["classes"], &Value::Null);
    if let Ok(loaded) = serde_json::from_value::<GaussianProcessClassifier<usize>>(file) {
        let x = loaded.model().x();
        assert_finite(accepted(loaded.probabilities(x)).iter().flatten());
        accepted(loaded.predict(x));
    }
}
