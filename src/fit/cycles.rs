//! The cycle that stands out most in the innovations of a series.
//!
//! For each likely period the errors are summed by phase. Those sums give the share of the errors that
//! its first harmonics explain, and the share that any shape does. A share becomes evidence as in a
//! regression with Zellner's prior, so a multiple of the true period pays for its idle phases.

use std::f64::consts::TAU;

use super::innovations::Innovations;
use super::periodogram::peaks;
use super::scales::LogRange;
use super::time::Time;
use crate::kernel::season::MOST_HARMONICS;
use crate::numerics::simd;

/// The periods of the calendar, in steps. Two of their cycles are a sign that there will be more.
const USUAL: [f64; 12] =
    [4.0, 7.0, 12.0, 24.0, 48.0, 52.0, 365.25 / 7.0, 96.0, 168.0, 336.0, 365.25, 8766.0];
const PRICE_OF_USUAL: f64 = 2.5;
/// A year of 52.18 weeks must beat one of 52 by this, since a peak that keeps its week is more common.
const PRICE_OF_FRACTION: f64 = 4.0;
/// A peak within this share of one of them is that season, whose shape has changed.
const DRIFT: f64 = 0.002;
/// Any other period needs three cycles, and pays the logarithm of the rows for being the best of many.
const FEWEST_CYCLES: f64 = 3.0;
const PRICE_OF_WHOLE: f64 = 3.5;
const PRICE_OF_ANY: f64 = 4.5;
/// Whole numbers up to this are all tried. Longer periods must show in the periodogram.
const LONGEST_TRIED: usize = 36;
/// The strongest peaks may be overtones, so this many are tried with their multiples.
const PEAKS: usize = 2;
const MULTIPLES: usize = 7;
/// A further season that explains less of the errors than this would barely change a forecast.
const LEAST_FURTHER_SHARE: f64 = 0.04;
const LEAST_DOUBTFUL_SHARE: f64 = 0.2;
/// The most phases that a shape tells apart, and those in which the errors are summed.
pub const MOST_PHASES: usize = 192;
const FINE_PHASES: usize = 4 * MOST_PHASES;

#[derive(Debug, Clone, Copy)]
pub struct Cycle {
    /// In steps.
    pub period: f64,
    /// Whether the period is known exactly, or is for the search to refine.
    pub is_exact: bool,
    /// Whether it needs more than the first few harmonics.
    pub is_sharp: bool,
    pub price: f64,
    /// The log evidence that it is expected to gain, beyond that price.
    pub gain: f64,
    /// The share of the variance of the errors that it leaves.
    pub left: f64,
}

/// The errors summed by phase.
struct Folded {
    period: f64,
    /// For each error.
    phases: Vec<usize>,
    sums: Vec<f64>,
    counts: Vec<f64>,
}

/// A value for each phase, from a regression with this many coefficients.
struct Shape {
    values: Vec<f64>,
    coefficients: f64,
    /// Its part of the sum of the squared errors.
    explained: f64,
}

impl Folded {
    fn new(Innovations { times, errors }: &Innovations, period: f64, is_even: bool) -> Self {
        let is_whole = is_even && period.fract() == 0.0 && period <= FINE_PHASES as f64;
        let count = if is_whole { period as usize } else { FINE_PHASES };
        let phase = |time: &f64| {
            let turns = time / period;
            let phase = ((turns - (turns as u64) as f64) * count as f64 + 0.5) as usize;
            if phase < count { phase } else { 0 }
        };
        let phases = Vec::from_iter(times.iter().map(phase));
        let (mut sums, mut counts) = (vec![0.0; count], vec![0.0; count]);
        for (&phase, error) in phases.iter().zip(errors) {
            (sums[phase], counts[phase]) = (sums[phase] + error, counts[phase] + 1.0);
        }
        Self { period, phases, sums, counts }
    }

    /// The mean error at each phase that a shape tells apart.
    fn any_shape(&self) -> Shape {
        let fine = self.sums.len();
        let coarse = (self.period.ceil() as usize).clamp(2, MOST_PHASES).min(fine);
        let (mut sums, mut counts) = (vec![0.0; coarse], vec![0.0; coarse]);
        for (i, (sum, count)) in self.sums.iter().zip(&self.counts).enumerate() {
            sums[i * coarse / fine] += sum;
            counts[i * coarse / fine] += count;
        }
        let mean = |i: usize| sums[i * coarse / fine] / f64::max(counts[i * coarse / fine], 1.0);
        let seen = counts.iter().filter(|count| **count > 0.0).count();
        self.shape((0..fine).map(mean).collect(), seen as f64 - 1.0)
    }

