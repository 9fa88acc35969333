//! Kernels of finite rank, as k(a, b) = φ(a)·φ(b).
//!
//! A cosine could rotate its state instead, but then rounding would add up along the series.

use std::f64::consts::TAU;

use super::lanes::{
    BLOCK, Lanes, add_outer_product, add_product_rule, factor_weights, lanes, table,
};
use crate::kernel::periodic::remove_whole_periods;
use crate::kernel::season::Shares;
use crate::numerics::simd;

/// A periodic kernel with a shorter length scale has more harmonics than any filter can afford.
const SHORTEST_LENGTH_SCALE: f64 = 0.03;

#[derive(Debug, Clone)]
pub enum Features {
    /// φ = 1.
    One,
    /// φ = t.
    Time,
    Fourier(Fourier),
    /// The Kronecker product.
    Product(Box<[Features; 2]>),
}

/// A cosine and a sine for each harmonic of a period, but no sine for harmonic 0.
#[derive(Debug, Clone)]
pub struct Fourier {
    period: f64,
    harmonics: Vec<Harmonic>,
    /// The places of the hyperparameters in the kernel.
    period_at: usize,
    length_scale_at: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
struct Harmonic {
    number: usize,
    amplitude: f64,
    /// ∂ ln amplitude/∂ ln ℓ.
    slope: f64,
}

impl Harmonic {
    fn features(self) -> usize {
        if self.number == 0 { 1 } else { 2 }
    }
}

impl Fourier {
    pub fn cosine(period: f64, first: usize) -> Self {
        let harmonics = vec![Harmonic { number: 1, amplitude: 1.0, slope: 0.0 }];
        Self { period, harmonics, period_at: first, length_scale_at: None }
    }

    pub fn season(count: usize, shares: Shares, period: f64, first: usize) -> Self {
        let harmonic = |h: usize| Harmonic {
            number: h + 1,
            amplitude: shares.values[h].sqrt(),
            slope: 0.5 * shares.slopes[h],
        };
        let harmonics = (0..count).map(harmonic).collect();
        Self { period, harmonics, period_at: first + 1, length_scale_at: Some(first) }
    }

    /// With z = 1/ℓ², harmonic j > 0 has the variance 2e⁻ᶻIⱼ(z) (Solin and Särkkä 2014). Those
    /// below `negligible` are left out.
    pub fn periodic(length_scale: f64, period: f64, first: usize, negligible: f64) -> Option<Self> {
        let z = (length_scale >= SHORTEST_LENGTH_SCALE).then(|| length_scale.powi(-2))?;
        // The recurrence for Iⱼ₊₁/Iⱼ is stable downwards, and forgets a start this far out.
        let count = 24 + (12.0 * z.sqrt()) as usize;
        let mut ratios = vec![0.0; count];
        for j in (1..count).rev() {
            ratios[j - 1] = z / (2.0 * j as f64 + z * ratios[j]);
        }
        let mut variances = vec![1.0, 2.0 * ratios[0]];
        (2..count).for_each(|j| variances.push(variances[j - 1] * ratios[j - 1]));
        let total: f64 = variances.iter().sum();
        let harmonics = (0..count).take_while(|&j| variances[j] > negligible * total).map(|j| {
            let slope = z * (1.0 - ratios[j]) - j as f64;
            Harmonic { number: j, amplitude: (variances[j] / total).sqrt(), slope }
        });
        let harmonics = harmonics.collect();
        Some(Self { period, harmonics, period_at: first + 1, length_scale_at: Some(first) })
    }

    fn fill(&self, times: &Lanes, out: &mut [Lanes]) {
        let mut phases = *times;
        remove_whole_periods(&mut phases, self.period);
        simd::run_with_math(
            #[inline(always)]
            |math| {
                let turns = lanes(|i| phases[i] / self.period);
                let mut out = out.iter_mut();
                for harmonic in &self.harmonics {
                    let mut pair = [[0.0; BLOCK]; 2];
                    for (i, turns) in turns.iter().enumerate() {
                        let angle = math.half_angle(harmonic.number as f64 * turns);
                        pair[0][i] = harmonic.amplitude * angle.whole_cos();
                        pair[1][i] = harmonic.amplitude * angle.whole_sin();
                    }
                    pair[..harmonic.features()]
                        .iter()
                        .zip(&mut out)
                        .for_each(|(it, out)| *out = *it);
                }
            },
        );
    }

