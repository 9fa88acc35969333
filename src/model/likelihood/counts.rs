//! A count with the mean μ = exposure · eᶠ, and the variance μ + μ²/size.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Gamma, Poisson};

use super::quadrature::{Discrete, LogLikelihood};
use super::tilted::{Cavity, Tilted};
use crate::numerics::special::{gamma_above, ratio_below};

/// A larger mean has no probability for any count that is allowed.
const LARGEST_LOG_MEAN: f64 = 300.0;

#[derive(Clone, Copy)]
pub struct Count {
    pub exposure: f64,
    /// It is infinite for Poisson's distribution.
    pub size: f64,
}

impl Count {
    pub fn mean(self, f: Cavity) -> f64 {
        self.exposure * (f.mean + 0.5 * f.variance).exp()
    }

    pub fn tilted(self, y: f64, cavity: Cavity) -> Tilted {
        // The exposure is an offset, so that no node has to take its logarithm.
        let cavity = Cavity { mean: cavity.mean + self.exposure.ln(), ..cavity };
        OfUnitExposure { size: self.size }.integrated(y, cavity)
    }

    pub fn link(self, y: f64) -> f64 {
        OfUnitExposure { size: self.size }.link(y) - self.exposure.ln()
    }

    pub fn at_most(self, y: f64, f: Cavity) -> f64 {
        OfUnitExposure { size: self.size }
            .at_most(y, Cavity { mean: f.mean + self.exposure.ln(), ..f })
    }

    pub fn draw(self, f: f64, random: &mut Xoshiro256PlusPlus) -> Option<f64> {
        let factor = match self.size.is_finite() {
            true => random.sample(Gamma::new(self.size, 1.0 / self.size).ok()?),
            false => 1.0,
        };
        let mean = factor * self.exposure * f.exp();
        // The sampler refuses a mean of 0, and one so large that the count equals it.
        Some(Poisson::new(mean).map_or(mean.round(), |poisson| random.sample(poisson)))
    }
}

#[derive(Clone, Copy)]
struct OfUnitExposure {
    size: f64,
}

impl Discrete for OfUnitExposure {
    fn at(self, y: f64, f: f64) -> LogLikelihood {
        let mean = f.min(LARGEST_LOG_MEAN).exp();
        let excess = mean / self.size;
        let of_mean = if self.size.is_finite() { (y + self.size) * excess.ln_1p() } else { mean };
        LogLikelihood {
            value: y * f.min(LARGEST_LOG_MEAN) - of_mean,
            slope: (y - mean) / (1.0 + excess),
            curvature: mean / (1.0 + excess) * (1.0 + y / self.size) / (1.0 + excess),
        }
    }

    fn log_constant(self, y: f64) -> f64 {
        let of_size = libm::lgamma(y + self.size) - libm::lgamma(self.size) - y * self.size.ln();
        (if self.size.is_finite() { of_size } else { 0.0 }) - libm::lgamma(y + 1.0)
    }

    fn link(self, y: f64) -> f64 {
        (y + 0.5).ln()
    }

    fn at_most_given(self, y: f64, f: f64) -> f64 {
        match f.min(LARGEST_LOG_MEAN).exp() {
            mean if self.size.is_finite() => ratio_below(self.size, y + 1.0, self.size / mean),
            mean => gamma_above(y + 1.0, mean),
        }
    }

    /// It is the logarithm of a ratio of two gamma variables.
    fn threshold(self, y: f64) -> Cavity {
        Cavity { mean: self.link(y) + 0.5 / self.size, variance: 1.0 / (y + 0.5) + 1.0 / self.size }
    }
}
