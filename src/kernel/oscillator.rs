//! The damped, driven harmonic oscillator.

use super::damping::Damping;
use super::markov::{MarkovForm, Primitive};
use super::pairs::sum_over_coordinates;
use super::shorthand::{hyperparameters, pairwise_from_tiles, unit_diagonal};
use super::{Hyperparameter, Kernel, Kind, Points, Variance};
use crate::numerics::simd;

/// k = e^(−ζx) (cos ηx + ζ sin(ηx)/η), with x = 2π |Σₖ (aₖ − bₖ)|/period, ζ = 1/(2 quality) and
/// η² = 1 − ζ².
///
/// Its functions are the motion of a damped oscillator that white noise drives. `period` is that of
/// the undamped motion, and the oscillation stays in phase for about `quality`/π cycles. At a quality
/// of ½ it is the Matérn 3/2 kernel, and below that it does not oscillate.
#[derive(Debug, Clone)]
pub struct Oscillator {
    period: Hyperparameter,
    quality: Hyperparameter,
}

impl Oscillator {
    /// The kernel with this undamped period and quality factor.
    pub fn new(period: impl Into<Hyperparameter>, quality: impl Into<Hyperparameter>) -> Self {
        Self {
            period: period.into().named("period", Kind::Period { column: None }),
            quality: quality.into().named("quality", Kind::Quality),
        }
    }

    fn damping(&self) -> Damping {
        Damping::new(self.period.value(), self.quality.value())
    }

    /// The sums over a tile of weight × k, × ∂k/∂ ln period, × ∂k/∂ζ and × ∂k/∂b.
    fn totals(&self, a: Points<'_>, b: Points<'_>, weights: &[f64]) -> [f64; 4] {
        let (damping, mut tile) = (self.damping(), vec![0.0; weights.len()]);
        fill_lags(a, b, &mut tile);
        simd::update_and_sum(
            &mut tile,
            weights,
            #[inline(always)]
            |&mut lag, weight, math| {
                let motion = damping.motion(lag.abs(), math);
                let response = weight * motion.response;
                [
                    weight * motion.position,
                    response * motion.time,
                    weight * motion.sensitivity,
                    response * damping.frequency.copysign(lag),
                ]
            },
        )
    }
}

fn fill_lags(a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
    sum_over_coordinates(a, b, tile, |_| 1.0, |a, b, _, _| a - b);
}

impl Kernel for Oscillator {
    pairwise_from_tiles!();
    unit_diagonal!();
    hyperparameters!(period, quality);

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let damping = self.damping();
        fill_lags(a, b, tile);
        simd::update(
            tile,
            #[inline(always)]
            |lag, math| damping.motion(lag.abs(), math).position,
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let [value, by_period, by_damping, _] = self.totals(a, b, weights);
        sums[0] += by_period;
        sums[1] -= self.damping().ratio * by_damping;
        value
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let [.., slope] = self.totals(a, Points::single(query), weights);
        sums.iter_mut().for_each(|sum| *sum += slope);
    }

    fn markov_form(&self) -> Option<MarkovForm> {
        let (period, quality) = (self.period.value(), self.quality.value());
        Some(MarkovForm::of(Primitive::Oscillator { period, quality }))
    }
}
