//! Successes in some trials, each with the probability Φ(f).

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::censored::{self, log_normal_below};
use super::quadrature::{Discrete, LogLikelihood};
use super::tilted::{Cavity, Tilted};
use crate::data::Limits;
use crate::numerics::special::{log_normal_density, normal_below, normal_score, ratio_below};

#[derive(Clone, Copy)]
pub struct Binomial {
    pub trials: f64,
}

impl Binomial {
    pub fn mean(self, f: Cavity) -> f64 {
        self.trials * normal_below(f.mean / (1.0 + f.variance).sqrt())
    }

    /// One trial succeeds if f plus a standard normal is positive.
    pub fn tilted(self, y: f64, cavity: Cavity) -> Tilted {
        if self.trials > 1.0 {
            return self.integrated(y, cavity);
        }
        let (lower, upper) = if y > 0.0 { (0.0, f64::INFINITY) } else { (f64::NEG_INFINITY, 0.0) };
        let noisy = Cavity { variance: cavity.variance + 1.0, ..cavity };
        let tilted = censored::tilted(Limits { lower, upper }, noisy);
        Tilted { left: tilted.left + tilted.curvature, ..tilted }
    }

    pub fn draw(self, f: f64, random: &mut Xoshiro256PlusPlus) -> Option<f64> {
        Some(random.sample(rand_distr::Binomial::new(self.trials as u64, normal_below(f)).ok()?)
            as f64)
    }
}

impl Discrete for Binomial {
    fn at(self, y: f64, f: f64) -> LogLikelihood {
        let mut sum = LogLikelihood { value: 0.0, slope: 0.0, curvature: 0.0 };
        for (count, side) in [(y, 1.0), (self.trials - y, -1.0)] {
            let value = log_normal_below(side * f);
            let hazard = (log_normal_density(f) - value).exp();
            sum.value += count * value;
            sum.slope += count * side * hazard;
            sum.curvature += count * (hazard * (hazard + side * f)).clamp(0.0, 1.0);
        }
        sum
    }

    fn log_constant(self, y: f64) -> f64 {
        libm::lgamma(self.trials + 1.0)
            - libm::lgamma(y + 1.0)
            - libm::lgamma(self.trials - y + 1.0)
    }

    fn link(self, y: f64) -> f64 {
        -normal_score((y + 0.5) / (self.trials + 1.0))
    }

    fn at_most_given(self, y: f64, f: f64) -> f64 {
        ratio_below(self.trials - y, y + 1.0, normal_below(-f) / normal_below(f))
    }

    /// It is an order statistic of the trials' normal errors.
    fn threshold(self, y: f64) -> Cavity {
        let (mean, share) = (self.link(y + 0.5), (y + 1.0) / (self.trials + 1.0));
        let of_share = share * (1.0 - share) / (self.trials + 2.0);
        let variance = if self.trials == 1.0 {
            1.0
        } else {
            of_share * (-2.0 * log_normal_density(mean)).exp()
        };
        Cavity { mean, variance }
    }
}
