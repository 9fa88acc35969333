//! Frequencies drawn from the spectra of the stationary kernels (Bochner's theorem).
//!
//! Near precise data, the posterior variance comes from high frequencies that are rarely drawn, so
//! use importance sampling.

use std::any::Any;
use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand_distr::{Gamma, Poisson, StandardNormal};

use super::{Constant, Cosine, Kernel, Matern, Oscillator, Periodic, RationalQuadratic, Rbf};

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
    if any.is::<Constant>() {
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
