//! The oscillator as a process of two states, position and speed, each of variance 1.

use super::lanes::{BLOCK, Lanes, lanes};
use super::matern::gamma_series;
use crate::kernel::damping::{Damping, Motion, Series};
use crate::numerics::simd;

/// Writes the 2 × 2 transitions, row by row.
pub fn fill_transitions(damping: Damping, gaps: &Lanes, out: &mut [Lanes]) {
    simd::run_with_math(
        #[inline(always)]
        move |math| {
            let [mut positions, mut responses, mut speeds] = [[0.0; BLOCK]; 3];
            for i in 0..BLOCK {
                let Motion { position, response, speed, .. } = damping.motion(gaps[i], math);
                (positions[i], responses[i], speeds[i]) = (position, response, speed);
            }
            (out[0], out[1], out[2], out[3]) =
                (positions, responses, lanes(|i| -responses[i]), speeds);
        },
    );
}

/// Writes the covariances that the gaps add, row by row.
pub fn fill_noise(
    damping: Damping,
    gaps: &Lanes,
    transitions: &[Lanes],
    variance: f64,
    out: &mut [Lanes],
) {
    let (positions, responses, speeds) = (&transitions[0], &transitions[1], &transitions[3]);
    simd::run_with_math(
        #[inline(always)]
        move |math| {
            // The variance that the position gains is 1 − position² − response². Over a short gap
            // that cancels, so a series takes its place.
            let gains = lanes(
                #[inline(always)]
                |i| {
                    let time = damping.time(gaps[i]);
                    let Series { y, cos_deficit, sinc_deficit } = damping.series(time);
                    let (x, sinc) = (2.0 * damping.ratio * time, 1.0 - y * sinc_deficit);
                    let short = x * x * (1.0 / 6.0) * gamma_series::<3>(x)
                        + y * (sinc_deficit + cos_deficit * sinc)
                        + 0.5 * x * y * sinc_deficit * (1.0 + sinc);
                    let short = math.exp(-x) * x * short;
                    let long = 1.0 - positions[i] * positions[i] - responses[i] * responses[i];
                    variance * if (x < 1.0) & (y < 1.0) { short } else { long }
                },
            );
            let damped = lanes(|i| variance * (2.0 * damping.ratio * responses[i]));
            (out[0], out[1]) = (gains, lanes(|i| damped[i] * responses[i]));
            (out[2], out[3]) =
                (out[1], lanes(|i| gains[i] + damped[i] * (positions[i] + speeds[i])));
        },
    );
}

/// Adds the weighted derivatives of the transitions by ln period and by ln quality to `sums`.
pub fn contract(damping: Damping, gaps: &Lanes, weights: &[Lanes], sums: &mut [f64]) {
    simd::run_with_math(
        #[inline(always)]
        move |math| {
            let (ratio, weights) = (damping.ratio, &weights[..4]);
            let [mut by_period, mut by_ratio] = [[0.0; BLOCK]; 2];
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
