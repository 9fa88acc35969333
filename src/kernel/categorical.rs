//! The kernel for a column whose numbers are labels.

use super::pairs::fill_along;
use super::shorthand::{pairwise_from_tiles, unit_diagonal};
use super::{Dimension, Geometry, Hyperparameter, Kernel, Kind, Points, Variance};
use crate::data::require_finite;
use crate::error::{Result, require_index};

/// The coordinates of each level, where levels have positions.
pub(crate) const AXES: usize = 2;

/// k = 1 where the two points have the same number in one column, and exp(−1/ℓ²) where they differ.
///
/// Each distinct number is a level, and their order and size mean nothing. Multiply a kernel of the
/// other columns by it: a long length scale ℓ then says that the levels behave alike.
///
/// [`with_levels`](Self::with_levels) lets some levels be more alike than others.
///
/// ```
/// use gaussian_process::kernel::{Categorical, Constant, Kernel, Matern, White};
///
/// // Column 0 is a dose, and column 1 the number of a drug.
/// let signal = Constant::new(1.0) * Matern::new(2.5, 1.0).on_columns(&[0]) * Categorical::new(1);
/// assert_eq!(signal.value(&[0.0, 1.0], &[0.0, 2.0]), signal.value(&[0.0, 1.0], &[0.0, 70.0]));
/// let kernel = signal + White::new(0.1);
/// ```
#[derive(Debug, Clone)]
pub struct Categorical {
    column: usize,
    length_scale: Hyperparameter,
    levels: Vec<f64>,
    /// The exponentials of each level's coordinates, so that the coordinates are entries of θ.
    positions: Vec<Hyperparameter>,
}

impl Categorical {
    /// The kernel on this column, counted from 0, with a length scale of 2 to start from.
    #[must_use]
    pub fn new(column: usize) -> Self {
        Self { column, length_scale: 2.0.into(), levels: Vec::new(), positions: Vec::new() }
            .with_length_scale(2.0)
    }

    /// Replaces the length scale.
    #[must_use]
    pub fn with_length_scale(self, length_scale: impl Into<Hyperparameter>) -> Self {
        Self { length_scale: length_scale.into().length_of_labels(self.column), ..self }
    }

    /// Gives each of these levels a position in a plane, which a fit adjusts. Their correlation is
    /// multiplied by exp(−distance²/2). Any other level behaves like one of them, picked at random.
    #[must_use]
    pub fn with_levels(self, levels: &[f64]) -> Self {
        // They start on a small circle, as levels at one point would have no reason to part.
        let angle = |level: usize| std::f64::consts::TAU * level as f64 / levels.len() as f64;
        let positions =
            (0..levels.len()).flat_map(|level| [angle(level).cos(), angle(level).sin()]);
        self.with_positions(levels, positions.map(|coordinate| 0.2 * coordinate))
    }

    pub(crate) fn with_positions(
        self,
        levels: &[f64],
        coordinates: impl Iterator<Item = f64>,
    ) -> Self {
        let position = |(i, coordinate): (usize, f64)| {
            Hyperparameter::new(format!("position[{i}]"), coordinate.exp(), Kind::Coordinate)
                .with_bounds(1e-3, 1e3)
                .with_prior(super::Prior::log_normal(1.0, 1.0))
        };
        Self {
            levels: levels.to_vec(),
            positions: coordinates.enumerate().map(position).collect(),
            ..self
        }
    }

    pub(crate) fn column(&self) -> usize {
        self.column
    }

    /// Those that have positions.
    pub(crate) fn levels(&self) -> &[f64] {
        &self.levels
    }

    fn coordinates(&self) -> Vec<[f64; AXES]> {
        self.positions
            .as_chunks::<AXES>()
            .0
            .iter()
            .map(|it| it.each_ref().map(|p| p.value().ln()))
            .collect()
    }

    /// Each label's slot among the levels. Any other label gets the slot after them.
    fn slots(&self, labels: &[f64]) -> Vec<usize> {
        let slot = |label| self.levels.iter().position(|level| level == label);
        labels.iter().map(|label| slot(label).unwrap_or(self.levels.len())).collect()
    }

    /// The listed levels that a slot averages over: itself, or all of them for an unlisted label.
    fn levels_of_slot(&self, slot: usize) -> std::ops::Range<usize> {
        if slot < self.levels.len() { slot..slot + 1 } else { 0..self.levels.len() }
    }

    /// The correlation of different labels, between one slot and each of the slots.
    fn correlations(&self, coordinates: &[[f64; AXES]], slot: usize) -> Vec<f64> {
        let (shared, count) = ((-label_exponent(&self.length_scale)).exp(), self.levels.len());
        let mut row = vec![0.0; count];
        for own in self.levels_of_slot(slot) {
            let share = shared / self.levels_of_slot(slot).len() as f64;
            row.iter_mut()
                .zip(coordinates)
                .for_each(|(sum, other)| *sum += share * closeness(&coordinates[own], other));
        }
        row.push(row.iter().sum::<f64>() / count as f64);
        row
    }
}

