//! The distribution of a prediction's error over its deviation: a normal with a random scale.

use std::f64::consts::SQRT_2;

use crate::numerics::special::normal_score;

/// The logarithm of the variance has these probabilities of these values, times the tail weight. They
/// have mean 0 and variance 1, and are skewed as those of Student's distribution are.
const LOG_VARIANCES: [(f64, f64); 4] = [(0.32, -1.1), (0.53, 0.15), (0.135, 1.6), (0.015, 3.7)];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tails {
    /// The typical factor on every deviation.
    pub scale: f64,
    /// The deviation of the logarithm of the variance. It is 0 for a normal distribution.
    pub weight: f64,
}

/// One normal distribution of the mixture.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    pub probability: f64,
    pub factor: f64,
}

impl Default for Tails {
    fn default() -> Self {
        Self { scale: 1.0, weight: 0.0 }
    }
}

/// ln Σ exp, without overflow.
pub fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

impl Tails {
    pub fn scales(self) -> impl Iterator<Item = Scale> + Clone {
        let levels = if self.weight == 0.0 { &[(1.0, 0.0)][..] } else { &LOG_VARIANCES };
        levels.iter().map(move |&(probability, level)| Scale {
            probability,
            factor: self.scale * (0.5 * self.weight * level).exp(),
        })
    }

    /// The factor that a uniform random number picks.
    pub fn factor_at(self, mut uniform: f64) -> f64 {
        let reached = self.scales().take_while(|scale| {
            uniform -= scale.probability;
            uniform + scale.probability >= 0.0
        });
        reached.last().map_or(self.scale, |scale| scale.factor)
    }

    #[inline]
    pub fn variance(self) -> f64 {
        if self.weight == 0.0 {
            return self.scale * self.scale;
        }
        self.scales().map(|Scale { probability, factor }| probability * factor * factor).sum()
    }

    fn survival(self, error: f64) -> f64 {
        self.scales()
            .map(|Scale { probability, factor }| {
                0.5 * probability * libm::erfc(error / (SQRT_2 * factor))
            })
            .sum()
    }

    /// The error that has this probability above it, which must be at most ½.
    pub fn inverse_survival(self, probability: f64) -> f64 {
        // Rounding takes the score of a probability near ½ below 0.
        let ends = self.scales().map(|scale| scale.factor * normal_score(probability).max(0.0));
        let (mut low, mut high) =
            (ends.clone().fold(f64::INFINITY, f64::min), ends.fold(0.0, f64::max));
        while high - low > 1e-15 * high {
            let middle = 0.5 * (low + high);
            *if self.survival(middle) > probability { &mut low } else { &mut high } = middle;
        }
        high
    }
}
