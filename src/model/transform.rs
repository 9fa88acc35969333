//! The map from y to the scale on which it is modelled.

use std::fmt::{self, Display, Formatter};

use crate::text::Number;

/// Which function of y the Gaussian process should model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transform {
    /// y itself.
    Identity,
    /// ln y. Every y must be positive.
    Log,
    /// asinh((y − a)/b), with a and b fitted to the data. It is like a logarithm far from a and like
    /// the identity near it, so it removes skew of any strength and accepts any later y.
    Fitted,
}

/// The transform that a model uses, from [`transform`](crate::GaussianProcessRegressor::transform).
///
/// The kernel, the mean's coefficients, the jitter and the terms are on the transformed scale.
/// Everything else is in the units of y.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct FittedTransform(pub(crate) Map);

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Map {
    #[default]
    Identity,
    Log,
    Asinh(Asinh),
}

/// z = asinh((y − origin)/width), continued as a straight line where |z| exceeds `limit`.
///
/// Without those straight ends, a wide prediction far from the data would have an astronomical mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Asinh {
    pub origin: f64,
    pub width: f64,
    pub limit: f64,
}

impl Asinh {
    /// The line begins a third further from the origin than any of the data.
    pub fn covering(origin: f64, width: f64, farthest: f64) -> Self {
        Self { origin, width, limit: (farthest / width).asinh() + 0.3 }
    }
}

impl FittedTransform {
    /// Which kind of transform it is.
    #[must_use]
    pub fn kind(&self) -> Transform {
        match self.0 {
            Map::Identity => Transform::Identity,
            Map::Log => Transform::Log,
            Map::Asinh(_) => Transform::Fitted,
        }
    }

    /// From y to the transformed scale. Under [`Transform::Log`], y ≤ 0 gives −∞.
    #[must_use]
    pub fn forward(&self, y: f64) -> f64 {
        match self.0 {
            Map::Identity => y,
            Map::Log if y < 0.0 => f64::NEG_INFINITY,
            Map::Log => y.ln(),
            Map::Asinh(Asinh { origin, width, limit }) => {
                let distance = (y - origin) / width;
                match distance.asinh() {
                    z if z.abs() > limit => {
                        (limit + (distance.abs() - limit.sinh()) / limit.cosh()).copysign(z)
                    }
                    z => z,
                }
            }
        }
    }

    /// From the transformed scale back to y.
    #[must_use]
    pub fn inverse(&self, z: f64) -> f64 {
        match self.0 {
            Map::Identity => z,
            Map::Log => z.exp(),
            Map::Asinh(Asinh { origin, width, limit }) if z.abs() > limit => {
                origin + width * (limit.sinh() + (z.abs() - limit) * limit.cosh()).copysign(z)
            }
            Map::Asinh(Asinh { origin, width, .. }) => origin + width * z.sinh(),
        }
    }

    /// dz/dy, at the y whose transform is `z`.
    pub(crate) fn slope_at(&self, z: f64) -> f64 {
        match self.0 {
            Map::Identity => 1.0,
            Map::Log => (-z).exp(),
            Map::Asinh(Asinh { width, limit, .. }) => 1.0 / (width * z.abs().min(limit).cosh()),
        }
    }

    /// A variance in the units of y as one at this point of the transformed scale.
    pub(crate) fn variance_at(&self, z: f64, variance: f64) -> f64 {
        // The square of the slope may overflow where the product does not.
        variance * self.slope_at(z) * self.slope_at(z)
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.0 == Map::Identity
    }
}

/// The formula, such as `asinh((y - 2.5) / 0.8)`.
impl Display for FittedTransform {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Map::Identity => f.write_str("y"),
            Map::Log => f.write_str("ln y"),
            Map::Asinh(Asinh { origin: 0.0, width, .. }) => {
                write!(f, "asinh(y / {})", Number(width))
            }
            Map::Asinh(Asinh { origin, width, .. }) => {
                let sign = if origin < 0.0 { '+' } else { '-' };
                write!(f, "asinh((y {sign} {}) / {})", Number(origin.abs()), Number(width))
            }
        }
    }
}
