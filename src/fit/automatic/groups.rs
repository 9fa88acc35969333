//! Rows that come in tight groups, as repeated readings of one specimen do.
//!
//! A row that is left out is then predicted by its own group, which says nothing about new groups.
//! Groups may overlap in x, so they are found in x and y together. A row is either a near copy of
//! another, or a fresh draw from the model. Expectation maximisation finds the share of near copies,
//! and how near they are.

use std::f64::consts::TAU;

use nalgebra::DMatrix;

use super::context::FEWEST_ROWS;
use crate::data::{column, groups};
use crate::fit::choices::{Choices, KernelSource};
use crate::fit::residuals::Residual;
use crate::fit::time::Time;
use crate::numerics::simd;
use crate::numerics::statistics::{ROUNDING_ERROR, deviation, median_gap, spread_indices};
use crate::posterior::Posterior;

/// Linking the rows takes n² steps.
const MOST_ROWS: usize = 3000;
/// The rows whose density is fitted, and the steps of that fit.
const PROBES: usize = 100;
const STEPS: usize = 10;
/// A group's deviation along any column, over that of all the rows. The rows of one level have more.
const MOST_EXTENT: f64 = 0.15;
/// Errors whose sums by group vary this many times as much as independent ones are shared.
const LEAST_SHARING: f64 = 2.0;

pub struct Groups {
    /// The rows of each.
    pub members: Vec<Vec<usize>>,
    /// Of the rows of each in turn, as they are predicted without their group.
    pub residuals: Vec<Residual>,
    /// How many independent errors those are worth.
    pub count: f64,
}

impl Groups {
    /// `None` unless the trusted rows of a default fit are in groups that share most of their error.
    pub fn find(
        posterior: &Posterior,
        choices: &Choices,
        time: Option<&Time>,
        ignored: &[usize],
    ) -> Option<Self> {
        let data = posterior.data();
        // Evenly stepped rows are in no groups, however y clusters.
        let is_stepped = time.is_some_and(|time| time.may_be_series);
        let is_open = choices.source() == KernelSource::Library && choices.outputs.is_none();
        (is_open && data.len() <= MOST_ROWS && !is_stepped).then_some(())?;
        let rows = data.rows_except([&data.discounted_rows(), ignored].concat());
        let (x, labels) = (data.x.select_rows(&rows), &choices.categorical);
        let numbers = Vec::from_iter((0..x.ncols()).filter(|j| !labels.contains(j)));
        let mut values = x.select_columns(&numbers).insert_column(0, 0.0);
        values.set_column(0, &posterior.transformed_data().y.select_rows(&rows).column(0));
        let joint = JointRows::new(&values, x.select_columns(labels))?;
        let probes = Vec::from_iter(joint.probes().into_iter().map(|i| rows[i]));
        let mut members = joint.groups(&Residual::of_rows(posterior, &probes).ok()?)?;
        members.iter_mut().flatten().for_each(|i| *i = rows[*i]);
        let residuals = Residual::of_groups(posterior, &members).ok()?;
        let mut errors = residuals.iter().map(Residual::standardized);
        let squares: f64 = errors.clone().map(|error| error * error).sum();
        let of_groups =
            members.iter().map(|rows| errors.by_ref().take(rows.len()).sum::<f64>().powi(2));
        let sharing = of_groups.sum::<f64>() / squares;
        let count = (residuals.len() as f64 / sharing).max(members.len() as f64);
        (sharing > LEAST_SHARING).then_some(Self { members, residuals, count })
    }
}

/// Rows in x and y together.
struct JointRows {
    /// Of y and of each column of numbers that varies, over their deviations.
    values: DMatrix<f64>,
    /// Rows with different levels are never in one group.
    levels: DMatrix<f64>,
    unit_of_y: f64,
}

impl JointRows {
    /// `values` hold y and then the columns of numbers. `None` if y is constant.
    fn new(values: &DMatrix<f64>, levels: DMatrix<f64>) -> Option<Self> {
        let unit = |j: usize| Some(deviation(column(values, j))).filter(|it| it.is_normal());
        let unit_of_y = unit(0)?;
        let scaled = (0..values.ncols()).filter_map(|j| Some(values.column(j) / unit(j)?));
        Some(Self { values: DMatrix::from_columns(&Vec::from_iter(scaled)), levels, unit_of_y })
    }

    /// The rows whose leave-one-out residuals [`groups`](Self::groups) needs.
    fn probes(&self) -> Vec<usize> {
        spread_indices(self.values.nrows(), PROBES)
    }