/// Minus the logarithm of the correlation of different labels.
pub(super) fn label_exponent(length_scale: &Hyperparameter) -> f64 {
    length_scale.value().powi(-2).min(1e300)
}

fn closeness(a: &[f64; AXES], b: &[f64; AXES]) -> f64 {
    (-0.5 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp()
}

impl Kernel for Categorical {
    pairwise_from_tiles!();
    unit_diagonal!();

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        [&self.length_scale].into_iter().chain(&self.positions).collect()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        [&mut self.length_scale].into_iter().chain(&mut self.positions).collect()
    }

    fn settings(&self) -> Vec<f64> {
        [&[self.column as f64], &self.levels[..]].concat()
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        let labels = (self.column, Dimension::levels(self.length_scale.value()));
        // Levels with positions are not all equally far apart.
        Geometry { is_irregular: !self.levels.is_empty(), ..Geometry::new(typical.len(), [labels]) }
    }

    fn validate(&self, columns: usize) -> Result<()> {
        require_finite("the levels of Categorical", 1, &self.levels)?;
        require_index("column", self.column, columns)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        if self.levels.is_empty() {
            let shared = (-label_exponent(&self.length_scale)).exp();
            return fill_along(
                a,
                b,
                self.column,
                tile,
                move |a, b| if a == b { 1.0 } else { shared },
            );
        }
        tile.fill(f64::NAN);
        let ([a, b], coordinates) =
            ([a, b].map(|points| points.coordinate_or_empty(self.column)), self.coordinates());
        let (slots, mut rows) = (self.slots(a), vec![None; self.levels.len() + 1]);
        for ((entries, label), slot) in tile.chunks_mut(a.len().max(1)).zip(b).zip(self.slots(b)) {
            let row: &Vec<f64> =
                rows[slot].get_or_insert_with(|| self.correlations(&coordinates, slot));
            for ((entry, other), &slot) in entries.iter_mut().zip(a).zip(&slots) {
                *entry = if other == label { 1.0 } else { row[slot] };
            }
        }
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let ([a, b], coordinates) =
            ([a, b].map(|points| points.coordinate_or_empty(self.column)), self.coordinates());
        let shared = (-label_exponent(&self.length_scale)).exp();
        if self.levels.is_empty() {
            // Sums down the rows have no chain of additions, so they vectorise.
            let (mut equal, mut different) = (vec![0.0; a.len()], vec![0.0; a.len()]);
            for (weights, label) in weights.chunks(a.len().max(1)).zip(b) {
                for (((weight, other), equal), different) in
                    weights.iter().zip(a).zip(&mut equal).zip(&mut different)
                {
                    let of_equal = if other == label { *weight } else { 0.0 };
                    (*equal, *different) = (*equal + of_equal, *different + (weight - of_equal));
                }
            }
            let of_different = shared * different.iter().sum::<f64>();
            sums[0] += 2.0 * label_exponent(&self.length_scale) * of_different;
            return equal.iter().sum::<f64>() + of_different;
        }
        let (slots, count) = (self.slots(a), self.levels.len());
        // Pairs of the same two slots have the same value, so their weights are added up first.
        let (mut of_equal, mut by_slot) = (0.0, vec![Vec::new(); count + 1]);
        for ((weights, label), slot) in weights.chunks(a.len().max(1)).zip(b).zip(self.slots(b)) {
            by_slot[slot].resize(count + 1, 0.0);
            for ((weight, other), &other_slot) in weights.iter().zip(a).zip(&slots) {
                *if other == label { &mut of_equal } else { &mut by_slot[slot][other_slot] } +=
                    weight;
            }
        }
        let mut of_different = 0.0;
        for (slot, weights) in by_slot.iter().enumerate().filter(|(_, weights)| !weights.is_empty())
        {
            for (own, other) in
                self.levels_of_slot(slot).flat_map(|own| (0..count).map(move |other| (own, other)))
            {
                let weight = (weights[other] + weights[count] / count as f64)
                    / self.levels_of_slot(slot).len() as f64;
                let term = weight * shared * closeness(&coordinates[own], &coordinates[other]);
                of_different += term;
                for axis in 0..AXES {
                    let slope = term * (coordinates[other][axis] - coordinates[own][axis]);
                    sums[1 + AXES * own + axis] += slope;
                    sums[1 + AXES * other + axis] -= slope;
                }
            }
        }
        sums[0] += 2.0 * label_exponent(&self.length_scale) * of_different;
        of_equal + of_different
    }

    fn contract_query(&self, _: Points<'_>, _: &[f64], _: &[f64], _: &mut [f64]) {}
}
