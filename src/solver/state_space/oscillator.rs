//! The oscillator as a process of two states, position and speed, each of variance 1.

use super::lanes::{BLOCK, Lanes};
use super::matern::gamma_series;
use crate::kernel::damping::{Damping, Motion, Series};
use crate::numerics::simd;

/// Writes the 2 × 2 transitions and the covariances that the gaps add, each row by row.
pub fn fill(
    damping: Damping,
    gaps: &Lanes,
    variance: f64,
    transitions: &mut [Lanes],
    noise: &mut [Lanes],
) {
    let ratio = damping.ratio;
    let [mut positions, mut responses, mut speeds, mut gains] = [[0.0; BLOCK]; 4];
    simd::run_with_math(
        #[inline(always)]
        |math| {
            for i in 0..BLOCK {
                let Motion { time, position, response, speed, series, .. } =
                    damping.motion(gaps[i], math);
                // The variance that the position gains is 1 − position² − response². Over a short
                // gap that cancels, so the series takes its place.
                let Series { y, cos_deficit, sinc_deficit } = series;
                let (x, sinc) = (2.0 * ratio * time, 1.0 - y * sinc_deficit);
                let short = x * x * (1.0 / 6.0) * gamma_series::<3>(x)
                    + y * (sinc_deficit + cos_deficit * sinc)
                    + 0.5 * x * y * sinc_deficit * (1.0 + sinc);
                let short = math.exp(-x) * x * short;
                let long = 1.0 - position * position - response * response;
                gains[i] = if (x < 1.0) & (y < 1.0) { short } else { long };
                (positions[i], responses[i], speeds[i]) = (position, response, speed);
            }
            let (transitions, noise) = (&mut transitions[..4], &mut noise[..4]);
            for i in 0..BLOCK {
                let (position, response, speed) = (positions[i], responses[i], speeds[i]);
                (transitions[0][i], transitions[1][i]) = (position, response);
                (transitions[2][i], transitions[3][i]) = (-response, speed);
                let drag = 2.0 * ratio * response;
                noise[0][i] = variance * gains[i];
                noise[1][i] = variance * (drag * response);
                noise[2][i] = noise[1][i];
                noise[3][i] = variance * (gains[i] + drag * (position + speed));
            }
        },
    );
}

/// Adds the weighted derivatives of the transitions by ln period and by ln quality to `sums`.
pub fn contract(damping: Damping, gaps: &Lanes, weights: &[Lanes], sums: &mut [f64]) {
    let (ratio, weights) = (damping.ratio, &weights[..4]);
    let [mut by_period, mut by_ratio] = [[0.0; BLOCK]; 2];
    simd::run_with_math(
        #[inline(always)]
        |math| {
            for i in 0..BLOCK {
                let Motion { time, response, speed, sensitivity, .. } =
                    damping.motion(gaps[i], math);
                // The speed is position − 2ζ response, so its weight passes to those two.
                let of_position = weights[0][i] + weights[3][i];
                let of_response = weights[1][i] - weights[2][i] - 2.0 * ratio * weights[3][i];
                by_period[i] = time * (of_position * response - of_response * speed);
                by_ratio[i] = of_position * sensitivity
                    + of_response * (ratio * sensitivity - time * response)
                    - 2.0 * response * weights[3][i];
            }
            sums[0] += simd::sum(&by_period);
            sums[1] -= ratio * simd::sum(&by_ratio);
        },
    );
}
