//! The distribution of an observation that is a whole number.

use super::moments::Moments;
use crate::model::{Distribution, Outcome, Point};
use crate::numerics::special::normal_score;

/// Whole numbers beyond this are not all floating-point numbers.
const LARGEST: f64 = 9e15;
/// The logarithm of a rate has at most this deviation and this mean.
const WIDEST_LOG_RATE: f64 = 6.0;
const LARGEST_LOG_RATE: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Discrete {
    outcome: Outcome,
    point: Point,
}

impl Distribution<'_> {
    pub fn discrete(self) -> Option<Discrete> {
        let (outcome, mut point) = (self.response.outcome?, self.point);
        if outcome.size().is_some() {
            // Far from the data, slopes make f so vague that the moments of eᶠ would overflow.
            let factor = (WIDEST_LOG_RATE / point.as_cavity().variance.sqrt()).min(1.0);
            point.location = (factor * point.location).min(LARGEST_LOG_RATE);
            point.variance.signal *= factor * factor;
            point.variance.noise *= factor * factor;
        }
        Some(Discrete { outcome, point })
    }
}

impl Discrete {
    pub fn mean(self) -> f64 {
        self.outcome.mean(self.point.as_cavity(), self.point.exposure)
    }

    pub fn moments(self) -> Moments {
        let (mean, f, trials) = (self.mean(), self.point.as_cavity(), self.point.exposure);
        let of_mean = match self.outcome.size() {
            Some(_) => mean * mean * f.variance.exp_m1(),
            // For one trial it cancels in the variance.
            None if trials == 1.0 => 0.0,
            None => (trials * trials * self.outcome.tilted(2.0, 2.0, f).log_probability.exp()
                - mean * mean)
                .max(0.0),
        };
        Moments { mean, variance: self.outcome.variance(mean, of_mean, trials).max(0.0) }
    }

    pub fn at_most(self, y: f64) -> f64 {
        self.outcome.at_most(y.floor().min(LARGEST), self.point.exposure, self.point.as_cavity())
    }

    pub fn below(self, y: f64) -> f64 {
        self.at_most(y.ceil() - 1.0)
    }

    pub fn log_probability(self, y: f64) -> f64 {
        self.outcome.tilted(y, self.point.exposure, self.point.as_cavity()).log_probability
    }

    /// The least whole number that has at least this probability at or below it.
    pub fn quantile(self, level: f64) -> f64 {
        let (mut low, mut high) = (-1.0, self.mean().ceil().min(LARGEST));
        while high < LARGEST && self.at_most(high) < level {
            (low, high) = (high, 2.0 * high + 1.0);
        }
        while high - low > 1.0 && high < 2.0 * LARGEST {
            let middle = (0.5 * low + 0.5 * high).floor();
            if middle <= low || middle >= high {
                break;
            }
            *if self.at_most(middle) < level { &mut low } else { &mut high } = middle;
        }
        high.min(self.outcome.greatest(self.point.exposure))
    }

    /// The standard normal value nearest to 0 that is as rare as y. It is inside an interval exactly if
    /// y is.
    pub fn normal_equivalent(self, y: f64) -> f64 {
        let (at_most, at_least) = (self.at_most(y), 1.0 - self.below(y));
        let beyond = at_most.min(at_least).max(self.log_probability(y).exp()).clamp(1e-300, 0.5);
        normal_score(beyond).copysign(at_most - at_least)
    }
}
