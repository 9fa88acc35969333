//! The prediction at one point: a small mixture of normals, seen through the transform.

use super::moments::moments;
use crate::error::{Result, require};
use crate::kernel::Variance;
use crate::model::{Response, Tails};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Distribution {
    pub response: Response,
    /// The centre on the transformed scale.
    pub location: f64,
    /// There too, of the function and of the noise, before the tails scale them.
    pub variance: Variance,
}

/// In the units of y.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    pub mean: f64,
    pub latent: f64,
    pub observation: f64,
}

/// The error, in deviations, that has the probability `level` below it.
pub fn error_at(tails: Tails, level: f64) -> Result<f64> {
    require_probability(level)?;
    Ok(tails.inverse_survival(level.min(1.0 - level)).copysign(level - 0.5))
}

/// How many deviations either side of the centre hold the probability `level`.
pub fn half_width(tails: Tails, level: f64) -> Result<f64> {
    require_probability(level)?;
    Ok(tails.inverse_survival(0.5 * (1.0 - level)))
}

fn require_probability(level: f64) -> Result<()> {
    require(0.0 < level && level < 1.0, "the level", level, "between 0 and 1, such as 0.95")
}

pub fn require_number(y: f64) -> Result<()> {
    require(!y.is_nan(), "the value", y, "a number")
}

impl Distribution {
    #[inline]
    pub fn summary(&self) -> Summary {
        let Self { response, location, variance: Variance { signal, noise } } = *self;
        if response == Response::default() {
            return Summary { mean: location, latent: signal, observation: signal + noise };
        }
        let observed = moments(response, location, signal + noise);
        let latent = moments(response, location, signal).variance;
        // Where the noise is negligible, rounding could put the two in the wrong order.
        let latent = if latent > observed.variance { observed.variance } else { latent };
        Summary { mean: observed.mean, latent, observation: observed.variance }
    }

    pub fn latent_deviation(&self) -> f64 {
        self.variance.signal.sqrt()
    }

    pub fn observation_deviation(&self) -> f64 {
        (self.variance.signal + self.variance.noise).sqrt()
    }

    /// The y that lies this far from the centre on the transformed scale.
    pub fn value_at(&self, offset: f64) -> f64 {
        self.response.transform.inverse(self.location + offset)
    }

    pub fn probability_below(&self, y: f64) -> f64 {
        match self.location - self.response.transform.forward(y) {
            0.0 => 0.5,
            above => self.response.tails.survival(above / self.observation_deviation()).min(1.0),
        }
    }
}
