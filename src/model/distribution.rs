//! An observation at one point, as a small mixture of normals on the transformed scale.

use std::f64::consts::TAU;

use super::likelihood::Cavity;
use super::response::{Part, RareValues, Response};
use super::tails::{Scale, log_sum_exp};
use crate::kernel::Variance;

/// What differs from one point to the next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// The mean of f, on the transformed scale.
    pub location: f64,
    /// There too, of f and of the noise, before the response shapes them.
    pub variance: Variance,
    /// The probability of a rare value.
    pub share: f64,
    /// That of a count, or the number of trials.
    pub exposure: f64,
}

/// The last two of those, which follow from x alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Circumstances {
    pub share: f64,
    pub exposure: f64,
}

impl Point {
    pub fn new(location: f64, variance: Variance, circumstances: Option<&Circumstances>) -> Self {
        let (share, exposure) = circumstances.map_or((0.0, 1.0), |it| (it.share, it.exposure));
        Self { location, variance, share, exposure }
    }

    /// What the likelihood of a whole number sees: f with the kernel's noise.
    pub fn as_cavity(self) -> Cavity {
        let variance = (self.variance.signal + self.variance.noise).max(1e-24);
        Cavity { mean: self.location, variance }
    }

    /// The same point if f were known to be this.
    pub fn given(self, location: f64) -> Self {
        Self { location, variance: Variance { signal: 0.0, ..self.variance }, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Distribution<'a> {
    pub response: &'a Response,
    pub point: Point,
}

impl<'a> Distribution<'a> {
    pub fn at(self, point: Point) -> Self {
        Self { point, ..self }
    }

    /// The normals of an ordinary observation, where the tails have this factor.
    pub fn ordinary_parts(self, factor: f64) -> impl Iterator<Item = Part> + Clone + 'a {
        let Point { location, variance: Variance { signal, noise }, .. } = self.point;
        self.response.errors.parts().iter().map(move |part| Part {
            probability: part.probability,
            mean: location + noise.sqrt() * part.mean,
            variance: factor * factor * (signal + noise * part.variance),
        })
    }

    /// The same for a rare one.
    pub fn rare_parts(self, factor: f64) -> impl Iterator<Item = Part> + Clone + 'a {
        let Point { location, variance: Variance { signal, .. }, .. } = self.point;
        let tail = match self.response.rare.as_ref().map(|rare| &rare.values) {
            Some(RareValues::Tail(shape)) => shape.parts(),
            _ => &[],
        };
        let tail = tail.iter().map(move |part| Part {
            mean: location + part.mean,
            variance: factor * factor * signal + part.variance,
            ..*part
        });
        let mass = self.response.point_mass().map(|y| self.response.transform.forward(y));
        tail.chain(mass.map(|mean| Part { probability: 1.0, mean, variance: 0.0 }))
    }

    /// The same for any observation.
    pub fn parts_given(self, factor: f64) -> impl Iterator<Item = Part> + Clone + 'a {
        let weighted =
            |by: f64| move |part: Part| Part { probability: by * part.probability, ..part };
        let ordinary = self.ordinary_parts(factor).map(weighted(1.0 - self.point.share));
        ordinary.chain(self.rare_parts(factor).map(weighted(self.point.share)))
    }

    pub fn parts(self) -> impl Iterator<Item = Part> + Clone + 'a {
        self.response.tails.scales().flat_map(move |Scale { probability, factor }| {
            let parts = self.parts_given(factor);
            parts.map(move |part| Part { probability: probability * part.probability, ..part })
        })
    }

    /// Whether an observation of y is more probably a rare value than an ordinary one.
    pub fn is_probably_rare(self, y: f64) -> bool {
        let Some(RareValues::Tail(tail)) = self.response.rare.map(|rare| rare.values) else {
            return self.response.point_mass() == Some(y);
        };
        let (z, factor) = (self.response.transform.forward(y), self.response.tails.scale);
        let rare = self.point.share.ln() + log_density(self.rare_parts(factor), z);
        let ordinary = self.at(Point { share: 0.0, ..self.point }).parts();
        // Far enough out on the other side, the wide parts of a tail would win too.
        (z - self.point.location) * tail.mean() > 0.0
            && rare > (-self.point.share).ln_1p() + log_density(ordinary, z)
    }
}

/// That of the parts that have one.
pub fn log_density(parts: impl Iterator<Item = Part> + Clone, z: f64) -> f64 {
    log_sum_exp(parts.filter(|part| part.variance > 0.0).map(
        move |Part { probability, mean, variance }| {
            let deviation = variance.sqrt();
            (probability / deviation).ln() - 0.5 * (((z - mean) / deviation).powi(2) + TAU.ln())
        },
    ))
}
