//! Frequencies drawn from the spectra of the stationary kernels (Bochner's theorem).
//!
//! Near precise data, the posterior variance comes from high frequencies that are rarely drawn, so
//! use importance sampling.

use std::any::Any;
use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand_distr::weighted::WeightedIndex;
use rand_distr::{Gamma, Poisson, StandardNormal};

use super::{Constant, Cosine, Kernel, Matern, Oscillator, Periodic, RationalQuadratic, Rbf};
use super::{Season, Trend};

/// An angular frequency along each column, and the share of the variance that it carries.
pub struct Wave {
    pub frequency: Vec<f64>,
    pub weight: f64,
}

/// A gamma variable of this shape, at one of these scales, with its importance weight for the scale 1.
fn widened_gamma(shape: f64, scales: &[f64], random: &mut Random) -> Option<(f64, f64)> {
    let scale = scales[random.random_range(0..scales.len())];
    let value: f64 = random.sample(Gamma::new(shape, scale).ok()?);
    let ratios = scales.iter().map(|scale| (value - value / scale - shape * scale.ln()).exp());
    Some((value.max(f64::MIN_POSITIVE), scales.len() as f64 / ratios.sum::<f64>()))
}

/// `None` unless the kernel is a built-in stationary one.
pub fn draw_wave(kernel: &dyn Kernel, columns: usize, random: &mut Random) -> Option<Wave> {
    let (any, values) =
        (kernel as &dyn Any, Vec::from_iter(kernel.hyperparameters().iter().map(|p| p.value())));
    let along_all =
        |frequency: f64, weight| Some(Wave { frequency: vec![frequency; columns], weight });
    let along = |column: usize, frequency: f64, weight| {
        let frequency = (0..columns).map(|j| if j == column { frequency } else { 0.0 }).collect();
        Some(Wave { frequency, weight })
    };
    if let Some(trend) = Trend::of(kernel) {
        let (frequency, width) = between_scales(trend.memory(), trend.step, random);
        along(trend.column, frequency, width * trend.spectrum(frequency))
    } else if let Some(season) = Season::of(kernel) {
        let harmonic = 1 + random.sample(WeightedIndex::new(season.shares().values).ok()?);
        let (memory, period) = (season.memory.value(), season.period.value());
        let (drift, width) = between_scales(memory, period.min(memory), random);
        let density = 2.0 * memory / (PI * (1.0 + (drift * memory).powi(2)));
        let frequency =
            TAU * harmonic as f64 / period + if random.random() { drift } else { -drift };
        along(season.column, frequency, width * density * season.variance.value())
    } else if any.is::<Constant>() {
        along_all(0.0, values[0])
    } else if any.is::<Cosine>() {
        along_all(TAU / values[0], 1.0)
    } else if any.is::<Oscillator>() {
        let (frequency, weight) = resonance(values[1], random);
        along_all(frequency * TAU / values[0], weight)
    } else if any.is::<Periodic>() {
        // The number of the overtone is the difference of two Poisson counts.
        let counts = Poisson::new((0.5 / values[0].powi(2)).clamp(1e-300, 1e15)).ok()?;
        let overtone = |_| {
            (random.sample::<f64, _>(counts) - random.sample::<f64, _>(counts)) * TAU / values[1]
        };
        Some(Wave { frequency: (0..columns).map(overtone).collect(), weight: 1.0 })
    } else {
        radial(kernel, &values, columns, random)
    }
}

/// A frequency from far below that of the `longest` time to far above that of the `shortest`, and the
/// reciprocal of its density, which is even on a logarithmic scale.
fn between_scales(longest: f64, shortest: f64, random: &mut Random) -> (f64, f64) {
    const BEYOND: f64 = 100.0;
    let range = (BEYOND * BEYOND * longest / shortest).ln();
    let frequency = (range * random.random::<f64>()).exp() / (BEYOND * longest);
    (frequency, range * frequency)
}

/// Each radial kernel is a mixture of RBF kernels, whose frequencies are normal.
fn radial(
    kernel: &dyn Kernel,
    values: &[f64],
    columns: usize,
    random: &mut Random,
) -> Option<Wave> {
    let any = kernel as &dyn Any;
    let (lengths, precision, weight) = if any.is::<Rbf>() {
        (values, 1.0, 1.0)
    } else if any.is::<Matern>() {
        let nu = kernel.settings()[0];
        let (value, weight) = widened_gamma(nu, &[1.0, 1.0, 1e-1, 1e-2, 1e-3, 1e-4], random)?;
        (values, nu / value, weight)
    } else if any.is::<RationalQuadratic>() {
        let (shape, lengths) = values.split_last()?;
        let (value, weight) = widened_gamma(*shape, &[1.0, 1.0, 4.0], random)?;
        (lengths, value / shape, weight)
    } else {
        return None;
    };
    let direction = Vec::from_iter((0..columns).map(|_| random.sample::<f64, _>(StandardNormal)));
    // The squared length of a normal vector is twice a gamma variable.
    let half = 0.5 * columns as f64;
    let (size, size_weight) =
        widened_gamma(half, &[1.0, 1.0, 1.0 + 3.0 / half, 1.0 + 10.0 / half], random)?;
    let factor = (2.0 * size * precision / direction.iter().map(|it| it * it).sum::<f64>()).sqrt();
    let frequency =
        direction.iter().zip(lengths.iter().cycle()).map(|(it, length)| factor * it / length);
    Some(Wave { frequency: frequency.collect(), weight: weight * size_weight })
}

/// A frequency over the undamped one, from Cauchy distributions at the resonance and at 0.
fn resonance(quality: f64, random: &mut Random) -> (f64, f64) {
    let peaks = [(1.0, (0.5 / quality).min(1.0)), (0.0, quality.min(1.0))];
    let (centre, width) = peaks[random.random_range(0..2)];
    let frequency = centre + width * (PI * (random.random::<f64>() - 0.5)).tan();
    let cauchy = |(centre, width): (f64, f64), at: f64| {
        width / (PI * (width * width + (at - centre).powi(2)))
    };
    let proposal: f64 = peaks
        .into_iter()
        .map(|peak| 0.25 * (cauchy(peak, frequency) + cauchy(peak, -frequency)))
        .sum();
    let spectrum = 1.0
        / (PI * quality * ((frequency * frequency - 1.0).powi(2) + (frequency / quality).powi(2)));
    (frequency, spectrum / proposal)
}
