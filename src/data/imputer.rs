//! What a row's other cells say about its missing ones.
//!
//! Numbers are standardised, and levels become columns of 0 or 1. These features z get a normal
//! distribution with precision P, by expectation–maximisation (Dempster, Laird and Rubin 1977). The
//! features m of a row then differ from what the others predict by P_mm⁻¹(Pz)_m. A plausible value is the
//! prediction plus that error in a row with a similar prediction, so it need not be normal.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::arrays::{column, point};
use super::dataset::groups;
use crate::numerics::statistics::{deviation, mean, spread_indices, spread_subset};

/// More rows would hardly change a regression among the columns.
const MOST_ROWS: usize = 2000;
const ROUNDS: usize = 8;
/// The commonest levels of a column that serve as features.
const MOST_LEVELS: usize = 8;
/// Many columns of labels share this many, as the work grows with the cube of the features.
const MOST_LEVELS_IN_ALL: usize = 1000;
/// Their mean is then off by an eighth of their spread, which adds under 1% to the error.
const MOST_DONORS: usize = 64;
/// Predictions that differ by this many deviations differ by rounding alone.
const TIE: f64 = 1e-9;

#[derive(Debug, Clone)]
pub struct Imputer {
    features: Vec<Feature>,
    precision: DMatrix<f64>,
    /// A sample of the rows, with NaN at their gaps.
    donors: DMatrix<f64>,
    /// Their z, with the gaps filled, and their Pz. Each has a column for each donor.
    scores: DMatrix<f64>,
    weighted: DMatrix<f64>,
}

#[derive(Debug, Clone)]
struct Feature {
    column: usize,
    /// If it is 1 at this level and otherwise 0.
    level: Option<f64>,
    centre: f64,
    scale: f64,
    range: Range<f64>,
}

/// What the known features of a row say about the others.
struct Conditional {
    /// The unknown features.
    unknown: Vec<usize>,
    mean: DVector<f64>,
    covariance: DMatrix<f64>,
}

impl Feature {
    fn new(column: usize, level: Option<f64>, known: &[f64]) -> Self {
        let values = Vec::from_iter(known.iter().map(|&cell| Self::value(level, cell)));
        let (centre, spread) = (mean(&values), deviation(&values));
        let [least, greatest] =
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(centre, pick));
        let scale = if spread.is_normal() { spread } else { 1.0 };
        Self { column, level, centre, scale, range: least..greatest }
    }

    fn value(level: Option<f64>, cell: f64) -> f64 {
        level.map_or(cell, |level| f64::from(cell == level))
    }

    /// It is 0 at a gap. A cell beyond the known ones counts as the nearest, as a line may not hold there.
    fn score(&self, cell: f64) -> f64 {
        let value = Self::value(self.level, cell);
        if cell.is_nan() { 0.0 } else { (self.within_range(value) - self.centre) / self.scale }
    }

    fn number(&self, score: f64) -> f64 {
        self.within_range(self.centre + self.scale * score)
    }

    fn within_range(&self, value: f64) -> f64 {
        value.max(self.range.start).min(self.range.end)
    }
}

/// Of a positive definite matrix. Where values overflow, the features are taken to be unrelated.
fn inverse(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let size = matrix.nrows();
    matrix.cholesky().map_or_else(|| DMatrix::identity(size, size), |factor| factor.inverse())
}

