//! What format 3 adds to the saved observation: the shape of the errors, rare values and features.

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use super::number::{Exact, converted};
use super::surface::SavedSurface;
use crate::data::{Cause, Dataset};
use crate::error::Result;
use crate::model::{Feature, MOST_PARTS, Observation, Part, Place, Rare, RareValues, Shape};

/// The default, which older formats have, adds nothing to the model or to the checksum.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedErrors {
    shape: Option<SavedShape>,
    noise: Option<SavedSurface>,
    rare: Option<SavedRare>,
    /// The discounted rows that are no accidents, in order.
    code_rows: Vec<usize>,
    rare_rows: Vec<usize>,
    features: Vec<SavedFeature>,
}

/// The probability, the mean and the variance of each part.
type SavedShape = Vec<[f64; 3]>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedRare {
    values: SavedValues,
    doubt: f64,
    odds: SavedSurface,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum SavedValues {
    Tail(SavedShape),
    PointMass(Exact),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum SavedFeature {
    Level { rows: usize, column: usize, value: Exact },
    Near { rows: usize, point: Vec<Exact> },
}

fn saved_shape(shape: &Shape) -> SavedShape {
    shape.parts().iter().map(|part| [part.probability, part.mean, part.variance]).collect()
}

fn restored_shape(parts: &SavedShape) -> Result<Shape> {
    let is_valid = |&[probability, mean, variance]: &[f64; 3]| {
        probability > 0.0 && variance > 0.0 && (mean + variance).is_finite()
    };
    let total: f64 = parts.iter().map(|part| part[0]).sum();
    ensure(
        parts.len() <= MOST_PARTS && parts.iter().all(is_valid) && (total - 1.0).abs() < 1e-6,
        "the errors have no distribution",
    )?;
    Ok(Shape::new(parts.iter().map(|&[probability, mean, variance]| Part {
        probability,
        mean,
        variance,
    })))
}

impl SavedErrors {
    pub fn new(
        Observation { response, noise, odds, features, .. }: &Observation,
        data: &Dataset,
    ) -> Self {
        let rare =
            response.rare.zip(odds.as_ref()).map(|(Rare { values, doubt }, odds)| SavedRare {
                values: match values {
                    RareValues::Tail(shape) => SavedValues::Tail(saved_shape(&shape)),
                    RareValues::PointMass(value) => SavedValues::PointMass(value.into()),
                },
                doubt,
                odds: SavedSurface::new(odds),
            });
        let feature = |Feature { rows, place }| match place {
            Place::Level { column, value } => {
                SavedFeature::Level { rows, column, value: value.into() }
            }
            Place::Near(point) => SavedFeature::Near { rows, point: converted(&point) },
        };
        Self {
            shape: (!response.errors.is_normal()).then(|| saved_shape(&response.errors)),
            noise: noise.as_ref().map(SavedSurface::new),
            rare,
            code_rows: data.discounted_for(&[Cause::Code]),
            rare_rows: data.discounted_for(&[Cause::Rare]),
            features: features.iter().cloned().map(feature).collect(),
        }
    }

    /// Completes the observation, and gives the discounts in `data` their causes.
    pub fn restore(&self, observation: &mut Observation, data: &mut Dataset) -> Result<()> {
        let columns = data.x.ncols();
        let is_plain = self.shape.is_none() && self.noise.is_none() && self.rare.is_none();
        ensure(is_plain || data.y.ncols() == 1, "several targets share a refinement")?;
        observation.response.errors =
            self.shape.as_ref().map(restored_shape).transpose()?.unwrap_or_default();
        if let Some(noise) = &self.noise {
            observation.noise = Some(noise.restore(columns)?);
        }
        if let Some(SavedRare { values, doubt, odds }) = &self.rare {
            let values = match *values {
                SavedValues::Tail(ref shape) => RareValues::Tail(restored_shape(shape)?),
                SavedValues::PointMass(value) => {
                    let value = f64::from(value);
                    ensure(
                        observation.response.transform.forward(value).is_finite(),
                        "a rare value is out of range",
                    )?;
                    RareValues::PointMass(value)
                }
            };
            ensure(doubt.is_finite(), "a rare value is out of range")?;
            (observation.response.rare, observation.odds) =
                (Some(Rare { values, doubt: *doubt }), Some(odds.restore(columns)?));
        }
        for (rows, cause) in [(&self.code_rows, Cause::Code), (&self.rare_rows, Cause::Rare)] {
            for &row in rows {
                let discount = data.discounts.get_mut(row).and_then(Option::as_mut);
                ensure(
                    discount.map(|discount| discount.cause = cause).is_some(),
                    "an outlier is out of range",
                )?;
            }
        }
        for feature in self.features.iter().cloned() {
            let (rows, is_valid, place) = match feature {
                SavedFeature::Level { rows, column, value } => {
                    let value = f64::from(value);
                    (rows, column < columns && value.is_finite(), Place::Level { column, value })
                }
                SavedFeature::Near { rows, point } => {
                    let point: Vec<f64> = converted(&point);
                    let is_finite = point.iter().all(|it| it.is_finite());
                    (rows, point.len() == columns && is_finite, Place::Near(point))
                }
            };
            ensure(is_valid, "a feature does not match x")?;
            observation.features.push(Feature { rows, place });
        }
        Ok(())
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        let Self { shape, noise, rare, code_rows, rare_rows, features } = self;
        shape.iter().for_each(|shape| checksum.add(shape.iter().flatten().copied()));
        noise.iter().for_each(|noise| noise.add_to(checksum));
        if let Some(SavedRare { values, doubt, odds }) = rare {
            match values {
                SavedValues::Tail(shape) => checksum.add(shape.iter().flatten().copied()),
                SavedValues::PointMass(value) => checksum.add([f64::from(*value)]),
            }
            checksum.add([*doubt]);
            odds.add_to(checksum);
        }
        checksum.add_field("code rows", code_rows.iter().copied());
        checksum.add_field("rare rows", rare_rows.iter().copied());
        for feature in features {
            match feature {
                SavedFeature::Level { rows, column, value } => {
                    checksum.add([*rows as f64, *column as f64, f64::from(*value)])
                }
                SavedFeature::Near { rows, point } => {
                    checksum.add(converted(point).into_iter().chain([*rows as f64]))
                }
            }
        }
    }
}
