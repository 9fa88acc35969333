//! Integrals of a likelihood of whole numbers against a normal function, by the trapezoidal rule.

use super::tilted::{Cavity, Tilted};
use crate::numerics::special::{log_normal_density, normal_below};

/// The spacing of the nodes in widths of the integrand, at which the rule is exact to about 1e-9.
const SPACING: f64 = 0.5;
/// The logarithm of the share of the peak at which the nodes end.
const NEGLIGIBLE: f64 = -22.0;
/// The most nodes within one width of the normal.
const MOST_NODES: f64 = 40.0;

/// The logarithm of a row's probability at one f, less a constant, and its derivatives.
pub struct LogLikelihood {
    pub value: f64,
    pub slope: f64,
    /// The second derivative negated, which is never negative.
    pub curvature: f64,
}

/// The likelihood of one row.
pub trait Discrete: Copy {
    fn at(self, y: f64, f: f64) -> LogLikelihood;

    /// What completes that logarithm.
    fn log_constant(self, y: f64) -> f64;

    /// The f at which the mean is nearly y.
    fn link(self, y: f64) -> f64;

    /// The probability of y or less.
    fn at_most_given(self, y: f64, f: f64) -> f64;

    /// The mean and the variance of the f at which y is just exceeded.
    fn threshold(self, y: f64) -> Cavity;

    /// The peak of the likelihood times the cavity, by Newton's steps within a bracket.
    fn mode(self, y: f64, cavity: Cavity) -> f64 {
        let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut f = if y > 0.0 { self.link(y) } else { self.link(y).min(cavity.mean) };
        for _ in 0..100 {
            let LogLikelihood { slope, curvature, .. } = self.at(y, f);
            let pull = slope - (f - cavity.mean) / cavity.variance;
            let precision = curvature + 1.0 / cavity.variance;
            if pull * pull < 1e-3 * precision {
                break;
            }
            *if pull > 0.0 { &mut low } else { &mut high } = f;
            let next = f + pull / precision;
            f = if low < next && next < high { next } else { 0.5 * (low + high) };
        }
        f
    }

    fn integrated(self, y: f64, cavity: Cavity) -> Tilted {
        let (mode, deviation) = (self.mode(y, cavity), cavity.variance.sqrt());
        let peak = self.at(y, mode);
        let width = (peak.curvature + 1.0 / cavity.variance).sqrt().recip();
        // Beside a count of 0 the likelihood is flat at the peak, and falls within a unit of f.
        let step = SPACING * width.min(1.0).max(width / MOST_NODES);
        let of_cavity = |f: f64| log_normal_density((f - cavity.mean) / deviation);
        let (top, mut sums) = (peak.value + of_cavity(mode), [0.0; 5]);
        for (first, step) in [(0, step), (1, -step)] {
            for offset in (first..2000).map(|node| step * f64::from(node)) {
                let LogLikelihood { value, slope, curvature } = self.at(y, mode + offset);
                let height = value + of_cavity(mode + offset) - top;
                if height.is_nan() || height < NEGLIGIBLE {
                    break;
                }
                let terms = [1.0, offset, offset * offset, slope, curvature - slope * slope];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += height.exp() * term);
            }
        }
        let [_, shift, square, slope, curvature] = sums.map(|sum| sum / sums[0]);
        let left = (square - shift * shift) / cavity.variance;
        // Where the row says little, the moments differ from the cavity's only in their last digits.
        let (slope, curvature) = match left > 0.9 {
            true => (slope, curvature + slope * slope),
            false => {
                ((mode + shift - cavity.mean) / cavity.variance, (1.0 - left) / cavity.variance)
            }
        };
        let log_probability = top + self.log_constant(y) + (sums[0] * step / deviation).ln();
        Tilted { log_probability, slope, curvature, left }
    }

    /// The probability of y or less, where f is normal.
    fn at_most(self, y: f64, f: Cavity) -> f64 {
        let (threshold, deviation) = (self.threshold(y), f.variance.sqrt());
        let step = SPACING * (threshold.variance.sqrt().min(1.0) / deviation).min(1.5);
        // The threshold is then so sharp that its shape does not matter.
        if step < SPACING / MOST_NODES {
            return normal_below(
                (threshold.mean - f.mean) / (threshold.variance + f.variance).sqrt(),
            );
        }
        let reach = (7.0 / step) as i32;
        let scores = (-reach..=reach).map(|node| step * f64::from(node));
        let term = |score: f64| {
            log_normal_density(score).exp() * self.at_most_given(y, f.mean + deviation * score)
        };
        step * scores.map(term).sum::<f64>()
    }
}
