//! The periodic kernel, and the phases of points within a cycle.

use std::f64::consts::TAU;

use nalgebra::DMatrix;

use super::markov::{MarkovForm, Primitive};
use super::pairs::{sum_over_coordinates, sum_over_pairs};
use super::shorthand::{hyperparameters, pairwise_from_tiles, unit_diagonal};
use super::{Hyperparameter, Kernel, Kind, Points, Variance};

use crate::numerics::simd;

/// k = exp(−2 Σₖ sin²(π(aₖ − bₖ)/period) / ℓ²).
///
/// Its functions repeat exactly along every column. The length scale ℓ has no units: the smaller it
/// is, the more detail each cycle has.
#[derive(Debug, Clone)]
pub struct Periodic {
    length_scale: Hyperparameter,
    period: Hyperparameter,
}

impl Periodic {
    /// The kernel with this length scale and period.
    pub fn new(length_scale: impl Into<Hyperparameter>, period: impl Into<Hyperparameter>) -> Self {
        Self {
            length_scale: length_scale.into().named("length_scale", Kind::Shape),
            period: period.into().named("period", Kind::Period { column: None }),
        }
    }

    fn frequency(&self) -> f64 {
        1.0 / self.period.value()
    }

    /// 2/ℓ², kept finite so that a pair in phase has the exponent 0.
    fn sharpness(&self) -> f64 {
        (2.0 / self.length_scale.value().powi(2)).min(1e300)
    }

    /// Writes −ln k.
    fn fill_exponents(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let (frequency, sharpness) = (self.frequency(), self.sharpness());
        sum_over_coordinates(
            a,
            b,
            tile,
            move |_| frequency,
            #[inline(always)]
            move |a, b, frequency, math| {
                let sin = math.half_angle((a - b) * frequency).sin;
                sharpness * sin * sin
            },
        );
    }

    /// Replaces each exponent by weight × k, and returns the sums of that and of it × exponent.
    fn weigh(tile: &mut [f64], weights: &[f64]) -> [f64; 2] {
        simd::update_and_sum(
            tile,
            weights,
            #[inline(always)]
            |entry, weight, math| {
                let exponent = *entry;
                *entry = weight * math.exp(-exponent);
                [*entry, *entry * exponent]
            },
        )
    }

    /// Σ weight × ∂k/∂b × factor(a − b) along one coordinate, from the weighted values. Both a and b
    /// count in periods, so that no product underflows in extreme units.
    fn sum_of_slopes(
        &self,
        a: &[f64],
        b: &[f64],
        weighted: &[f64],
        factor: impl Fn(f64) -> f64 + Copy,
    ) -> f64 {
        let frequency = self.frequency();
        let sum = simd::run_with_math(
            #[inline(always)]
            |math| {
                sum_over_pairs(
                    a,
                    b,
                    weighted,
                    #[inline(always)]
                    |weighted, gap| {
                        weighted
                            * math.half_angle(gap * frequency).whole_sin()
                            * factor(gap * frequency)
                    },
                )
            },
        );
        sum * self.sharpness() * (TAU / 2.0)
    }
}

impl Kernel for Periodic {
    pairwise_from_tiles!();
    unit_diagonal!();
    hyperparameters!(length_scale, period);

    fn markov_form(&self) -> Option<MarkovForm> {
        let (length_scale, period) = (self.length_scale.value(), self.period.value());
        Some(MarkovForm::of(Primitive::Periodic { length_scale, period }))
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let [a, b] = [a, b].map(|points| phases(points, self.period.value()));
        self.fill_exponents((&a).into(), (&b).into(), tile);
        simd::update(
            tile,
            #[inline(always)]
            |exponent, math| math.exp(-exponent),
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let mut tile = vec![0.0; weights.len()];
        self.fill_exponents(a, b, &mut tile);
        let [total, total_times_exponent] = Self::weigh(&mut tile, weights);
        sums[0] += 2.0 * total_times_exponent;
        for k in 0..a.dimensions().min(b.dimensions()) {
            sums[1] += self.sum_of_slopes(a.coordinate(k), b.coordinate(k), &tile, |turns| turns);
        }
        total
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let mut tile = vec![0.0; weights.len()];
        self.fill_exponents(a, Points::single(query), &mut tile);
        Self::weigh(&mut tile, weights);
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum += self.sum_of_slopes(a.coordinate(k), &query[k..=k], &tile, |_| 1.0)
                * self.frequency();
        }
    }
}

/// Each coordinate less its whole periods.
///
/// The difference of points that are many cycles apart loses digits of their phases, and each pair
/// loses different ones. That would hide a kernel's low rank.
pub(super) fn phases(points: Points<'_>, period: f64) -> DMatrix<f64> {
    let values = Vec::from_iter((0..points.dimensions()).map(|k| points.coordinate(k))).concat();
    let mut phases = DMatrix::from_vec(points.len(), points.dimensions(), values);
    remove_whole_periods(phases.as_mut_slice(), period);
    phases
}

/// The same for plain numbers, in place.
pub fn remove_whole_periods(values: &mut [f64], period: f64) {
    let frequency = 1.0 / period;
    simd::update(
        values,
        #[inline(always)]
        |x, _| {
            // Fused even where that is slow, as only then is it exact.
            let phase = (x * frequency).round_ties_even().mul_add(-period, x);
            if phase.is_finite() { phase } else { x }
        },
    );
}
