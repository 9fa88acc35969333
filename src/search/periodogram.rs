//! Likely periods, from the Lomb–Scargle periodogram, which needs no even spacing.

use nalgebra::DMatrix;

use crate::inference::Basis;
use crate::numerics::{matrix, simd, statistics};

const MOST_ROWS: usize = 2048;
const MOST_FREQUENCIES: usize = 16_384;

/// Frequencies within the width of one peak.
const OVERSAMPLING: f64 = 5.0;

/// A local maximum of the periodogram.
#[derive(Debug, Clone, Copy)]
pub struct Peak {
    pub period: f64,
    pub power: f64,
}

/// The peaks of `y` against `times`, in no order, down to a period of twice `gap`.
pub fn peaks(times: &[f64], y: &[f64], gap: f64) -> Vec<Peak> {
    let rows = statistics::spread_indices(times.len(), MOST_ROWS);
    let [mut times, mut y] = [times, y].map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
    let first = times.iter().copied().fold(f64::INFINITY, f64::min);
    let span = times.iter().map(|time| time - first).fold(0.0, f64::max);
    simd::update(&mut times, |time, _| (time - first) / span);
    remove_trend(&times, &mut y);

    let count = ((OVERSAMPLING * span / (2.0 * gap)) as usize).min(MOST_FREQUENCIES);
    let powers =
        Vec::from_iter((0..=count).map(|k| power(&mut times, &y, k as f64 / OVERSAMPLING)));
    let tops =
        powers.windows(3).enumerate().filter(|(_, near)| near[1] > near[0] && near[1] >= near[2]);
    let refine = |(k, near): (usize, &[f64])| {
        // The top of the parabola through the three neighbours.
        let shift = 0.5 * (near[2] - near[0]) / (2.0 * near[1] - near[0] - near[2]);
        Peak { period: span * OVERSAMPLING / ((k + 1) as f64 + shift), power: near[1] }
    };
    let mut found = Vec::from_iter(tops.map(refine).filter(|peak| peak.period.is_normal()));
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
