//! A normal value that is known to lie between two limits.

use super::tilted::{Cavity, Tilted};
use crate::data::Limits;
use crate::numerics::special::{log_normal_density, normal_below};

/// Beyond this many deviations the tail's asymptotic series is exact to rounding.
const FAR: f64 = 30.0;
/// Limits that are closer than this many deviations have a density that is even between them.
const NARROW: f64 = 1e-3;

pub fn log_normal_below(score: f64) -> f64 {
    if score > -FAR {
        return normal_below(score).ln();
    }
    let x = score.powi(-2);
    log_normal_density(score) - (-score).ln()
        + (x * (-1.0 + x * (3.0 + x * (-15.0 + 105.0 * x)))).ln_1p()
}

pub fn tilted(limits: Limits, cavity: Cavity) -> Tilted {
    let deviation = cavity.variance.sqrt();
    let [lower, upper] = [limits.lower, limits.upper].map(|it| (it - cavity.mean) / deviation);
    // Only the lower tail keeps its digits, so limits above the mean are mirrored.
    let side = if lower + upper > 0.0 { -1.0 } else { 1.0 };
    let (lower, upper) = ((side * lower).min(side * upper), (side * lower).max(side * upper));
    let (width, middle) = (upper - lower, 0.5 * (lower + upper));
    let (log_probability, mean, left) = if width * middle.abs().max(1.0) < NARROW {
        (log_normal_density(middle) + width.ln(), middle, width * width / 12.0)
    } else {
        let below_upper = log_normal_below(upper);
        let log_probability =
            below_upper + (-(log_normal_below(lower) - below_upper).exp()).ln_1p();
        let height = |score: f64| (log_normal_density(score) - log_probability).exp();
        let moment = |score: f64| if score.is_finite() { score * height(score) } else { 0.0 };
        let mean = height(lower) - height(upper);
        // Far out the difference cancels, and the tail is an exponential one.
        let left = match upper < -FAR {
            true => upper.powi(-2).min(width * width / 12.0),
            false => 1.0 + moment(lower) - moment(upper) - mean * mean,
        };
        (log_probability, mean.max(lower).min(upper), left.clamp(1e-12, 1.0))
    };
    Tilted {
        log_probability,
        slope: side * mean / deviation,
        curvature: (1.0 - left) / cavity.variance,
        left,
    }
}