impl Imputer {
    /// For rows like these, which have NaN at their gaps, and labels in some columns.
    pub fn new(cells: &DMatrix<f64>, labels: &[usize]) -> Self {
        let most_levels = (MOST_LEVELS_IN_ALL / labels.len().max(1)).clamp(1, MOST_LEVELS);
        let mut features = Vec::new();
        for j in 0..cells.ncols() {
            let known = Vec::from_iter(column(cells, j).iter().copied().filter(|it| !it.is_nan()));
            if labels.contains(&j) {
                let mut levels = groups(&known);
                levels.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
                let levels = levels.iter().take(most_levels);
                features.extend(levels.map(|rows| Feature::new(j, Some(known[rows[0]]), &known)));
            } else {
                features.push(Feature::new(j, None, &known));
            }
        }
        let donors = cells.select_rows(&spread_indices(cells.nrows(), MOST_ROWS));
        let (size, count) = (features.len(), donors.nrows());
        let identity = DMatrix::identity(size, size);
        let (precision, scores) = (identity.clone(), DMatrix::zeros(size, count));
        let mut imputer = Self { features, precision, donors, weighted: scores.clone(), scores };
        for _ in 0..ROUNDS {
            // The ridge is worth a row for each feature, so that few rows show no false relations.
            let mut squares = &identity * size as f64;
            for row in 0..count {
                let cells = point(&imputer.donors, row);
                let mut scores = imputer.scores_of(&cells);
                let Conditional { unknown, mean, covariance } = imputer.conditional(&cells);
                for (a, &i) in unknown.iter().enumerate() {
                    scores[i] = mean[a];
                    (0..unknown.len()).for_each(|b| squares[(i, unknown[b])] += covariance[(a, b)]);
                }
                imputer.scores.set_column(row, &scores);
            }
            squares += &imputer.scores * imputer.scores.transpose();
            imputer.precision = inverse(squares / count as f64);
        }
        imputer.weighted = &imputer.precision * &imputer.scores;
        imputer
    }

    fn scores_of(&self, cells: &[f64]) -> DVector<f64> {
        DVector::from_vec(self.features.iter().map(|it| it.score(cells[it.column])).collect())
    }

    fn conditional(&self, cells: &[f64]) -> Conditional {
        let is_unknown = |&i: &usize| cells[self.features[i].column].is_nan();
        let unknown = Vec::from_iter((0..self.features.len()).filter(is_unknown));
        let rows = self.precision.select_rows(&unknown);
        let covariance = inverse(rows.select_columns(&unknown));
        Conditional { mean: -(&covariance * (rows * self.scores_of(cells))), unknown, covariance }
    }

    /// These rows with the expected numbers and the commonest labels in their gaps.
    pub fn filled(&self, cells: &DMatrix<f64>) -> DMatrix<f64> {
        let mut x = cells.map(|cell| if cell.is_nan() { 0.0 } else { cell });
        for row in 0..x.nrows() {
            let Conditional { unknown, mean, .. } = self.conditional(&point(cells, row));
            for (&i, &score) in unknown.iter().zip(&mean).rev() {
                let feature = &self.features[i];
                x[(row, feature.column)] = feature.level.unwrap_or_else(|| feature.number(score));
            }
        }
        x
    }

    /// Copies of a `filled` row with plausible values in these columns, which are gaps of `cells`.
    pub fn draws(&self, cells: &[f64], filled: &[f64], columns: &[usize]) -> Vec<Vec<f64>> {
        let Conditional { unknown, mean, covariance } = self.conditional(cells);
        let (count, weighted) = (self.donors.nrows(), self.weighted.select_rows(&unknown));
        let errors = covariance * &weighted;
        let predictions = self.scores.select_rows(&unknown) - &errors;
        let distance = |row: usize| predictions.column(row).metric_distance(&mean);
        let lacks = |row: usize| columns.iter().any(|&j| self.donors[(row, j)].is_nan());
        let mut nearest = Vec::from_iter((0..count).map(|row| (distance(row), row)));
        if !(0..count).all(lacks) {
            nearest.retain(|&(_, row)| !lacks(row));
        }
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let draw = |row: usize| {
            // A donor took part in the regression, which shrank its error by its leverage.
            let of_known = self.scores.column(row).dot(&self.weighted.column(row))
                - errors.column(row).dot(&weighted.column(row));
            let (leverage, mut point) = (of_known / count as f64, filled.to_vec());
            for (a, &i) in unknown.iter().enumerate() {
                let feature @ &Feature { column: j, level, .. } = &self.features[i];
                let value = match level {
                    Some(_) => self.donors[(row, j)],
                    None => feature.number(mean[a] + errors[(a, row)] / (1.0 - leverage)),
                };
                if columns.contains(&j) && !value.is_nan() {
                    point[j] = value;
                }
            }
            point
        };
        // Donors that tie are taken from all over the table.
        let reach = nearest[MOST_DONORS.min(nearest.len()) - 1].0 + TIE;
        let mut rows = Vec::from_iter(
            nearest.iter().take_while(|it| it.0.total_cmp(&reach).is_le()).map(|it| it.1),
        );
        rows.sort_unstable();
        spread_subset(&rows, MOST_DONORS).into_iter().map(draw).collect()
    }
}