    /// The first harmonic, the first two, and so on. Each is fitted to what the earlier ones leave.
    fn smooth_shapes(&self) -> Vec<Shape> {
        let fine = self.sums.len();
        let seen = Vec::from_iter((0..fine).filter(|&i| self.counts[i] > 0.0));
        let first = Vec::from_iter(seen.iter().map(|&i| (TAU * i as f64 / fine as f64).sin_cos()));
        let (mut waves, mut values, mut shapes) = (first.clone(), vec![0.0; fine], Vec::new());
        for harmonic in (1..=MOST_HARMONICS).filter(|&h| h == 1 || 2 * h < fine) {
            for part in [|wave: &(f64, f64)| wave.0, |wave: &(f64, f64)| wave.1] {
                let (mut pull, mut size) = (0.0, 1e-9);
                for (&i, wave) in seen.iter().zip(&waves) {
                    pull += part(wave) * (self.sums[i] - self.counts[i] * values[i]);
                    size += self.counts[i] * part(wave).powi(2);
                }
                seen.iter()
                    .zip(&waves)
                    .for_each(|(&i, wave)| values[i] += pull / size * part(wave));
            }
            shapes.push(self.shape(values.clone(), 2.0 * harmonic as f64));
            for ((sin, cos), (by_sin, by_cos)) in waves.iter_mut().zip(&first) {
                (*sin, *cos) = (*sin * by_cos + *cos * by_sin, *cos * by_cos - *sin * by_sin);
            }
        }
        shapes
    }

    fn shape(&self, values: Vec<f64>, coefficients: f64) -> Shape {
        let fitted = simd::sum_pairs(&values, &self.counts, |value, count| count * value * value);
        Shape { explained: 2.0 * simd::dot(&values, &self.sums) - fitted, values, coefficients }
    }

    fn residuals(&self, errors: &[f64], shape: &Shape) -> Vec<f64> {
        errors.iter().zip(&self.phases).map(|(error, &phase)| error - shape.values[phase]).collect()
    }

    /// The most likely shape, and whether it is the sharp one.
    fn best_shape(&self, errors: &[f64]) -> (Shape, bool) {
        let (rows, total) = (errors.len() as f64, simd::dot(errors, errors));
        let gain = |shape: &Shape| shape.evidence(rows, total);
        let (sharp, smooth) = (self.any_shape(), self.smooth_shapes().into_iter());
        match smooth.max_by(|a, b| gain(a).total_cmp(&gain(b))) {
            Some(smooth) if gain(&smooth) > gain(&sharp) => (smooth, false),
            _ => (sharp, true),
        }
    }
}

impl Shape {
    /// The variance of what it leaves of errors with this sum of squares.
    fn left(&self, rows: f64, total: f64) -> f64 {
        (total - self.explained).max(1e-12 * total) / (rows - self.coefficients).max(1.0)
    }

    /// At the best size of the prior.
    fn evidence(&self, rows: f64, total: f64) -> f64 {
        let (count, freedom) = (self.coefficients.max(1.0), (rows - self.coefficients).max(1.0));
        let ratio = (self.explained / count / self.left(rows, total)).max(1.0);
        0.5 * (rows * ((freedom + count * ratio) / (freedom + count)).ln() - count * ratio.ln())
    }
}

/// The sum of the squares that is left when each value is forecast from the one before.
fn whitened_squares(values: &[f64]) -> f64 {
    let squares = simd::dot(values, values).max(f64::MIN_POSITIVE);
    let lagged = (simd::dot(values, &values[1..]) / squares).max(0.0);
    simd::sum_pairs(&values[1..], values, |value, before| (value - lagged * before).powi(2))
}

impl Cycle {
    /// One that the user named.
    pub fn named(innovations: &Innovations, time: &Time, period: f64) -> Self {
        let cycle = Self::measured(innovations, time, period / time.step, 0.0);
        Self { is_sharp: true, ..cycle }
    }

    fn measured(innovations: &Innovations, time: &Time, period: f64, price: f64) -> Self {
        let (folded, errors) =
            (Folded::new(innovations, period, time.is_even), &innovations.errors);
        let (rows, total) = (errors.len() as f64, simd::dot(errors, errors));
        let (shape, is_sharp) = folded.best_shape(errors);
        let mut gain = shape.evidence(rows, total) - price;
        // Errors that resemble their neighbours show slow cycles by chance.
        if gain > 0.0 {
            let total = whitened_squares(errors);
            let explained = total - whitened_squares(&folded.residuals(errors, &shape));
            let whitened = Shape { values: Vec::new(), explained, ..shape };
            gain = gain.min(whitened.evidence(rows, total) - price);
        }
        let left = (shape.left(rows, total) * rows / total).min(1.0);
        Self { period, is_exact: true, is_sharp, price, gain, left }
    }

