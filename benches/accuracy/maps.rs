//! Real maps, with their places named and as plain columns. `benches/peers/maps.py` runs GPBoost on Argo.

use std::path::Path;

use gaussian_process::{Builder, GaussianProcessRegressor};

use crate::suites;
use crate::support::{Outcome, Split, timed};

pub fn all(folder: &Path) -> Outcome {
    println!("\nMaps, with the seconds to fit and to predict");
    let plain = GaussianProcessRegressor::automatic;
    for name in ["sic97", "meuse", "sic2004_emergency"] {
        one(folder, name, "plain columns", plain())?;
        one(folder, name, "coordinates", plain().coordinates(&[0, 1]))?;
    }
    one(folder, "argo", "latitude_longitude", plain().latitude_longitude(0, 1))
}

fn one(folder: &Path, name: &str, setting: &str, builder: Builder<'_>) -> Outcome {
    let path = folder.join(format!("suites/spatial/{name}.csv"));
    let Split { train, test } = suites::read(&path)?.split;
    let fit = timed(|| builder.fit(&train.x, &train.y))?;
    let prediction = timed(|| fit.result.predict(&test.x))?;
    let scores = prediction.result.score(&test.y)?;
    println!(
        "{name:18} {setting:19} RMSE {:.4}  coverage {:.3}  seconds {:.2} + {:.2}",
        scores.rmse,
        scores.coverage(0.95)?,
        fit.seconds,
        prediction.seconds
    );
    Ok(())
}
