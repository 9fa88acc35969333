//! Likely periods, from the Lomb–Scargle periodogram, which needs no even spacing.

mod spectrum;

use std::collections::HashMap;

use nalgebra::{Complex, DMatrix};

use self::spectrum::fourier_sums;
use super::objective::Objective;
use super::scales::{AxisScale, LogRange};
use super::space::Axis;
use crate::data::column;
use crate::model::Polynomials;
use crate::numerics::threads::{Threads, pieces};
use crate::numerics::{matrix, simd, statistics};

/// The most frequencies in a scan of few rows. A longer series gets one cycle for each row.
const MOST_FREQUENCIES: usize = 1 << 17;

/// The frequencies of one transform, whose grid then takes 8 MiB.
const BAND: usize = 1 << 18;

/// Frequencies within the width of one peak.
const OVERSAMPLING: f64 = 5.0;

/// Past the Nyquist frequency of the median gap, a peak must be this much stronger than all slower
/// ones. Otherwise it may be their alias, as it always is on evenly spaced times.
const NO_ALIAS: f64 = 1.1;

/// The peaks that are kept for each period. Starts seldom gain from weaker ones.
const MOST_PEAKS: usize = 8;

/// Times are on a grid if no step is shorter than this share of the median one. Months are.
const EVEN_STEP: f64 = 0.8;

/// A peak is significant if noise would give fewer than this many as high in the whole scan.
const FALSE_ALARMS: f64 = 0.01;

/// A local maximum of the periodogram.
#[derive(Debug, Clone, Copy)]
pub struct Peak {
    pub period: f64,
    /// That of the best sinusoid of this period.
    pub variance: f64,
    /// Whether noise would seldom give one as high anywhere in the scan.
    pub is_significant: bool,
}

/// For each axis, the periods that `y` suggests, best first. Most axes have none.
pub fn best_peaks(objective: Objective<'_>, y: &[f64]) -> Vec<Vec<Peak>> {
    let Objective { problem, inputs, space, budget, .. } = objective;
    let mut scanned = HashMap::new();
    let for_axis = |axis: &Axis| {
        let AxisScale::Period { columns, scan, .. } = &axis.range.detail else { return Vec::new() };
        let mut found: Vec<Peak> = Vec::new();
        let columns = columns.iter().filter_map(|&j| Some((j, inputs.columns[j]?)));
        for (j, scale) in columns.take_while(|_| budget.allows_more()) {
            let peaks = scanned
                .entry((j, scan.lower.to_bits(), scan.upper.to_bits()))
                .or_insert_with(|| peaks(column(&problem.data.x, j), y, scale.gap, *scan));
            found.extend(peaks.iter());
        }
        found.sort_by(|a, b| b.variance.total_cmp(&a.variance));
        found.truncate(MOST_PEAKS);
        found
    };
    space.axes.iter().map(for_axis).collect()
}

