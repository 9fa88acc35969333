//! Logarithms of integrals of the standard normal Z that stay exact far into its tail (Ament et al. 2023).

use crate::numerics::special::{log_normal_density, normal_below};

/// Below this score the closed forms cancel and then underflow, but the asymptotic series is exact to rounding.
const FAR: f64 = -20.0;

/// A logarithm, and its derivative by the score.
pub struct Logarithm {
    pub value: f64,
    pub slope: f64,
}

/// 1 − a/u² + a(a + 2)/u⁴ − …, where a is `first`.
fn series(first: u32, u: f64) -> f64 {
    (0..10).rev().fold(1.0, |rest, k| 1.0 - f64::from(first + 2 * k) * rest / (u * u))
}

/// ln E max(0, u + Z).
pub fn log_improvement(u: f64) -> Logarithm {
    if u > FAR {
        let probability = normal_below(u);
        let improvement = log_normal_density(u).exp() + u * probability;
        return Logarithm { value: improvement.ln(), slope: probability / improvement };
    }
    let series = series(3, u);
    let value = log_normal_density(u) + series.ln() - 2.0 * (-u).ln();
    Logarithm { value, slope: -u / series + 1.0 / u }
}

/// ln P(u + Z > 0).
pub fn log_probability(u: f64) -> Logarithm {
    if u > FAR {
        let probability = normal_below(u);
        return Logarithm {
            value: probability.ln(),
            slope: log_normal_density(u).exp() / probability,
        };
    }
    let slope = -u / series(1, u);
    Logarithm { value: log_normal_density(u) - slope.ln(), slope }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn each_logarithm_is_that_of_its_integral_far_into_the_tail() {
        for (power, logarithm) in [log_probability, log_improvement].into_iter().enumerate() {
            for u in [3.0f64, 0.0, -5.0, -19.9, -20.1, -60.0, -1e4] {
                // ∫ tᵖ φ(t − u) dt from 0, over φ(u), by the midpoint rule.
                let step = 1e-4 / (-u).max(1.0);
                let terms = (0..400_000)
                    .map(|i| (f64::from(i) + 0.5) * step)
                    .map(|t| step * t.powi(power as i32) * (t * u - 0.5 * t * t).exp());
                let expected = terms.sum::<f64>().ln() - 0.5 * (u * u + TAU.ln());
                let Logarithm { value, slope } = logarithm(u);
                assert!((value - expected).abs() < 1e-7, "{u}");
                let difference = (logarithm(u + 1e-4).value - logarithm(u - 1e-4).value) / 2e-4;
                assert!((slope / difference - 1.0).abs() < 1e-6, "{u}");
            }
        }
    }
}
