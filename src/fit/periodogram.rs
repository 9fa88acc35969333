//! Likely periods, from the Lomb–Scargle periodogram, which needs no even spacing.

use std::collections::HashMap;

use nalgebra::DMatrix;

use super::objective::Objective;
use super::scales::{Detail, Span};
use super::space::Axis;
use crate::data::column;
use crate::model::Basis;
use crate::numerics::threads::{Threads, pieces};
use crate::numerics::{matrix, simd, statistics};

const MOST_ROWS: usize = 2048;

/// The most frequencies times rows in one scan.
const MOST_WORK: usize = 1 << 26;

/// Frequencies within the width of one peak.
const OVERSAMPLING: f64 = 5.0;

/// Past the Nyquist frequency of the median gap, a peak must be this much stronger than all slower
/// ones. Otherwise it may be their alias, as it always is on evenly spaced times.
const NO_ALIAS: f64 = 1.1;

/// A local maximum of the periodogram.
#[derive(Debug, Clone, Copy)]
pub struct Peak {
    pub period: f64,
    power: f64,
    /// Whether noise would seldom give one as high anywhere in the scan.
    pub is_significant: bool,
}

/// For each axis, the periods that `y` suggests, best first. Most axes have none.
pub fn best_peaks(objective: Objective<'_>, y: &[f64]) -> Vec<Vec<Peak>> {
    let Objective { problem, scales, space, budget, .. } = objective;
    let mut scanned = HashMap::new();
    let for_axis = |axis: &Axis| {
        let Detail::Period { columns, scan, .. } = &axis.range.detail else { return Vec::new() };
        let mut found: Vec<Peak> = Vec::new();
        let columns = columns.iter().filter_map(|&j| Some((j, scales.columns[j]?)));
        for (j, layout) in columns.take_while(|_| budget.allows_more()) {
            let peaks = scanned
                .entry((j, scan.lower.to_bits(), scan.upper.to_bits()))
                .or_insert_with(|| peaks(column(&problem.data.x, j), y, layout.gap, *scan));
            found.extend(peaks.iter());
        }
        found.sort_by(|a, b| b.power.total_cmp(&a.power));
        found.truncate(8);
        found
    };
    space.axes.iter().map(for_axis).collect()
}

/// The peaks of `y` against `times` with a period within `scan`.
pub fn peaks(times: &[f64], y: &[f64], gap: f64, scan: Span) -> Vec<Peak> {
    let rows = statistics::spread_indices(times.len(), MOST_ROWS);
    let [mut times, mut y] = [times, y].map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
    // On a regular grid, every period below two steps has a longer alias.
    let is_grid = statistics::gaps(&times).iter().all(|&step| step > 0.8 * gap);
    let shortest =
        if is_grid && scan.upper > 2.0 * gap { scan.clamp(2.0 * gap) } else { scan.lower };
    let first = times.iter().copied().fold(f64::INFINITY, f64::min);
    let span = times.iter().map(|time| time - first).fold(0.0, f64::max);
    simd::update(&mut times, |time, _| (time - first) / span);
    remove_trend(&times, &mut y);

    let index_of = |period: f64| (OVERSAMPLING * span / period) as usize;
    let slowest = index_of(scan.upper);
    let count =
        (index_of(shortest) - slowest).saturating_add(2).min(MOST_WORK / rows.len().max(128));
    let frequency = |k: f64| (slowest as f64 + k) / OVERSAMPLING;
    let powers = Threads::for_flops(100.0 * (count * rows.len()) as f64).map(
        pieces(0..count, 256),
        |piece| {
            let mut times = times.clone();
            Vec::from_iter(piece.map(|k| power(&mut times, &y, frequency(k as f64))))
        },
    );
    // How many of the frequencies noise would take as high. The trend and the sinusoid take five rows.
    let (total, freedom) = (simd::dot(&y, &y), rows.len() as f64 - 5.0);
    let false_alarms =
        |power: f64| count as f64 * (1.0 - power / total).max(0.0).powf(freedom / 2.0);
    let (mut found, mut strongest) = (Vec::new(), 0.0);
    for (k, near) in powers.concat().windows(3).enumerate() {
        if near[1] > near[0] && near[1] >= near[2] {
            // The top of the parabola through the three neighbours.
            let shift = 0.5 * (near[2] - near[0]) / (2.0 * near[1] - near[0] - near[2]);
            let (period, power) = (span / frequency((k + 1) as f64 + shift), near[1]);
            let is_significant = false_alarms(power) < 0.01;
            let is_doubtful =
                period < 2.0 * gap && !(is_significant && power > NO_ALIAS * strongest);
            if scan.clamp(period) == period && !is_doubtful {
                found.push(Peak { period, power, is_significant });
            }
            strongest = power.max(strongest);
        }
    }
    found.sort_by(|a, b| b.power.total_cmp(&a.power));
    // A strong peak has side lobes, which can outdo a weaker true one.
    let mut distinct: Vec<Peak> = Vec::new();
    for peak in found.into_iter().take(64) {
        let is_lobe = |of: &Peak| {
            peak.power < of.power * (0.5 / (span / peak.period - span / of.period)).powi(2)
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
    let basis = Basis::new(&times, 3).at((&times).into());
    for function in (0..basis.ncols()).map(|j| matrix::column(basis.as_ref(), j)) {
        simd::add_scaled(y, -simd::dot(y, function) / y.len() as f64, function);
    }
}

/// The sum of squares that the best sinusoid of this frequency explains.
fn power(times: &mut [f64], y: &[f64], frequency: f64) -> f64 {
    let [y_cos, y_sin, cos_cos, cos_sin] = simd::update_and_sum(
        times,
        y,
        #[inline(always)]
        |&mut time, y, math| {
            let angle = math.half_angle(time * frequency);
            let (cos, sin) = (angle.whole_cos(), angle.whole_sin());
            [y * cos, y * sin, cos * cos, cos * sin]
        },
    );
    // The ridge matters only where the sine and the cosine cannot be told apart.
    let (rows, ridge) = (y.len() as f64, 1e-3 * y.len() as f64);
    let (cos_cos, sin_sin) = (cos_cos + ridge, rows - cos_cos + ridge);
    (y_cos * y_cos * sin_sin - 2.0 * y_cos * y_sin * cos_sin + y_sin * y_sin * cos_cos)
        / (cos_cos * sin_sin - cos_sin * cos_sin)
}
