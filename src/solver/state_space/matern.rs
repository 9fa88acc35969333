//! The Matérn process of m states: white noise through m equal first-order filters in a row.
//!
//! Over a gap of s = √(2ν) gap/ℓ, state i takes e⁻ˢsᵏ/k! of state i + k. The noise enters the last
//! state, so what it adds to two states that are a and b from the last is their stationary
//! covariance times P(a + b + 1, 2s), the regularised incomplete gamma function.

use super::lanes::{BLOCK, Lanes, add_product, lanes};
use crate::kernel::damping::power_series;
use crate::numerics::simd;

/// Beyond this s nothing is left of the state. An exact 0 keeps slow subnormal numbers out.
const FORGOTTEN: f64 = 100.0;

const MOST_STATES: usize = 4;

const FACTORIALS: [f64; 2 * MOST_STATES] = [1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0];

#[derive(Debug, Clone, Copy)]
pub struct Matern {
    pub states: usize,
    /// s for each unit of time.
    pub rate: f64,
}

/// P(order, x) without cancellation, for x < 1, as a multiple of e⁻ˣ x^order/order!.
#[inline(always)]
pub fn gamma_series<const ORDER: usize>(x: f64) -> f64 {
    const TERMS: usize = 18;
    let coefficients = const {
        let (mut coefficients, mut k) = ([1.0; TERMS], 1);
        while k < TERMS {
            coefficients[k] = coefficients[k - 1] / (ORDER + k) as f64;
            k += 1;
        }
        coefficients
    };
    power_series(&coefficients, x)
}

impl Matern {
    pub fn new(derivatives: usize, length_scale: f64) -> Self {
        let rate = (2.0 * derivatives as f64 + 1.0).sqrt() / length_scale;
        Self { states: derivatives + 1, rate: rate.min(f64::MAX) }
    }

    /// The stationary covariance of two states, where the first state has variance 1.
    #[inline(always)]
    pub fn covariance(self, i: usize, j: usize) -> f64 {
        let last = self.states - 1;
        let binomial = |a: usize, b: usize| FACTORIALS[a + b] / (FACTORIALS[a] * FACTORIALS[b]);
        binomial(last - i, last - j) / binomial(last, last) * f64::from(1 << (i + j))
    }

    #[inline(always)]
    fn scaled(self, gap: f64) -> f64 {
        if gap * self.rate > FORGOTTEN { FORGOTTEN } else { gap * self.rate }
    }

    /// Writes the upper triangle, row by row.
    pub fn fill_transitions(self, gaps: &Lanes, out: &mut [Lanes]) {
        simd::run_with_math(
            #[inline(always)]
            |math| {
                let s = lanes(
                    #[inline(always)]
                    |i| self.scaled(gaps[i]),
                );
                out[0] = lanes(
                    #[inline(always)]
                    |i| if s[i] == FORGOTTEN { 0.0 } else { math.exp(-s[i]) },
                );
                for k in 1..self.states {
                    let (previous, share) = (&out[k - 1], 1.0 / k as f64);
                    out[k] = lanes(|i| previous[i] * s[i] * share);
                }
                let mut filled = self.states;
                for length in (1..self.states).rev() {
                    out.copy_within(..length, filled);
                    filled += length;
                }
            },
        );
    }

    /// Writes the covariance that each gap adds, row by row.
    pub fn fill_noise(self, gaps: &Lanes, decays: &Lanes, variance: f64, out: &mut [Lanes]) {
        match self.states {
            1 => self.fill_noise_up_to::<1>(gaps, decays, variance, out),
            2 => self.fill_noise_up_to::<3>(gaps, decays, variance, out),
            3 => self.fill_noise_up_to::<5>(gaps, decays, variance, out),
            _ => self.fill_noise_up_to::<7>(gaps, decays, variance, out),
        }
    }

    fn fill_noise_up_to<const ORDER: usize>(
        self,
        gaps: &Lanes,
        decays: &Lanes,
        variance: f64,
        out: &mut [Lanes],
    ) {
        let process = Self { states: ORDER.div_ceil(2), ..self };
        // The entry for states i and j needs P(ORDER − i − j, 2s).
        let mut gammas = [[0.0; BLOCK]; ORDER];
        simd::run(
            #[inline(always)]
            || {
                for lane in 0..BLOCK {
                    let x = 2.0 * process.scaled(gaps[lane]);
                    let (mut poisson, mut below) = ([0.0; ORDER], 0.0);
                    let mut term = decays[lane] * decays[lane];
                    for (k, entry) in poisson.iter_mut().enumerate() {
                        (*entry, below) = (term, below + term);
                        term *= x * (1.0 / (k + 1) as f64);
                    }
                    let series = term * gamma_series::<ORDER>(x);
                    let mut gamma = if x < 1.0 { series } else { 1.0 - below };
                    for k in 0..ORDER {
                        gammas[k][lane] = gamma;
                        gamma += poisson[ORDER - 1 - k];
                    }
                }
                for i in 0..process.states {
                    for j in 0..process.states {
                        let scale = variance * process.covariance(i, j);
                        out[i * process.states + j] = lanes(|lane| scale * gammas[i + j][lane]);
                    }
                }
            },
        );
    }

    /// The weighted sum of the transitions' derivatives with respect to ln ℓ.
    pub fn contract(self, gaps: &Lanes, transitions: &[Lanes], weights: &[Lanes]) -> f64 {
        simd::run(
            #[inline(always)]
            || {
                let powers = (0..self.states).flat_map(|row| 0..self.states - row);
                let mut sums = [0.0; BLOCK];
                for (k, weights) in powers.zip(weights) {
                    let values = &transitions[k];
                    let slopes = lanes(|i| (self.scaled(gaps[i]) - k as f64) * values[i]);
                    add_product(&mut sums, weights, &slopes);
                }
                simd::sum(&sums)
            },
        )
    }
}
