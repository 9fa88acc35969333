//! The cosine kernel.

use std::f64::consts::TAU;

use super::markov::{MarkovForm, Primitive};
use super::pairs::sum_over_coordinates;
use super::periodic::phases;
use super::shorthand::{hyperparameters, pairwise_from_tiles, unit_diagonal};
use super::{Hyperparameter, Kernel, Kind, Points, Variance};

use crate::numerics::simd;

/// k = cos(2π Σₖ (aₖ − bₖ)/period).
///
/// Its functions are pure sinusoids. Multiply it by a radial kernel to let them drift.
#[derive(Debug, Clone)]
pub struct Cosine {
    period: Hyperparameter,
}

/// Weighted sums over a tile.
struct Totals {
    cos: f64,
    sin: f64,
    sin_times_turns: f64,
}

impl Cosine {
    /// The kernel with this period.
    pub fn new(period: impl Into<Hyperparameter>) -> Self {
        Self { period: period.into().named("period", Kind::Period { column: None }) }
    }

    fn fill_turns(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let frequency = 1.0 / self.period.value();
        sum_over_coordinates(
            a,
            b,
            tile,
            move |_| frequency,
            |a, b, frequency, _| (a - b) * frequency,
        );
    }

    fn totals(&self, a: Points<'_>, b: Points<'_>, weights: &[f64]) -> Totals {
        let mut tile = vec![0.0; weights.len()];
        self.fill_turns(a, b, &mut tile);
        let [cos, sin, sin_times_turns] = simd::update_and_sum(
            &mut tile,
            weights,
            #[inline(always)]
            |&mut turns, weight, math| {
                let angle = math.half_angle(turns);
                let sin = weight * angle.whole_sin();
                [weight * angle.whole_cos(), sin, sin * turns]
            },
        );
        Totals { cos, sin, sin_times_turns }
    }
}

impl Kernel for Cosine {
    pairwise_from_tiles!();
    unit_diagonal!();
    hyperparameters!(period);

    fn markov_form(&self) -> Option<MarkovForm> {
        Some(MarkovForm::of(Primitive::Cosine { period: self.period.value() }))
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let [a, b] = [a, b].map(|points| phases(points, self.period.value()));
        self.fill_turns((&a).into(), (&b).into(), tile);
        simd::update(
            tile,
            #[inline(always)]
            |turns, math| math.half_angle(turns).whole_cos(),
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let totals = self.totals(a, b, weights);
        sums[0] += TAU * totals.sin_times_turns;
        totals.cos
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let slope = TAU * self.totals(a, Points::single(query), weights).sin / self.period.value();
        sums.iter_mut().for_each(|sum| *sum += slope);
    }
}