    /// The best that is none of the `known` periods, which are in steps.
    pub fn strongest(innovations: &Innovations, time: &Time, known: &[f64]) -> Option<Self> {
        let Innovations { times, errors } = innovations;
        let (steps, of_choice) = (time.steps(), (errors.len() as f64).ln());
        let scan = LogRange::new(2.0, steps / FEWEST_CYCLES);
        let found = if scan.upper > 2.0 { peaks(times, errors, 1.0, scan) } else { Vec::new() };
        let found = found.iter().filter(|peak| peak.is_significant).take(PEAKS);
        let found = found.flat_map(|peak| (1..=MULTIPLES).map(|k| k as f64 * peak.period));
        let found = Vec::from_iter(found.filter(|period| *period <= scan.upper));
        let mut whole = Vec::from_iter((2..=LONGEST_TRIED).map(|period| period as f64));
        whole.extend(
            found.iter().map(|period| period.round()).filter(|it| *it > LONGEST_TRIED as f64),
        );
        whole.retain(|period| time.is_even && *period <= scan.upper && !USUAL.contains(period));
        let usual = USUAL.into_iter().filter(|period| time.is_even && 2.0 * period <= steps + 1.0);

        let measured = |period, price| Self::measured(innovations, time, period, price);
        let any = |period| Self { is_exact: false, ..measured(period, PRICE_OF_ANY + of_choice) };
        let cycles =
            usual.map(|it| measured(it, PRICE_OF_USUAL + PRICE_OF_FRACTION * it.fract().ceil()));
        let cycles =
            cycles.chain(whole.into_iter().map(|it| measured(it, PRICE_OF_WHOLE + of_choice)));
        // On a grid, the harmonics of a third of a week are those of the week.
        let is_alias = |period: f64| {
            (2..=2 * MOST_HARMONICS)
                .map(|whole| whole as f64 / period)
                .any(|cycles| (cycles / cycles.round() - 1.0).abs() < 0.25 * period / steps)
                && period < MOST_HARMONICS as f64
        };
        let is_unusual = |&period: &f64| {
            !time.is_even
                || (!is_alias(period) && USUAL.iter().all(|it| (period / it - 1.0).abs() > DRIFT))
        };
        let mut cycles =
            Vec::from_iter(cycles.chain(found.into_iter().filter(is_unusual).map(any)));
        // Periods that part by less than a cycle over the series are the same.
        let is_overtone = |period: f64, of: f64| {
            let harmonic = (of / period).round().clamp(1.0, 0.5 * MOST_PHASES as f64);
            (steps / period - harmonic * steps / of).abs() < 1.0
        };
        cycles.retain(|it| known.iter().all(|&of| !is_overtone(it.period, of)));
        // Changes in the shape of a known season pass for its multiples, and for periods near its overtones.
        let is_multiple = |it: &Self| {
            known.iter().any(|of| {
                is_overtone(*of, it.period) && it.period < (MOST_HARMONICS as f64 + 0.5) * of
            })
        };
        let least = |it: &Self| {
            if is_multiple(it) || !it.is_exact { LEAST_DOUBTFUL_SHARE } else { LEAST_FURTHER_SHARE }
        };
        cycles.retain(|it| known.is_empty() || it.left < 1.0 - least(it));
        let by_gain = |a: &Self, b: &Self| a.gain.total_cmp(&b.gain);
        let best = cycles.iter().copied().max_by(by_gain)?;
        // A week can stand for a day, but only as a shape that never changes.
        let is_nested = |it: &Self| {
            let count = best.period / it.period;
            count.fract() == 0.0
                && count > MOST_HARMONICS as f64
                && 1.0 - it.left > 0.5 * (1.0 - best.left)
        };
        cycles
            .into_iter()
            .filter(|it| it.gain > 0.0 && is_nested(it))
            .max_by(by_gain)
            .or(Some(best))
    }

    /// Takes its shape out of the errors.
    pub fn remove(self, innovations: &mut Innovations, time: &Time) {
        let folded = Folded::new(innovations, self.period, time.is_even);
        let (shape, _) = folded.best_shape(&innovations.errors);
        innovations.errors = folded.residuals(&innovations.errors, &shape);
    }
}
