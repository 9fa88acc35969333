//! The saved forms of the refinements: those that were asked for, and those that a model has.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use super::number::SavedMatrix;
use crate::data::{Cause, Dataset, Discount};
use crate::error::Result;
use crate::fit::Choices;
use crate::model::{
    Asinh, FittedTransform, Map, Observation, Response, Surface, SurfaceTerm, Tails, Transform,
};

const TRANSFORMS: [Transform; 3] = [Transform::Identity, Transform::Log, Transform::Fitted];

/// A fit stays far within these. Beyond them, squares of the scale underflow or overflow.
const TAIL_SCALES: Range<f64> = 1e-50..1e50;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedRefinements {
    /// Its place among the transforms above.
    transform: Option<usize>,
    robust: Option<bool>,
    varying_noise: Option<bool>,
    structure: Option<bool>,
}

impl SavedRefinements {
    pub fn new(&Choices { transform, robust, varying_noise, structure, .. }: &Choices) -> Self {
        let transform = TRANSFORMS.iter().position(|known| Some(*known) == transform);
        Self { transform, robust, varying_noise, structure }
    }

    /// The default choices, with these.
    pub fn restore(self) -> Result<Choices> {
        let Self { transform, robust, varying_noise, structure } = self;
        ensure(transform.is_none_or(|place| place < TRANSFORMS.len()), "the transform is unknown")?;
        let transform = transform.map(|place| TRANSFORMS[place]);
        Ok(Choices { transform, robust, varying_noise, structure, ..Choices::default() })
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add_optional(self.transform.map(|place| place as u64));
        [self.robust, self.varying_noise, self.structure]
            .into_iter()
            .for_each(|asked| checksum.add_optional(asked.map(u64::from)));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedObservation {
    transform: SavedTransform,
    tail_scale: f64,
    tail_weight: f64,
    trusted_range: Option<[f64; 2]>,
    /// Only format 2 has it here.
    noise: Option<SavedNoise>,
    outliers: Vec<SavedOutlier>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum SavedTransform {
    Identity,
    Log,
    Asinh { origin: f64, width: f64, limit: f64 },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedNoise {
    columns: SavedMatrix,
    centres: SavedMatrix,
    loadings: SavedMatrix,
    deviation: f64,
    factors: Vec<f64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedOutlier {
    row: usize,
    value: f64,
    variance: f64,
}

impl SavedObservation {
    pub fn new(Observation { response, trusted_range, .. }: &Observation, data: &Dataset) -> Self {
        Self {
            transform: match response.transform.0 {
                Map::Identity => SavedTransform::Identity,
                Map::Log => SavedTransform::Log,
                Map::Asinh(Asinh { origin, width, limit }) => {
                    SavedTransform::Asinh { origin, width, limit }
                }
            },
            tail_scale: response.tails.scale,
            tail_weight: response.tails.weight,
            trusted_range: trusted_range.as_ref().map(|range| [range.start, range.end]),
            noise: None,
            outliers: data
                .discounted()
                .map(|(row, Discount { value, variance, .. })| SavedOutlier {
                    row,
                    value,
                    variance,
                })
                .collect(),
        }
    }

    /// The hyperparameters that format 2 has after those of the kernel.
    pub fn noise_factors(&self) -> usize {
        self.noise.as_ref().map_or(0, |noise| noise.factors.len())
    }

    /// Also marks the outliers in `data`.
    pub fn restore(&self, data: &mut Dataset) -> Result<Observation> {
        for &SavedOutlier { row, value, variance } in &self.outliers {
            ensure(
                row < data.len() && value.is_finite() && is_positive(variance),
                "an outlier is out of range",
            )?;
            data.set_discount(row, Discount { value, variance, cause: Cause::Accident });
        }
        let transform = FittedTransform(match self.transform {
            SavedTransform::Identity => Map::Identity,
            SavedTransform::Log => Map::Log,
            SavedTransform::Asinh { origin, width, limit } => {
                let is_valid = origin.is_finite() && is_positive(width) && is_positive(limit);
                ensure(is_valid, "the transform is out of range")?;
                Map::Asinh(Asinh { origin, width, limit })
            }
        });
        let tails = Tails { scale: self.tail_scale, weight: self.tail_weight };
        ensure(
            TAIL_SCALES.contains(&tails.scale) && (0.0..=2.0).contains(&tails.weight),
            "the tails are out of range",
        )?;
        let noise = self.noise.as_ref().map(|noise| noise.restore(data.x.ncols())).transpose()?;
        let trusted_range = self.trusted_range.map(|[least, greatest]| least..greatest);
        let is_ordered = |range: &Range<f64>| is_positive(range.end - range.start);
        ensure(trusted_range.iter().all(is_ordered), "the trusted range is empty")?;
        let response = Response { transform, tails, ..Response::default() };
        let is_plain = response == Response::default()
            && noise.is_none()
            && trusted_range.is_none()
            && self.outliers.is_empty();
        ensure(is_plain || data.y.ncols() == 1, "several targets share a refinement")?;
        Ok(Observation { response, noise, trusted_range, ..Observation::default() })
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        match self.transform {
            SavedTransform::Identity => {}
            SavedTransform::Log => checksum.add([1.0]),
            SavedTransform::Asinh { origin, width, limit } => checksum.add([origin, width, limit]),
        }
        checksum.add(
            [self.tail_scale, self.tail_weight]
                .into_iter()
                .chain(self.trusted_range.into_iter().flatten()),
        );
        if let Some(SavedNoise { columns, centres, loadings, deviation, factors }) = &self.noise {
            [columns, centres, loadings].into_iter().for_each(|matrix| matrix.add_to(checksum));
            checksum.add(factors.iter().chain([deviation]).copied());
        }
        checksum.add(self.outliers.iter().flat_map(|it| [it.row as f64, it.value, it.variance]));
    }
}

impl Default for SavedObservation {
    fn default() -> Self {
        let Tails { scale: tail_scale, weight: tail_weight } = Tails::default();
        Self {
            transform: SavedTransform::Identity,
            tail_scale,
            tail_weight,
            trusted_range: None,
            noise: None,
            outliers: Vec::new(),
        }
    }
}

impl SavedNoise {
    fn restore(&self, columns: usize) -> Result<Surface> {
        ensure(
            self.factors.iter().all(|&factor| is_positive(factor)),
            "the varying noise does not match x",
        )?;
        let basis =
            super::surface::components([&self.columns, &self.centres, &self.loadings], columns)?;
        let term = SurfaceTerm {
            basis,
            coefficients: self.factors.iter().map(|factor| factor.ln()).collect(),
        };
        super::surface::checked(Surface { constant: 0.0, terms: vec![term], columns })
    }
}

fn is_positive(value: f64) -> bool {
    value > 0.0 && value.is_finite()
}
