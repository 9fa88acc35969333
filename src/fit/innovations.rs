//! What each value of a series adds to a forecast from the values before it.
//!
//! The forecast is that of a random walk with drift under white noise, whose likelihood needs no
//! search. It leaves errors that are nearly independent but for any cycle.

use nalgebra::DMatrix;

use super::time::Time;
use crate::data::column;
use crate::numerics::elementary::sum_ln;
use crate::numerics::statistics::{mean, spread_about};

/// The variances of the walk's step, over that of the noise, among which the most likely is taken.
const RATIOS: [f64; 7] = [0.0, 1e-4, 3e-3, 0.03, 0.2, 1.5, 100.0];
/// An error counts as no more than this many deviations, so that one accident hides no cycle.
const LARGEST: f64 = 5.0;

/// One series after another, each without its first row.
pub struct Innovations {
    /// In steps from the first time.
    pub times: Vec<f64>,
    /// With mean 0, in the units of the values.
    pub errors: Vec<f64>,
}

struct Filtered {
    errors: Vec<f64>,
    /// Over the variance of the noise.
    variances: Vec<f64>,
}

impl Innovations {
    /// Of these rows, where every row has a value. `None` if they do not vary about their drift.
    pub fn new(time: &Time, x: &DMatrix<f64>, rows: Vec<usize>, values: &[f64]) -> Option<Self> {
        let steps = |row: usize| (column(x, time.column)[row] - time.first) / time.step;
        let series = time.series(x, rows);
        let series = Vec::from_iter(series.iter().map(|rows| {
            let times = Vec::from_iter(rows.iter().map(|&row| steps(row)));
            (without_drift(&times, rows.iter().map(|&row| values[row]).collect()), times)
        }));
        let filtered = RATIOS.into_iter().map(|ratio| {
            let mut all = Filtered { errors: Vec::new(), variances: Vec::new() };
            series.iter().for_each(|(values, times)| all.extend(times, values, ratio));
            let size = spread_about(0.0, &all.errors);
            // Errors of a typical variance, which the likelihood then only has to compare.
            let typical = (0.5 * sum_ln(all.variances.into_iter()) / all.errors.len() as f64).exp();
            (size * typical, typical, all.errors)
        });
        let (size, typical, mut errors) = filtered.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (size * size).is_normal().then_some(())?;
        errors
            .iter_mut()
            .for_each(|it| *it = (typical * *it).clamp(-LARGEST * size, LARGEST * size));
        let centre = mean(&errors);
        errors.iter_mut().for_each(|error| *error -= centre);
        let times = series.iter().flat_map(|(_, times)| &times[1..]).copied().collect();
        Some(Self { times, errors })
    }

    /// It is at least that of rounding, since priors are multiples of it.
    pub fn variance(&self) -> f64 {
        spread_about(0.0, &self.errors).max(f64::EPSILON).powi(2)
    }
}

/// Less their least-squares line.
fn without_drift(times: &[f64], mut values: Vec<f64>) -> Vec<f64> {
    let (centre, level) = (mean(times), mean(&values));
    let squares: f64 = times.iter().map(|time| (time - centre).powi(2)).sum();
    let products: f64 = times.iter().zip(&values).map(|(t, y)| (t - centre) * (y - level)).sum();
    let slope = if squares > 0.0 { products / squares } else { 0.0 };
    values.iter_mut().zip(times).for_each(|(y, t)| *y -= level + slope * (t - centre));
    values
}

impl Filtered {
    /// Kalman's filter over one more series.
    fn extend(&mut self, times: &[f64], values: &[f64], ratio: f64) {
        let (mut level, mut uncertainty) = (values[0], 1.0);
        for (pair, value) in times.windows(2).zip(&values[1..]) {
            let ahead = uncertainty + ratio * (pair[1] - pair[0]);
            let (error, variance) = (value - level, ahead + 1.0);
            uncertainty = ahead / variance;
            level += uncertainty * error;
            self.errors.push(error / variance.sqrt());
            self.variances.push(variance);
        }
    }
}
