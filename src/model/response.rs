//! What turns a normal prediction on the transformed scale into a distribution of y.
//!
//! An ordinary observation is g⁻¹(f + σe), where the error e has some [`Shape`]. A share of the
//! observations is [`Rare`] instead. The [`Tails`] scale both the uncertainty of f and the noise.

use super::likelihood::Outcome;
use super::tails::Tails;
use super::transform::{FittedTransform, Transform};
use crate::data::Limits;
use crate::error::{Error, Result};

/// The most normals in a shape. More would fit the chance of a few thousand residuals.
pub const MOST_PARTS: usize = 6;

/// One normal distribution of a mixture.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Part {
    pub probability: f64,
    pub mean: f64,
    pub variance: f64,
}

/// A mixture of normals, which may be skewed. The default is the standard normal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    parts: [Part; MOST_PARTS],
    len: usize,
}

impl Shape {
    /// Of the first [`MOST_PARTS`] of these.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut shape = Self { parts: [Part::default(); MOST_PARTS], len: 0 };
        for (own, part) in shape.parts.iter_mut().zip(parts) {
            (*own, shape.len) = (part, shape.len + 1);
        }
        shape
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts[..self.len]
    }

    pub fn mean(&self) -> f64 {
        self.parts().iter().map(|part| part.probability * part.mean).sum()
    }

    /// Whether it is the standard normal distribution but for its mean.
    pub fn has_normal_shape(&self) -> bool {
        matches!(self.parts(), [Part { variance: 1.0, .. }])
    }

    pub fn is_normal(&self) -> bool {
        self.parts() == [Part { probability: 1.0, mean: 0.0, variance: 1.0 }]
    }
}

impl Default for Shape {
    fn default() -> Self {
        Self::new([Part { probability: 1.0, mean: 0.0, variance: 1.0 }])
    }
}

/// Values far from the function that belong to the distribution of a new observation all the same.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rare {
    pub values: RareValues,
    /// The standard error of their log odds, with the relative one of a tail's mean.
    pub doubt: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RareValues {
    /// The function plus this, on the transformed scale.
    Tail(Shape),
    /// Exactly this y.
    PointMass(f64),
}

/// The default leaves a normal prediction as it is.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Response {
    pub transform: FittedTransform,
    pub tails: Tails,
    pub errors: Shape,
    pub rare: Option<Rare>,
    /// What would lie beyond one of these limits is at that limit, as an amount is never below 0.
    pub range: Limits,
    /// If y is a whole number, f and the kernel's noise set its mean, and nothing above applies.
    pub outcome: Option<Outcome>,
}

impl Response {
    /// Whether a prediction is symmetric on the transformed scale, with only the tails to shape it.
    #[inline]
    pub fn is_symmetric(&self) -> bool {
        self.rare.is_none() && self.errors.is_normal() && self.outcome.is_none()
    }

    /// Whether the function is f itself.
    #[inline]
    pub fn is_linear(&self) -> bool {
        self.transform.is_identity()
            && self.rare.is_none()
            && self.range.are_open()
            && self.outcome.is_none()
    }

    /// Whether the function is a multiple of eᶠ, but for a point mass.
    pub fn is_exponential(&self) -> bool {
        self.transform.kind() == Transform::Log
            || self.outcome.is_some_and(|it| it.size().is_some())
    }

    /// Refuses a value that it cannot give.
    pub fn check(&self, row: usize, limits: Limits, exposure: f64) -> Result<()> {
        let value = limits.typical();
        let requirement = match self.outcome {
            Some(outcome) if limits.is_exact() => return outcome.check(row, value, exposure),
            Some(_) => "exact, as only normal values may be censored",
            None if limits.upper < self.range.lower => {
                "at least the lower limit of the other values"
            }
            None if limits.lower > self.range.upper => {
                "at most the upper limit of the other values"
            }
            None => return Ok(()),
        };
        Err(Error::OutsideLikelihood { row, value, requirement })
    }

    /// A value at a limit of the range stands for any value beyond it too.
    pub fn limits_of(&self, Limits { lower, upper }: Limits) -> Limits {
        Limits {
            lower: if lower <= self.range.lower { f64::NEG_INFINITY } else { lower },
            upper: if upper >= self.range.upper { f64::INFINITY } else { upper },
        }
    }

    /// The same on the transformed scale.
    pub fn transformed_limits(&self, limits: Limits) -> Limits {
        let Limits { lower, upper } = self.limits_of(limits);
        Limits { lower: self.transform.forward(lower), upper: self.transform.forward(upper) }
    }

    /// The y that a value on the transformed scale gives.
    pub fn in_units_of_y(&self, z: f64) -> f64 {
        self.range.nearest(self.transform.inverse(z))
    }

    pub fn point_mass(&self) -> Option<f64> {
        let RareValues::PointMass(value) = self.rare?.values else { return None };
        Some(value)
    }
}
