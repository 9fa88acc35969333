//! The free motion of a damped oscillator, in a form that is smooth through critical damping.
//!
//! Time x is in radians of the undamped motion, so that f″ + 2ζf′ + f = 0, and η² = 1 − ζ².

use std::f64::consts::TAU;

use super::Math;

/// These caps keep every product below finite. The motion has reached its limits long before.
const MOST_DAMPING: f64 = 1e100;
const LONGEST_TIME: f64 = 1e200;

/// Enough terms of the series for |ηx| < 1.
const TERMS: usize = 9;

/// The coefficients (−1)ᵏ / (first + 2k)!.
const fn alternating(first: usize) -> [f64; TERMS] {
    let (mut coefficients, mut coefficient, mut order) = ([0.0; TERMS], 1.0, 1);
    while order < first + 2 * TERMS {
        coefficient /= order as f64;
        if order >= first && (order - first).is_multiple_of(2) {
            coefficients[(order - first) / 2] = coefficient;
            coefficient = -coefficient;
        }
        order += 1;
    }
    coefficients
}

/// Σ cₖxᵏ.
#[inline(always)]
pub fn power_series<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let mut sum = coefficients[N - 1];
    for k in (0..N - 1).rev() {
        sum = sum * x + coefficients[k];
    }
    sum
}

#[derive(Debug, Clone, Copy)]
pub struct Damping {
    /// Radians for each unit of time.
    pub frequency: f64,
    /// ζ.
    pub ratio: f64,
    /// |η|.
    root: f64,
    /// The sign of η².
    sign: f64,
    /// The rate at which the slowest part of the motion decays with x.
    slowest: f64,
}

/// The motion after some time.
#[derive(Clone, Copy)]
pub struct Motion {
    /// x.
    pub time: f64,
    /// The position after a start at rest from position 1, which is the correlation.
    pub position: f64,
    /// The position after a start from 0 at speed 1.
    pub response: f64,
    /// The speed after that start.
    pub speed: f64,
    /// ∂position/∂ζ.
    pub sensitivity: f64,
}

/// Functions of y = (ηx)², which hold only for |y| < 1.
#[derive(Clone, Copy)]
pub struct Series {
    pub y: f64,
    /// (1 − cos ηx)/y.
    pub cos_deficit: f64,
    /// (1 − sinc ηx)/y.
    pub sinc_deficit: f64,
}

impl Damping {
    pub fn new(period: f64, quality: f64) -> Self {
        let ratio = (0.5 / quality).min(MOST_DAMPING);
        let root = ((1.0 - ratio) * (1.0 + ratio)).abs().sqrt();
        let (sign, slowest) = if ratio < 1.0 { (1.0, ratio) } else { (-1.0, 1.0 / (ratio + root)) };
        Self { frequency: (TAU / period).min(f64::MAX), ratio, root, sign, slowest }
    }

    /// The rate at which the slowest part of the motion decays, for each unit of time.
    pub fn decay_rate(self) -> f64 {
        self.frequency * self.slowest
    }

    /// x, for a lag that is not negative.
    #[inline(always)]
    pub fn time(self, lag: f64) -> f64 {
        if lag * self.frequency > LONGEST_TIME { LONGEST_TIME } else { lag * self.frequency }
    }

    #[inline(always)]
    pub fn series(self, time: f64) -> Series {
        let y = self.sign * (self.root * time) * (self.root * time);
        let cos_deficit = power_series(&const { alternating(2) }, y);
        Series { y, cos_deficit, sinc_deficit: power_series(&const { alternating(3) }, y) }
    }

    #[inline(always)]
    pub fn motion(self, lag: f64, math: Math) -> Motion {
        let (Self { ratio, root, sign, slowest, .. }, time) = (self, self.time(lag));
        let (angle, inverse_root) = (root * time, 1.0 / root);
        // The parts e^(−ζx) cos ηx and e^(−ζx) sin(ηx)/η, which are hyperbolic where η² < 0. One of
        // the two angles is 0, which serves both cases without a branch.
        let half = math.half_angle(angle * (0.5 + 0.5 * sign) * (1.0 / TAU));
        let (slow, apart) = (math.exp(-time * slowest), math.exp(angle * (0.5 * sign - 0.5)));
        let (decay, fast) = (slow * apart, slow * apart * apart);
        let cos = 0.5 * (slow + fast) * half.whole_cos();
        let sin = (decay * half.whole_sin() + 0.5 * (slow - fast)) * inverse_root;
        let Series { y, cos_deficit, sinc_deficit } = self.series(time);
        let is_near = angle < 1.0;
        let response = if is_near { decay * time * (1.0 - y * sinc_deficit) } else { sin };
        let near = decay * time * time * time * (cos_deficit - sinc_deficit);
        let far = (sin - time * cos) * (sign * inverse_root * inverse_root);
        Motion {
            time,
            position: cos + ratio * response,
            response,
            speed: cos - ratio * response,
            sensitivity: if is_near { near } else { far },
        }
    }
}