/// The peaks of `y` against `times` with a period within `scan`.
pub fn peaks(times: &[f64], y: &[f64], gap: f64, scan: LogRange) -> Vec<Peak> {
    let (rows, mut times, mut y) = (times.len(), times.to_vec(), y.to_vec());
    // On a regular grid, every period below two steps has a longer alias.
    let is_grid = statistics::gaps(&times).iter().all(|&step| step > EVEN_STEP * gap);
    let shortest =
        if is_grid && scan.upper > 2.0 * gap { scan.clamp(2.0 * gap) } else { scan.lower };
    let first = times.iter().copied().fold(f64::INFINITY, f64::min);
    let span = times.iter().map(|time| time - first).fold(0.0, f64::max);
    simd::update(&mut times, |time, _| (time - first) / span);
    remove_trend(&times, &mut y);

    let index_of = |period: f64| (OVERSAMPLING * span / period) as usize;
    let slowest = index_of(scan.upper);
    let most = MOST_FREQUENCIES.max(OVERSAMPLING as usize * rows);
    let count = (index_of(shortest) - slowest).saturating_add(2).min(most);
    let frequency = |k: f64| (slowest as f64 + k) / OVERSAMPLING;
    let powers = Threads::for_flops(1e3 * count as f64).map(pieces(0..count, BAND), |band| {
        let first = slowest.saturating_add(band.start);
        let turns = || times.iter().map(|time| time / OVERSAMPLING);
        let of_y = fourier_sums(turns().zip(y.iter().copied()), first, band.len());
        let doubled = fourier_sums(turns().map(|turn| (2.0 * turn, 1.0)), first, band.len());
        Vec::from_iter(
            of_y.into_iter().zip(doubled).map(|(of_y, doubled)| power(of_y, doubled, rows as f64)),
        )
    });
    // How many of the frequencies noise would take as high. The trend and the sinusoid take five rows.
    let (total, freedom) = (simd::dot(&y, &y), rows as f64 - 5.0);
    let false_alarms =
        |power: f64| count as f64 * (1.0 - power / total).max(0.0).powf(freedom / 2.0);
    let (mut found, mut strongest) = (Vec::new(), 0.0);
    for (k, near) in powers.concat().windows(3).enumerate() {
        if near[1] > near[0] && near[1] >= near[2] {
            // The top of the parabola through the three neighbours.
            let shift = 0.5 * (near[2] - near[0]) / (2.0 * near[1] - near[0] - near[2]);
            let (period, power) = (span / frequency((k + 1) as f64 + shift), near[1]);
            let is_significant = false_alarms(power) < FALSE_ALARMS;
            let is_doubtful =
                period < 2.0 * gap && !(is_significant && power > NO_ALIAS * strongest);
            if scan.clamp(period) == period && !is_doubtful {
                found.push(Peak { period, variance: power / rows as f64, is_significant });
            }
            strongest = power.max(strongest);
        }
    }
    found.sort_by(|a, b| b.variance.total_cmp(&a.variance));
    // A strong peak has side lobes, which can outdo a weaker true one.
    let mut distinct: Vec<Peak> = Vec::new();
    for peak in found.into_iter().take(8 * MOST_PEAKS) {
        let is_lobe = |of: &Peak| {
            peak.variance < of.variance * (0.5 / (span / peak.period - span / of.period)).powi(2)
        };
        if !distinct.iter().any(is_lobe) {
            distinct.push(peak);
        }
    }
    distinct
}

/// Takes out a quadratic, whose power would swamp the low frequencies.
fn remove_trend(times: &[f64], y: &mut [f64]) {
    let times = DMatrix::from_column_slice(times.len(), 1, times);
    let basis = Polynomials::new(&times, 3).at((&times).into());
    for function in (0..basis.ncols()).map(|j| matrix::column(basis.as_ref(), j)) {
        simd::add_scaled(y, -simd::dot(y, function) / y.len() as f64, function);
    }
}

/// The sum of squares that the best sinusoid explains, from Σ y e^(iωt) and Σ e^(2iωt).
fn power(of_y: Complex<f64>, doubled: Complex<f64>, rows: f64) -> f64 {
    let (y_cos, y_sin, cos_sin) = (of_y.re, of_y.im, 0.5 * doubled.im);
    // The ridge matters only where the sine and the cosine cannot be told apart.
    let half = (0.5 + 1e-3) * rows;
    let (cos_cos, sin_sin) = (half + 0.5 * doubled.re, half - 0.5 * doubled.re);
    (y_cos * y_cos * sin_sin - 2.0 * y_cos * y_sin * cos_sin + y_sin * y_sin * cos_cos)
        / (cos_cos * sin_sin - cos_sin * cos_sin)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn a_faint_short_period_is_found_in_a_long_series() {
        let times = Vec::from_iter((0..150_000).map(f64::from));
        let y = Vec::from_iter(times.iter().map(|t| 0.05 * (TAU * t / 2.37).sin() + (t * t).sin()));
        let found = peaks(&times, &y, 1.0, LogRange { lower: 2.0, upper: 1e5 });
        assert!(found[0].is_significant && (found[0].period - 2.37).abs() < 1e-5, "{found:?}");
    }
}