    fn fill_slopes(&self, times: &Lanes, mut out: &mut [Lanes]) {
        self.fill(times, out);
        for harmonic in &self.harmonics {
            let frequency = TAU * harmonic.number as f64 / self.period;
            match out.split_off_mut(..harmonic.features()) {
                Some([cos, sin]) => {
                    (*cos, *sin) = (lanes(|i| -frequency * sin[i]), lanes(|i| frequency * cos[i]));
                }
                constant => constant.unwrap_or_default().fill([0.0; BLOCK]),
            }
        }
    }

    fn contract(
        &self,
        compressed_times: &Lanes,
        values: &[Lanes],
        weights: &[Lanes],
        sums: &mut [f64],
    ) {
        simd::run(
            #[inline(always)]
            || {
                let mut next = 0;
                for harmonic in &self.harmonics {
                    let own = next..next + harmonic.features();
                    next = own.end;
                    let (values, weights) = (&values[own.clone()], &weights[own]);
                    if let Some(at) = self.length_scale_at {
                        sums[at] += harmonic.slope
                            * simd::dot(values.as_flattened(), weights.as_flattened());
                    }
                    if let ([cos, sin], [of_cos, of_sin]) = (values, weights) {
                        let phase_derivatives = lanes(|i| of_cos[i] * sin[i] - of_sin[i] * cos[i]);
                        let frequency = TAU * harmonic.number as f64 / self.period;
                        sums[self.period_at] +=
                            frequency * simd::dot(&phase_derivatives, compressed_times);
                    }
                }
            },
        );
    }
}

impl Features {
    pub fn times(self, other: Self) -> Self {
        match self {
            Self::One => other,
            _ => Self::Product(Box::new([self, other])),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::One | Self::Time => 1,
            Self::Fourier(fourier) => fourier.harmonics.iter().map(|it| it.features()).sum(),
            Self::Product(pair) => pair[0].count() * pair[1].count(),
        }
    }

    pub fn fill(&self, times: &Lanes, out: &mut [Lanes]) {
        match self {
            Self::One => out[0] = [1.0; BLOCK],
            Self::Time => out[0] = *times,
            Self::Fourier(fourier) => fourier.fill(times, out),
            Self::Product(pair) => {
                out.fill([0.0; BLOCK]);
                add_outer_product(out, &pair[0].values(times), &pair[1].values(times));
            }
        }
    }

    /// Writes the derivatives of φ by time.
    pub fn fill_slopes(&self, times: &Lanes, out: &mut [Lanes]) {
        out.fill([0.0; BLOCK]);
        match self {
            Self::One => {}
            Self::Time => out[0] = [1.0; BLOCK],
            Self::Fourier(fourier) => fourier.fill_slopes(times, out),
            Self::Product(pair) => {
                let values = pair.each_ref().map(|factor| factor.values(times));
                let mut slopes = values.clone();
                (0..2).for_each(|i| pair[i].fill_slopes(times, &mut slopes[i]));
                add_product_rule(out, &values, &slopes);
            }
        }
    }

    fn values(&self, times: &Lanes) -> Vec<Lanes> {
        let mut values = table(self.count());
        self.fill(times, &mut values);
        values
    }

    /// Adds the weighted derivatives of φ to each hyperparameter's sum. `compressed_times` differ between
    /// any two correlated rows as their times do.
    pub fn contract(
        &self,
        times: &Lanes,
        compressed_times: &Lanes,
        values: &[Lanes],
        weights: &[Lanes],
        sums: &mut [f64],
    ) {
        match self {
            Self::One | Self::Time => {}
            Self::Fourier(fourier) => fourier.contract(compressed_times, values, weights, sums),
            Self::Product(pair) => {
                let values = pair.each_ref().map(|factor| factor.values(times));
                let weights = factor_weights(weights, &values[0], &values[1]);
                (0..2).for_each(|i| {
                    pair[i].contract(times, compressed_times, &values[i], &weights[i], sums)
                });
            }
        }
    }
}
