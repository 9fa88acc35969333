//! The Matérn correlation for any ν: f_ν(s) = 2^(1−ν)/Γ(ν) · s^ν K_ν(s), with s² = 2ν r².
//!
//! A Bessel function for each pair would cost more than the factorisation. So ln f and the log of
//! its slope are interpolated to rounding error, on pieces that are built when first needed.

use std::array;
use std::f64::consts::{LN_2, PI};
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Correlation, Math, Profile};

/// The pieces are the quarters of each octave of r², found from the top bits of the number.
const BITS_WITHIN_PIECE: u32 = 50;
const FIRST_PIECE: u64 = (1023 - 40) * 4;
const PIECES: usize = 64 * 4;
const TERMS: usize = 12;

/// Above this ν, the uniform expansion is exact to rounding.
const LARGE_NU: f64 = 1000.0;

/// Above this s, K_ν underflows. The correlation need not, so the expansion takes over there too,
/// unless ν is at most `SMALL_NU`, where it is below 1e-260.
const FAR: f64 = 690.0;
const SMALL_NU: f64 = 20.0;

/// The logarithms of the correlation and of minus its slope.
type Logs = [f64; 2];

#[derive(Clone)]
pub struct BesselProfile {
    nu: f64,
    /// The Chebyshev coefficients of each piece.
    pieces: Arc<[OnceLock<[Logs; TERMS]>]>,
}

impl fmt::Debug for BesselProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BesselProfile").field("nu", &self.nu).finish_non_exhaustive()
    }
}

impl BesselProfile {
    pub fn new(nu: f64) -> Self {
        Self { nu, pieces: (0..PIECES).map(|_| OnceLock::new()).collect() }
    }

    fn interpolate(&self, start: f64, end: f64) -> [Logs; TERMS] {
        let angle = |node: usize| PI * (node as f64 + 0.5) / TERMS as f64;
        let logs: [Logs; TERMS] = array::from_fn(|node| {
            logs(self.nu, start + (end - start) * 0.5 * (1.0 + angle(node).cos()))
        });
        let mut coefficients = [[0.0; 2]; TERMS];
        if logs.as_flattened().contains(&f64::NEG_INFINITY) {
            coefficients[0] = [f64::NEG_INFINITY; 2];
            return coefficients;
        }
        for (order, coefficient) in coefficients.iter_mut().enumerate() {
            let weight = if order == 0 { 1.0 } else { 2.0 } / TERMS as f64;
            let term =
                |node: usize, part: usize| logs[node][part] * (order as f64 * angle(node)).cos();
            *coefficient = array::from_fn(|part| {
                weight * (0..TERMS).map(|node| term(node, part)).sum::<f64>()
            });
        }
        coefficients
    }
}

impl Profile for BesselProfile {
    #[inline(always)]
    fn at(&self, squared_distance: f64, math: Math) -> Correlation {
        if squared_distance == 0.0 {
            return Correlation::new(1.0, 0.0);
        }
        let piece = squared_distance.to_bits() >> BITS_WITHIN_PIECE;
        let [value, slope] = match self.pieces.get(piece.wrapping_sub(FIRST_PIECE) as usize) {
            Some(coefficients) => {
                let [start, end] =
                    [piece, piece + 1].map(|piece| f64::from_bits(piece << BITS_WITHIN_PIECE));
                let position = 2.0 * (squared_distance - start) / (end - start) - 1.0;
                clenshaw(coefficients.get_or_init(|| self.interpolate(start, end)), position)
            }
            None => logs(self.nu, squared_distance),
        };
        // Rounding must not lift a correlation above 1.
        Correlation::new(if value > 0.0 { 1.0 } else { math.exp(value) }, -math.exp(slope))
    }
}

#[inline(always)]
fn clenshaw(coefficients: &[Logs; TERMS], position: f64) -> Logs {
    let (mut next, mut after) = ([0.0; 2], [0.0; 2]);
    for coefficient in coefficients[1..].iter().rev() {
        (next, after) = (
            array::from_fn(|part| (coefficient[part] - after[part]) + 2.0 * position * next[part]),
            next,
        );
    }
    array::from_fn(|part| coefficients[0][part] + position * next[part] - after[part])
}

/// The exact values. For ν > 1 the slope is −ν/(2ν − 2) · f_(ν−1)(s).
fn logs(nu: f64, squared_distance: f64) -> Logs {
    if !(nu.is_normal() && nu > 0.0 && squared_distance > 0.0) {
        return [f64::NAN; 2];
    }
    let slope_factor = (0.5 * nu / (nu - 1.0)).ln();
    // Any nearer to 0, K_ν would overflow.
    let s = (2.0 * nu * squared_distance).sqrt().max(1e-100);
    if nu > LARGE_NU || (nu > SMALL_NU && s > FAR) {
        let ratio = |order: f64| 2.0 * squared_distance / order * (nu / order);
        return [
            ln_large_order(nu, ratio(nu)),
            slope_factor + ln_large_order(nu - 1.0, ratio(nu - 1.0)),
        ];
    }
    if s > FAR {
        return [f64::NEG_INFINITY; 2];
    }
    let bessel = |order: f64| puruspe::Inu_Knu(order, s).1;
    let factor = |order: f64| ((1.0 - order) * LN_2).exp() / puruspe::gamma(order) * s.powf(order);
    if nu <= 1.0 {
        return [(factor(nu) * bessel(nu)).ln(), (nu * factor(nu) / s * bessel(1.0 - nu)).ln()];
    }
    // f_(μ+1) = f_μ + s²/(4μ(μ − 1)) · f_(μ−1) has only positive terms, and no value above 1.
    let steps = nu.ceil() - 1.0;
    let base = nu - steps;
    let (mut previous, mut current) =
        (factor(base) * bessel(base), factor(base + 1.0) * bessel(base + 1.0));
    for step in 1..steps as u32 {
        let below = base + f64::from(step - 1);
        (previous, current) = (current, current + s * s / (4.0 * (below + 1.0) * below) * previous);
    }
    [current.ln(), slope_factor + previous.ln()]
}

/// ln f_ν by Debye's uniform expansion of K_ν, where `ratio` is s²/ν².
fn ln_large_order(nu: f64, ratio: f64) -> f64 {
    let series = |p: f64| {
        let q = p * p;
        let first = p * (3.0 - 5.0 * q) / 24.0;
        let second = q * (81.0 - q * (462.0 - 385.0 * q)) / 1152.0;
        let third =
            p * q * (30375.0 - q * (369_603.0 - q * (765_765.0 - 425_425.0 * q))) / 414_720.0;
        (-(first - (second - third / nu) / nu) / nu).ln_1p()
    };
    let root = (1.0 + ratio).sqrt();
    let excess = ratio / (1.0 + root);
    nu * ((0.5 * excess).ln_1p() - excess) - 0.5 * excess.ln_1p() + series(1.0 / root) - series(1.0)
}
