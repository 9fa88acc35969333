//! Elementary functions without branches or calls, so that loops over them vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use super::simd::{self, Math};

/// ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
const LN_2_TAIL: f64 = (LN_2 - LN_2_HEAD) + 2.319_046_813_846_299_6e-17;

/// Adding this rounds a number to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// The coefficients signᵏ / (first + step · k)!.
const fn taylor<const TERMS: usize>(first: usize, step: usize, sign: f64) -> [f64; TERMS] {
    let mut coefficients = [0.0; TERMS];
    let (mut term, mut order, mut factorial, mut numerator) = (0, 1, 1.0, 1.0);
    while term < TERMS {
        while order < first + step * term {
            order += 1;
            factorial *= order as f64;
        }
        coefficients[term] = numerator / factorial;
        numerator *= sign;
        term += 1;
    }
    coefficients
}

impl Math {
    /// Σ cₖxᵏ by Estrin's scheme, whose short chains keep the processor's pipelines full.
    #[inline(always)]
    fn polynomial(self, c: &[f64; 12], x: f64) -> f64 {
        let x2 = x * x;
        let x4 = x2 * x2;
        let low = self.mul_add(self.mul_add(c[3], x, c[2]), x2, self.mul_add(c[1], x, c[0]));
        let middle = self.mul_add(self.mul_add(c[7], x, c[6]), x2, self.mul_add(c[5], x, c[4]));
        let high = self.mul_add(self.mul_add(c[11], x, c[10]), x2, self.mul_add(c[9], x, c[8]));
        self.mul_add(self.mul_add(high, x4, middle), x4, low)
    }

    /// eˣ, with 0 in place of results too small to be normal numbers.
    #[must_use]
    #[inline(always)]
    pub fn exp(self, x: f64) -> f64 {
        const SERIES: [f64; 12] = taylor(1, 1, 1.0);
        let rounded = self.mul_add(x, LOG2_E, ROUNDER);
        let exponent = rounded - ROUNDER;
        let rest = self.mul_add(exponent, -LN_2_TAIL, self.mul_add(exponent, -LN_2_HEAD, x));
        let power_of_two = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
        let result = self.mul_add(rest, self.polynomial(&SERIES, rest), 1.0) * power_of_two;
        let result = if x < -708.0 { 0.0 } else { result };
        if x > 709.0 { f64::INFINITY } else { result }
    }

    /// ln x, for a positive normal x.
    #[must_use]
    #[inline(always)]
    pub fn ln(self, x: f64) -> f64 {
        const SERIES: [f64; 12] = {
            let (mut series, mut k) = ([0.0; 12], 0);
            while k < 12 {
                series[k] = 2.0 / (2 * k + 1) as f64;
                k += 1;
            }
            series
        };
        // x = 2ᵉ·m with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
        let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
        let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
        let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        self.mul_add(ratio, self.polynomial(&SERIES, ratio * ratio), exponent * LN_2)
    }

    /// ln(1 + x), for a finite x ≥ 0.
    #[must_use]
    #[inline(always)]
    pub fn ln_1p(self, x: f64) -> f64 {
        let sum = 1.0 + x;
        self.ln(sum) + (x - (sum - 1.0)) * (1.0 / sum)
    }

    /// Half the angle 2π · `turns`. Whole turns are removed exactly.
    #[inline(always)]
    pub(crate) fn half_angle(self, turns: f64) -> HalfAngle {
        let fraction = turns - turns.round_ties_even();
        HalfAngle { sin: self.sin_pi(fraction), cos: self.sin_pi(0.5 - fraction.abs()) }
    }

    /// sin πx, for |x| ≤ ½.
    #[inline(always)]
    fn sin_pi(self, x: f64) -> f64 {
        const SERIES: [f64; 12] = taylor(1, 2, -1.0);
        let angle = PI * x;
        angle * self.polynomial(&SERIES, angle * angle)
    }
}

/// Σ ln xᵢ, for positive normal xᵢ.
pub fn sum_ln(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    simd::update(
        &mut values,
        #[inline(always)]
        |value, math| math.ln(value),
    );
    simd::sum(&values)
}

/// The sine and cosine of half an angle, both up to one shared sign.
#[derive(Debug, Clone, Copy)]
pub struct HalfAngle {
    pub sin: f64,
    pub cos: f64,
}

impl HalfAngle {
    /// The sine of the whole angle.
    #[inline(always)]
    pub fn whole_sin(self) -> f64 {
        2.0 * self.sin * self.cos
    }

    /// The cosine of the whole angle.
    #[inline(always)]
    pub fn whole_cos(self) -> f64 {
        1.0 - 2.0 * self.sin * self.sin
    }
}

#[cfg(test)]
mod tests {
    use approx::{assert_abs_diff_eq, assert_relative_eq};

    use super::*;

    fn compare(inputs: &[f64], ours: impl Fn(Math, f64) -> f64, check: impl Fn(f64, f64)) {
        simd::levels::at_each(|| {
            let mut outputs = inputs.to_vec();
            simd::update(&mut outputs, |x, math| ours(math, x));
            inputs.iter().zip(outputs).for_each(|(&input, output)| check(input, output));
        });
    }

    fn grid(from: f64, to: f64) -> Vec<f64> {
        (0..=20_011).map(|i| from + (to - from) * f64::from(i) / 20_011.0).collect()
    }

    #[test]
    fn exp_matches_the_standard_library() {
        compare(&grid(-708.0, 709.0), Math::exp, |x, y| {
            assert_relative_eq!(y, x.exp(), epsilon = 0.0, max_relative = 6e-16);
        });
        let exp = |x| Math::default().exp(x);
        assert_eq!([exp(0.0), exp(-800.0), exp(f64::NEG_INFINITY)], [1.0, 0.0, 0.0]);
        assert_eq!(exp(800.0), f64::INFINITY);
        assert!(exp(f64::NAN).is_nan());
    }

    #[test]
    fn logarithms_match_the_standard_library() {
        let inputs: Vec<f64> =
            [grid(-700.0, 700.0), grid(-1.0, 1.0)].concat().into_iter().map(f64::exp).collect();
        compare(&inputs, Math::ln, |x, y| {
            assert_relative_eq!(y, x.ln(), epsilon = 0.0, max_relative = 8e-16)
        });
        compare(&inputs, Math::ln_1p, |x, y| {
            assert_relative_eq!(y, x.ln_1p(), epsilon = 0.0, max_relative = 8e-16)
        });
    }

    #[test]
    fn angles_match_the_standard_library() {
        let turns = grid(-1.5, 1.5);
        let (sin, cos) = (
            |math: Math, t| math.half_angle(t).whole_sin(),
            |math: Math, t| math.half_angle(t).whole_cos(),
        );
        compare(&turns, sin, |t, y| assert_abs_diff_eq!(y, (2.0 * PI * t).sin(), epsilon = 2e-15));
        compare(&turns, cos, |t, y| assert_abs_diff_eq!(y, (2.0 * PI * t).cos(), epsilon = 2e-15));
        assert_eq!(Math::default().half_angle(1e15).sin, 0.0);
    }
}
