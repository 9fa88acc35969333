//! The regularised incomplete gamma and beta functions, for shapes of any size.
//!
//! Large shapes use the cube root, under which a gamma variable is nearly normal (Wilson and Hilferty
//! 1931; Paulson 1942). The error is then below 1e-4.

use std::f64::consts::{SQRT_2, TAU};

const LARGE: f64 = 100.0;
/// Beside a shape this large, a beta variable is a gamma variable.
const HUGE: f64 = 1e5;

pub fn log_normal_density(score: f64) -> f64 {
    -0.5 * (score * score + TAU.ln())
}

/// The standard normal score that has this probability above it.
pub fn normal_score(probability: f64) -> f64 {
    SQRT_2 * puruspe::inverfc(2.0 * probability)
}

pub fn normal_below(score: f64) -> f64 {
    0.5 * libm::erfc(-score / SQRT_2)
}

/// The probability that has these log odds.
pub fn logistic(odds: f64) -> f64 {
    1.0 / (1.0 + (-odds).exp())
}

/// The probability that a gamma variable of this shape and scale 1 is above x.
pub fn gamma_above(shape: f64, x: f64) -> f64 {
    if shape < LARGE && x >= 0.0 {
        return puruspe::gammq(shape, x.min(1e4));
    }
    let variance = 1.0 / (9.0 * shape);
    normal_below((1.0 - variance - (x / shape).cbrt()) / variance.sqrt())
}

/// The probability that a gamma variable of shape `a`, over one of shape `b`, is below `ratio`.
pub fn ratio_below(a: f64, b: f64, ratio: f64) -> f64 {
    if ratio.is_nan() || ratio == f64::INFINITY {
        return if ratio.is_nan() { ratio } else { 1.0 };
    }
    if a.min(b) >= LARGE {
        let ([of_a, of_b], root) =
            ([a, b].map(|shape| 1.0 / (9.0 * shape)), (ratio * b / a).cbrt());
        normal_below((root * (1.0 - of_b) - (1.0 - of_a)) / (of_a + root * root * of_b).sqrt())
    } else if b >= HUGE {
        1.0 - gamma_above(a, (b + 0.5 * (a - 1.0)) * ratio.ln_1p())
    } else if a >= HUGE {
        1.0 - ratio_below(b, a, ratio.recip())
    } else {
        puruspe::betai(a, b, ratio / (1.0 + ratio))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The probability of more than `most` successes in these trials, term by term.
    fn binomial_above(most: u32, trials: f64, probability: f64) -> f64 {
        let first = trials * (-probability).ln_1p();
        let logarithms = (0..=most).map(f64::from).scan(first, |next, count| {
            let own = *next;
            *next += ((trials - count) / (count + 1.0) * probability / (1.0 - probability)).ln();
            Some(own)
        });
        1.0 - logarithms.map(f64::exp).sum::<f64>()
    }

    #[test]
    fn every_size_of_shape_agrees_with_a_sum_of_binomial_terms() {
        for (most, trials) in [(3, 10.0), (150, 400.0), (5, 5e4), (5, 1e9), (120, 1e9)] {
            for share in [0.6, 0.95, 1.2] {
                let (a, probability) = (f64::from(most) + 1.0, share * f64::from(most) / trials);
                let (b, odds) = (trials - f64::from(most), probability / (1.0 - probability));
                let expected = binomial_above(most, trials, probability);
                assert!((ratio_below(a, b, odds) - expected).abs() < 1e-4, "{most} of {trials}");
                assert!((1.0 - ratio_below(b, a, 1.0 / odds) - expected).abs() < 1e-4);
            }
        }
    }
}
