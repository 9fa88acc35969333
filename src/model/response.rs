//! What turns a normal prediction on the transformed scale into a distribution of y.
//!
//! An ordinary observation is g⁻¹(f + σe), where the error e has some [`Shape`]. A share of the
//! observations is [`Rare`] instead. The [`Tails`] scale both the doubt about f and the noise.

use super::tails::Tails;
use super::transform::FittedTransform;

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
    /// The relative standard error of what they add to the mean, as few rows show them.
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
}

impl Response {
    /// Whether a prediction is symmetric on the transformed scale, with only the tails to shape it.
    #[inline]
    pub fn is_symmetric(&self) -> bool {
        self.rare.is_none() && self.errors.is_normal()
    }

    /// Whether the function is f itself.
    #[inline]
    pub fn is_linear(&self) -> bool {
        self.transform.is_identity() && self.rare.is_none()
    }

    pub fn point_mass(&self) -> Option<f64> {
        let RareValues::PointMass(value) = self.rare?.values else { return None };
        Some(value)
    }
}
