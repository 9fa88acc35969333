//! Added rows that were each discounted, but that agree with each other on a new level.

use nalgebra::DMatrix;

use super::conditioned::Posterior;
use super::problem::Problem;
use crate::data::{Cause, column};
use crate::kernel::{BasisFunctions, Group, Shift, Sum, fixed};
use crate::model::Model;
use crate::numerics::statistics::{distinct_in_order, mean};

/// Accidents are independent, so this many in a row seldom agree.
const FEWEST_ROWS: usize = 3;

/// Consecutive rows, and how far they lie from what was predicted for them.
pub struct NewLevel {
    rows: Vec<usize>,
    height: f64,
}

impl Posterior {
    /// The last such run that reaches the rows from `first_new` on.
    pub fn new_level(&self, first_new: usize) -> Option<NewLevel> {
        let (data, range) = (self.data(), self.model.observation.trusted_range.as_ref()?);
        let error = |row: usize| {
            let discount = data.discount(row).filter(|it| it.cause != Cause::Code)?;
            Some(self.model.transform().forward(data.y[row]) - discount.value)
        };
        let agree = |&a: &usize, &b: &usize| {
            error(a).zip(error(b)).is_some_and(|(a, b)| (a - b).abs() <= range.end - range.start)
        };
        let recent = Vec::from_iter(first_new.saturating_sub(FEWEST_ROWS - 1)..data.len());
        // One value that repeats is a code or a point mass.
        let is_level = |rows: &&[usize]| {
            distinct_in_order(data.y.select_rows(*rows).as_slice()).len() >= FEWEST_ROWS
        };
        let rows = recent.chunk_by(agree).rfind(is_level)?.to_vec();
        Some(NewLevel {
            height: mean(&Vec::from_iter(rows.iter().filter_map(|&row| error(row)))),
            rows,
        })
    }

    /// The model that trusts values of that level.
    pub fn model_with_range(&self, NewLevel { rows, .. }: &NewLevel) -> Model {
        let mut model = self.model.clone();
        let z = self.data().y.select_rows(rows).map(|y| model.transform().forward(y));
        if let Some(range) = &mut model.observation.trusted_range {
            *range = range.start.min(z.min())..range.end.max(z.max());
        }
        model
    }

    /// The same with a shift, if along some column all the earlier rows come before the level's.
    pub fn model_with_shift(&self, level: &NewLevel) -> Model {
        let (mut model, x) = (self.model_with_range(level), &*self.data().x);
        let labels = model.label_columns(x.ncols());
        let mut numbers = (0..x.ncols()).filter(|j| !labels.contains(j));
        if let Some(shift) = numbers.find_map(|j| shift_along(x, j, level.rows[0])) {
            let term = Group::new(BasisFunctions::shift(shift), fixed(level.height.powi(2)));
            model.kernel = Sum::new([model.kernel, term.into()]).into();
        }
        model
    }

    /// The posterior under one of those models, in which the level's rows count.
    pub fn trusting(&self, level: &NewLevel, model: Model) -> Option<Self> {
        let mut data = self.data().clone();
        level.rows.iter().for_each(|&row| data.discounts[row] = None);
        let problem = Problem::new(data, &model, self.backend.limit).ok()?;
        self.refactorized(model, problem).ok()
    }
}

fn shift_along(x: &DMatrix<f64>, j: usize, first: usize) -> Option<Shift> {
    let (earlier, later) = column(x, j).split_at(first);
    let before = earlier.iter().copied().reduce(f64::max)?;
    let after = later.iter().copied().reduce(f64::min)?;
    (before < after).then_some(Shift { column: j, before, after })
}