    /// The rows of each group. `None` if they are not in groups.
    fn groups(&self, residuals: &[Residual]) -> Option<Vec<Vec<usize>>> {
        let found = self.linked(&self.bandwidths(residuals)?);
        let extent = |j: usize| {
            let squares = |rows: &Vec<usize>| {
                rows.len() as f64 * self.values.column(j).select_rows(rows).variance()
            };
            (found.iter().map(squares).sum::<f64>() / self.values.nrows() as f64).sqrt()
        };
        let extents = Vec::from_iter((1..self.values.ncols()).map(extent));
        // Replicates at exactly one x have no offset apart from the function's value there.
        let are_apart = extents.iter().any(|it| *it > ROUNDING_ERROR);
        let are_tight = extents.iter().all(|it| *it < MOST_EXTENT);
        (are_apart && are_tight && (FEWEST_ROWS..=self.values.nrows() / 2).contains(&found.len()))
            .then_some(found)
    }

    /// The squared distance of every row from this one, in units of these widths.
    fn squares(&self, row: usize, widths: &[f64]) -> Vec<f64> {
        let mut squares = vec![0.0; self.values.nrows()];
        for (j, scale) in widths.iter().map(|it| it.recip()).enumerate() {
            let values = column(&self.values, j);
            (squares.iter_mut().zip(values))
                .for_each(|(sum, it)| *sum += ((it - values[row]) * scale).powi(2));
        }
        for levels in (0..self.levels.ncols()).map(|j| column(&self.levels, j)) {
            let others = squares.iter_mut().zip(levels).filter(|(_, it)| **it != levels[row]);
            others.for_each(|(square, _)| *square = f64::INFINITY);
        }
        squares[row] = f64::INFINITY;
        squares
    }

    /// What each other row adds to a kernel density estimate at this one, without the normaliser.
    fn weights(&self, row: usize, widths: &[f64]) -> Vec<f64> {
        let mut weights = self.squares(row, widths);
        simd::update(
            &mut weights,
            #[inline(always)]
            |square, math| if square < 1e3 { math.exp(-0.5 * square) } else { 0.0 },
        );
        weights
    }

    /// How far a near copy lies from its original along each column. `None` unless most rows are such copies.
    fn bandwidths(&self, residuals: &[Residual]) -> Option<Vec<f64>> {
        let ((rows, columns), probes) = (self.values.shape(), self.probes());
        // Rounding must not pass for nearness.
        let gap = |j| median_gap(column(&self.values, j)).unwrap_or(1.0) / TAU.sqrt();
        let least = Vec::from_iter((0..columns).map(gap));
        // A fresh row has a smooth density in x, by Scott's rule, and the model's density in y.
        let scott = (rows as f64).powf(-1.0 / (columns + 3) as f64);
        let mut wide = Vec::from_iter(least.iter().map(|least| least.max(scott)));
        let mut widths = Vec::from_iter(least.iter().map(|least| least.max(MOST_EXTENT)));
        let log_volume = |widths: &[f64]| widths.iter().map(|it| it.ln()).sum::<f64>();
        wide[0] = f64::INFINITY;
        let of_fresh = Vec::from_iter(probes.iter().zip(residuals).map(|(&row, residual)| {
            let of_x = self.weights(row, &wide).iter().sum::<f64>().ln() - log_volume(&wide[1..]);
            let deviation = residual.total_variance().sqrt() / self.unit_of_y;
            of_x - deviation.ln() - 0.5 * residual.standardized().powi(2)
        }));
        let mut share = 0.0;
        for _ in 0..STEPS {
            let (mut copies, mut squares) = (0.0, vec![0.0; columns]);
            for (&row, of_fresh) in probes.iter().zip(&of_fresh) {
                let weights = self.weights(row, &widths);
                let total: f64 = weights.iter().sum();
                if total == 0.0 {
                    continue;
                }
                let log_odds = total.ln() - log_volume(&widths) - of_fresh;
                let probability = 1.0 / (1.0 + (-log_odds).exp());
                copies += probability;
                for (j, square) in squares.iter_mut().enumerate() {
                    let values = column(&self.values, j);
                    let own =
                        weights.iter().zip(values).map(|(w, it)| w * (it - values[row]).powi(2));
                    *square += probability / total * own.sum::<f64>();
                }
            }
            share = copies / probes.len() as f64;
            widths = Vec::from_iter(
                squares.iter().zip(&least).map(|(it, least)| least.max((it / copies).sqrt())),
            );
            (share > 0.0 && widths[1..].iter().any(|it| *it < 2.0 * MOST_EXTENT)).then_some(())?;
        }
        (share > 0.5).then_some(widths)
    }

    /// The sets of rows that chains of near copies join.
    fn linked(&self, widths: &[f64]) -> Vec<Vec<usize>> {
        // About the 99th percentile of χ².
        let reach = 2.0 * widths.len() as f64 + 5.0;
        let mut labels = vec![None; self.values.nrows()];
        for first in 0..labels.len() {
            let mut open = Vec::from_iter(labels[first].is_none().then_some(first));
            labels[first].get_or_insert(first as f64);
            while let Some(row) = open.pop() {
                for (other, square) in self.squares(row, widths).into_iter().enumerate() {
                    if square < reach && labels[other].is_none() {
                        labels[other] = Some(first as f64);
                        open.push(other);
                    }
                }
            }
        }
        groups(&Vec::from_iter(labels.into_iter().flatten()))
    }
}
