//! Saved files, intact and mutated.

use gaussian_process::kernel::Kernel;
use gaussian_process::save::Loader;
use gaussian_process::{Error, GaussianProcessRegressor};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::queries::{check_predictions, check_report};
use crate::runner::{accepted, assert_finite};

fn mutate_json(dice: &mut Dice, value: &mut Value) {
    match value {
        Value::Object(fields) if !fields.is_empty() && dice.chance(0.95) => {
            let at = dice.below(fields.len());
            mutate_json(dice, fields.values_mut().nth(at).unwrap());
        }
        Value::Array(items) if !items.is_empty() => {
            let at = dice.below(items.len());
            match dice.below(8) {
                0 => drop(items.remove(at)),
                1 => items.push(items[at].clone()),
                _ => mutate_json(dice, &mut items[at]),
            }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) => {
            *text = dice.pick(&["", "Sum", "Power", "Columns", "Matern", "Linear"]).into()
        }
        number if number.is_u64() => *number = json!(dice.pick(&[0, 1, 2, 1 << 32, u64::MAX])),
        other => *other = json!(dice.number()),
    }
}

/// What can be read of `original` after some damage to it in either format.
fn mutated<T: DeserializeOwned>(
    dice: &mut Dice,
    original: &(impl Serialize + ?Sized),
) -> Option<T> {
    if dice.chance(0.5) {
        let mut file = serde_json::to_value(original).ok()?;
        (0..=dice.below(2)).for_each(|_| mutate_json(dice, &mut file));
        return serde_json::from_value(file).ok();
    }
    let mut bytes = postcard::to_allocvec(original).ok()?;
    let at = dice.below(bytes.len());
    match dice.below(5) {
        0 => bytes.truncate(at),
        1 => drop(bytes.splice(at..at, [0xff; 8])),
        _ => bytes[at] ^= 1 << dice.below(8),
    }
    postcard::from_bytes(&bytes).ok()
}

pub fn check_kernel(dice: &mut Dice, kernel: &dyn Kernel) {
    if let Some(loaded) = mutated::<Box<dyn Kernel>>(dice, kernel) {
        assert_finite(&loaded.theta());
    }
}

pub fn check_model(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    let intact = if dice.chance(0.3) {
        serde_json::from_slice(&serde_json::to_vec(gp).unwrap()).unwrap()
    } else {
        postcard::from_bytes(&postcard::to_allocvec(gp).unwrap()).unwrap()
    };
    match Loader::new().load(&intact) {
        Ok(loaded) => assert_eq!(loaded.kernel().theta(), gp.kernel().theta()),
        Err(Error::UnknownName { .. }) => {}
        Err(error) => panic!("{gp:?} was saved but does not load: {error}"),
    }
    if let Some(loaded) = mutated(dice, gp).and_then(|saved| accepted(Loader::new().load(&saved))) {
        check_predictions(dice, &loaded);
        check_report(&loaded);
    }
}
