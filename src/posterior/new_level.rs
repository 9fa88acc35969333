//! Added rows that were each discounted, but that agree with each other on a new level.

use nalgebra::DMatrix;

use super::conditioned::Posterior;
use super::problem::Problem;
use crate::data::{Cause, Dataset, column, groups};
use crate::kernel::{BasisFunctions, Group, Label, Shift, Sum, Trend, expression, fixed};
use crate::model::Model;
use crate::numerics::statistics::{distinct_in_order, mean};

/// Accidents are independent, so this many in a row seldom agree.
const FEWEST_ROWS: usize = 3;
/// Each makes the model slower. Further ones in a single update wait for the next fit.
const MOST_LEVELS: usize = 32;

/// Consecutive rows of one series, and how far they lie from what was predicted for them.
pub struct NewLevel {
    rows: Vec<usize>,
    height: f64,
    /// That of their series, if there are several.
    label: Option<Label>,
}

impl Posterior {
    /// The columns that tell the series of the model apart, if it has several.
    pub fn series_columns(&self) -> Vec<usize> {
        let kernel = &*self.model.kernel;
        // Beside a trend, other labels change within one series, as a holiday's does.
        let mut terms = expression::terms(kernel);
        terms.retain(|&term| Trend::is_in(term) || !Trend::is_in(kernel));
        let labels = |term| expression::label_columns(term, self.data().x.ncols());
        self.model
            .mean
            .output_column()
            .into_iter()
            .chain(terms.into_iter().flat_map(labels))
            .collect()
    }

    /// The runs that reach the rows from `first_new` on.
    pub fn new_levels(&self, first_new: usize) -> Vec<NewLevel> {
        let (data, model) = (self.data(), &self.model);
        let has_accidents = (first_new..data.len()).any(|row| data.discount(row).is_some());
        let Some(range) = model.observation.trusted_range.as_ref().filter(|_| has_accidents) else {
            return Vec::new();
        };
        let error =
            |row: usize| Some(model.transform().forward(data.y[row]) - data.discount(row)?.value);
        let agree = |&a: &usize, &b: &usize| {
            error(a).zip(error(b)).is_some_and(|(a, b)| (a - b).abs() <= range.end - range.start)
        };
        // One value that repeats is a code or a point mass.
        let is_level = |rows: &&[usize]| {
            rows[rows.len() - 1] >= first_new
                && distinct_in_order(data.y.select_rows(*rows).as_slice()).len() >= FEWEST_ROWS
        };
        let of_series = self.series_columns().first().copied();
        let series = match of_series {
            Some(j) => groups(column(&data.x, j)),
            None => vec![Vec::from_iter(0..data.len())],
        };
        let mut levels = Vec::new();
        for mut rows in series {
            rows.retain(|&row| data.discount(row).is_none_or(|it| it.cause != Cause::Code));
            let earlier = rows.partition_point(|&row| row < first_new);
            let runs = rows[earlier.saturating_sub(FEWEST_ROWS - 1)..].chunk_by(agree);
            levels.extend(runs.filter(is_level).map(|rows| NewLevel {
                rows: rows.to_vec(),
                height: mean(&Vec::from_iter(rows.iter().filter_map(|&row| error(row)))),
                label: of_series.map(|j| Label { column: j, value: data.x[(rows[0], j)] }),
            }));
        }
        levels.truncate(MOST_LEVELS);
        levels
    }

    /// The posterior under a model that has these levels, in which their rows count.
    pub fn trusting(&self, levels: &[NewLevel], model: Model) -> Option<Self> {
        let mut data = self.data().clone();
        levels.iter().flat_map(|it| &it.rows).for_each(|&row| data.discounts[row] = None);
        let problem = Problem::new(data, &model, self.backend.limit).ok()?;
        self.refactorized(model, problem).ok()
    }
}

impl NewLevel {
    /// Makes the model trust further values of this level.
    pub fn widen_range(&self, model: &mut Model, data: &Dataset) {
        let z = data.y.select_rows(&self.rows).map(|y| model.transform().forward(y));
        if let Some(range) = &mut model.observation.trusted_range {
            *range = range.start.min(z.min())..range.end.max(z.max());
        }
    }

    /// Gives the model a shift, if along some column all the earlier rows come before this level's.
    pub fn add_shift(&self, model: &mut Model, x: &DMatrix<f64>) {
        let labels = model.label_columns(x.ncols());
        let mut numbers = (0..x.ncols()).filter(|j| !labels.contains(j));
        if let Some(shift) = numbers.find_map(|j| self.shift_along(x, j)) {
            let term = Group::new(BasisFunctions::shift(shift), fixed(self.height.powi(2)));
            let mut terms = expression::terms(&*model.kernel);
            // It is part of the trend, which is the first term.
            terms.insert(1, &term);
            model.kernel = Sum::new(terms).into();
        }
    }

    fn shift_along(&self, x: &DMatrix<f64>, j: usize) -> Option<Shift> {
        let is_own = |&row: &usize| self.label.is_none_or(|it| x[(row, it.column)] == it.value);
        let before = (0..self.rows[0]).filter(is_own).map(|row| x[(row, j)]).reduce(f64::max)?;
        let after = self.rows.iter().map(|&row| x[(row, j)]).reduce(f64::min)?;
        (before < after).then_some(Shift { column: j, before, after, label: self.label })
    }
}
