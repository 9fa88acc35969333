//! A cycle whose shape changes slowly. For a gap d,
//!
//! ```text
//! k = variance · e^(−d/memory) Σₕ wₕ cos(2πhd/period),   wₕ ∝ h^(−smoothness),   Σₕ wₕ = 1.
//! ```
//!
//! It has few harmonics, so a filter needs few states for it however sharp the cycle is. The higher
//! harmonics are basis functions, which do not change.

use std::any::Any;
use std::array;
use std::f64::consts::TAU;

use super::markov::{MarkovForm, Part, Primitive};
use super::pairs::fill_along;
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Geometry, Hyperparameter, Kernel, Kind, Math, Points, Variance};
use crate::error::{Result, require, require_index};
use crate::numerics::simd;

/// As many as the months of a year have.
pub const MOST_HARMONICS: usize = 6;

#[derive(Debug, Clone)]
pub struct Season {
    pub column: usize,
    harmonics: usize,
    pub variance: Hyperparameter,
    pub memory: Hyperparameter,
    pub smoothness: Hyperparameter,
    pub period: Hyperparameter,
}

/// The share of the variance that each harmonic has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shares {
    /// They are 0 after the last harmonic.
    pub values: [f64; MOST_HARMONICS],
    /// ∂ ln value/∂ ln smoothness.
    pub slopes: [f64; MOST_HARMONICS],
}

/// The kernel at one gap, and its derivatives by ln smoothness and by the gap in turns.
struct Wave {
    value: f64,
    by_smoothness: f64,
    by_turns: f64,
}

#[derive(Clone, Copy)]
struct Shape {
    shares: Shares,
    variance: f64,
    frequency: f64,
    by_memory: f64,
}

impl Shape {
    #[inline(always)]
    fn at(self, gap: f64, math: Math) -> Wave {
        let angle = math.half_angle(gap * self.frequency);
        let (first_cos, first_sin) = (angle.whole_cos(), angle.whole_sin());
        let (mut cos, mut sin) = (first_cos, first_sin);
        let (mut value, mut by_smoothness, mut by_angle) = (0.0, 0.0, 0.0);
        for h in 0..MOST_HARMONICS {
            let share = self.shares.values[h];
            value += share * cos;
            by_smoothness += share * self.shares.slopes[h] * cos;
            by_angle -= share * (h + 1) as f64 * sin;
            (cos, sin) = (cos * first_cos - sin * first_sin, sin * first_cos + cos * first_sin);
        }
        let size = self.variance * math.exp(-gap.abs() * self.by_memory);
        Wave {
            value: size * value,
            by_smoothness: size * by_smoothness,
            by_turns: size * TAU * by_angle,
        }
    }
}

impl Season {
    /// Every hyperparameter is 1 until it is replaced.
    pub fn new(column: usize, harmonics: usize) -> Self {
        let along = Some(column);
        Self {
            column,
            harmonics,
            variance: Hyperparameter::new("variance", 1.0, Kind::Variance),
            memory: Hyperparameter::new("memory", 1.0, Kind::Length { column: along }),
            smoothness: Hyperparameter::new("smoothness", 1.0, Kind::Shape),
            period: Hyperparameter::new("period", 1.0, Kind::Period { column: along }),
        }
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let &[column, harmonics] = settings else { return None };
        Some(Self::new(column as usize, harmonics as usize))
    }

    pub fn of(kernel: &dyn Kernel) -> Option<&Self> {
        (kernel as &dyn Any).downcast_ref()
    }

    /// All that are part of this kernel.
    pub fn all_in(kernel: &dyn Kernel) -> Vec<&Self> {
        super::expression::postfix(kernel).into_iter().filter_map(Self::of).collect()
    }

    pub fn shares(&self) -> Shares {
        let exponents: [f64; MOST_HARMONICS] =
            array::from_fn(|h| -self.smoothness.value() * (h as f64).ln_1p());
        let sizes: [f64; MOST_HARMONICS] =
            array::from_fn(|h| if h < self.harmonics { exponents[h].exp() } else { 0.0 });
        let values = sizes.map(|size| size / sizes.iter().sum::<f64>());
        let centre = simd::dot(&values, &exponents);
        Shares { values, slopes: exponents.map(|exponent| exponent - centre) }
    }

    fn shape(&self) -> Shape {
        Shape {
            shares: self.shares(),
            variance: self.variance.value(),
            frequency: 1.0 / self.period.value(),
            by_memory: 1.0 / self.memory.value(),
        }
    }
}

impl Kernel for Season {
    pairwise_from_tiles!();
    hyperparameters!(variance, memory, smoothness, period);

    fn settings(&self) -> Vec<f64> {
        vec![self.column as f64, self.harmonics as f64]
    }

    fn validate(&self, columns: usize) -> Result<()> {
        require_index("column", self.column, columns)?;
        let is_valid = (1..=MOST_HARMONICS).contains(&self.harmonics);
        require(
            is_valid,
            "the number of a season's harmonics",
            self.harmonics as f64,
            "from 1 to 6",
        )
    }

    fn markov_form(&self) -> Option<MarkovForm> {
        let primitives = [
            Primitive::Constant { variance: self.variance.value() },
            Primitive::Matern { derivatives: 0, length_scale: self.memory.value() },
            Primitive::Harmonics {
                count: self.harmonics,
                shares: self.shares(),
                period: self.period.value(),
            },
        ];
        let part =
            |(first, primitive)| Part { primitive, first: Some(first), column: Some(self.column) };
        Some(MarkovForm { terms: vec![primitives.into_iter().enumerate().map(part).collect()] })
    }

    /// It comes with a trend or a smooth term along its column, which sets the distances.
    fn geometry(&self, typical: &[f64]) -> Geometry {
        Geometry::new(typical.len(), [])
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let shape = self.shape();
        fill_along(a, b, self.column, tile, |a, b| a - b);
        simd::update(
            tile,
            #[inline(always)]
            move |gap, math| shape.at(gap, math).value,
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let (shape, mut gaps) = (self.shape(), vec![0.0; weights.len()]);
        fill_along(a, b, self.column, &mut gaps, |a, b| a - b);
        let own = simd::update_and_sum(
            &mut gaps,
            weights,
            #[inline(always)]
            move |&mut gap, weight, math| {
                let Wave { value, by_smoothness, by_turns } = shape.at(gap, math);
                [
                    weight * value,
                    weight * value * gap.abs() * shape.by_memory,
                    weight * by_smoothness,
                    -weight * by_turns * (gap * shape.frequency),
                ]
            },
        );
        simd::add_scaled(sums, 1.0, &own);
        own[0]
    }

    fn has_uniform_diagonal(&self) -> bool {
        true
    }

    fn fill_diagonal(&self, _: Points<'_>, out: &mut [Variance]) {
        out.fill(Variance { signal: self.variance.value(), noise: 0.0 });
    }

    fn contract_diagonal(&self, _: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        sums[0] += self.variance.value() * super::operands::total(weights).signal;
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let shape = self.shape();
        for (time, weight) in a.coordinate(self.column).iter().zip(weights) {
            let gap = time - query[self.column];
            let Wave { value, by_turns, .. } = shape.at(gap, Math::default());
            let side = f64::from(gap > 0.0) - f64::from(gap < 0.0);
            sums[self.column] +=
                weight * (side * value * shape.by_memory - by_turns * shape.frequency);
        }
    }
}
