//! The line through the inputs along which a model is shown.

use std::ops::RangeInclusive;

use nalgebra::DMatrix;
use plotters::style::{Color, RGBColor};

use super::axis::{Scale, Span};
use super::cannot_draw;
use super::figure::{Axis, INK, Mark, ORANGE, Point, Shape};
use super::positions::Positions;
use super::svg::require_drawable;
use crate::data::{AsRows, Dataset, column, matrix, point, with_columns};
use crate::error::{require_index, require_size};
use crate::kernel::{Label, time_column};
use crate::numerics::statistics::{distinct_in_order, mean, spread_indices};
use crate::text::Number;
use crate::{GaussianProcessRegressor, Result};

/// More dots would hide the curves, and only make the file larger.
const MOST_DOTS: usize = 1000;

/// A query beyond the data takes a pass over every row. From this many rows on, that is slow.
const MANY_ROWS: usize = 100_000;

/// Between points that are this well correlated, a straight line is as good as the curve.
const SMOOTH_CORRELATION: f64 = 0.995;

/// A model along one column of its inputs, with the other columns held.
///
/// A plain `&GaussianProcessRegressor` stands for its default slice: the first target along the
/// column of time or else the first, over the range of the data, with the other columns at their means. A column
/// of labels is held at its value in the last row.
///
/// ```
/// use gaussian_process::GaussianProcessRegressor;
/// use gaussian_process::plot::{self, Slice};
///
/// let x = [[1.0, 10.0], [2.0, 30.0], [3.0, 20.0], [4.0, 50.0]];
/// let gp = GaussianProcessRegressor::fit(&x, &[1.1, 2.3, 2.9, 4.2])?;
/// let svg = plot::fit(Slice::of(&gp).column(1).range(0.0..=80.0).through(&[2.5, 0.0]))?;
/// assert!(svg.as_str().starts_with("<svg"));
/// # Ok::<(), gaussian_process::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Slice<'a> {
    pub(super) gp: &'a GaussianProcessRegressor,
    pub(super) target: usize,
    pub(super) column: usize,
    range: Option<RangeInclusive<f64>>,
    pub(super) through: Option<Vec<f64>>,
    pub(super) held_out: Option<Result<Dataset>>,
}

/// Evenly spaced queries along a slice, or one for each level.
pub(super) struct Grid {
    /// The column that varies.
    pub along: Positions,
    pub queries: DMatrix<f64>,
}

impl<'a> From<&'a GaussianProcessRegressor> for Slice<'a> {
    fn from(gp: &'a GaussianProcessRegressor) -> Self {
        Self::of(gp)
    }
}

impl<'a> Slice<'a> {
    /// The default slice of a model.
    pub fn of(gp: &'a GaussianProcessRegressor) -> Self {
        let column = gp.choices.time.or(time_column(gp.kernel())).unwrap_or(0);
        Self { gp, target: 0, column, range: None, through: None, held_out: None }
    }

    /// The column of x that varies. A column of labels is shown level by level.
    pub fn column(self, column: usize) -> Self {
        Self { column, ..self }
    }

    /// The values that it takes. For a forecast, go beyond the data.
    pub fn range(self, range: RangeInclusive<f64>) -> Self {
        Self { range: Some(range), ..self }
    }

    /// Holds the other columns at those of this whole row. Its entry for the varying column is unused.
    pub fn through(self, point: &[f64]) -> Self {
        Self { through: Some(point.to_vec()), ..self }
    }

    /// Also shows these rows, which the model has not seen, in another colour. `y` has the same
    /// columns as the model's. Unless you choose a range, it grows to hold them.
    pub fn held_out(self, x: &(impl AsRows + ?Sized), y: &(impl AsRows + ?Sized)) -> Self {
        let rows = || {
            let (gp, columns) = (self.gp, "columns of the held-out x");
            let x = gp.encoded(gp.cells(&gp.encoding, "the held-out x", columns, x)?);
            let y = matrix("the held-out y", y)?;
            let y = with_columns("columns of the held-out y", gp.y().ncols(), y)?;
            Dataset::new(x, y, None)
        };
        Self { held_out: Some(rows()), ..self }
    }

    /// The target to show, of a model with several.
    pub fn target(self, target: usize) -> Self {
        Self { target, ..self }
    }

    /// `count` queries, or as few as an eighth of them where they are slow and the kernel is smooth.
    pub(super) fn grid(&self, count: usize) -> Result<Grid> {
        let fine = self.even_grid(count)?;
        if self.gp.x().nrows() < MANY_ROWS || self.gp.has_levels(self.column) {
            return Ok(fine);
        }
        let query = |i: usize| point(&fine.queries, i);
        let covariance = |i, j| self.gp.kernel().value(&query(i), &query(j));
        let is_smooth = |&i: &usize| covariance(0, i) > SMOOTH_CORRELATION * covariance(i, i);
        self.even_grid(count / (2..=8).take_while(is_smooth).last().unwrap_or(1))
    }

    fn even_grid(&self, count: usize) -> Result<Grid> {
        let inputs = self.gp.x();
        require_index("column", self.column, inputs.ncols())?;
        let (held, held_out) = (self.held()?, self.held_out.clone().transpose()?);
        let further = held_out.iter().flat_map(|rows| column(&rows.x, self.column));
        let values = column(inputs, self.column).iter().chain(further).copied();
        let chosen = self.range.as_ref().map(chosen_span).transpose()?;
        let along = if self.gp.has_levels(self.column) {
            let values = values.filter(|&level| chosen.is_none_or(|span| span.contains(level)));
            let levels = distinct_in_order(&Vec::from_iter(values));
            if levels.is_empty() {
                return Err(cannot_draw("no level lies within the range"));
            }
            let shown = spread_indices(levels.len(), MOST_DOTS);
            Positions::of_levels(shown.into_iter().map(|i| levels[i]).collect(), |it| {
                self.gp.value_name(self.column, it)
            })
        } else {
            let span = chosen.unwrap_or_else(|| Span::of(values));
            Positions::of_numbers(span, span.grid(count))
        };
        let values = along.values();
        let entry = |i: usize, j: usize| if j == self.column { values[i] } else { held[j] };
        Ok(Grid { queries: DMatrix::from_fn(values.len(), held.len(), entry), along })
    }

    /// The point that it goes through. This checks the target too.
    pub(super) fn held(&self) -> Result<Vec<f64>> {
        let inputs = self.gp.x();
        require_index("target", self.target, self.gp.y().ncols())?;
        // The mean of some labels is no label, so those columns keep their values in the last row.
        let labels = self.gp.first().model.label_columns(inputs.ncols());
        let typical = |j| {
            if j >= self.gp.encoding.inputs && !self.gp.encoding.indicated.is_empty() {
                0.0
            } else if labels.contains(&j) {
                inputs[(inputs.nrows() - 1, j)]
            } else {
                mean(column(inputs, j))
            }
        };
        let means = || (0..inputs.ncols()).map(typical).collect();
        let held = self.gp.encoding.completed(&self.through.clone().unwrap_or_else(means));
        require_size(
            "columns of the point that the slice goes through",
            inputs.ncols(),
            held.len(),
        )?;
        Ok(held)
    }

    pub(super) fn x_axis(&self, along: &Positions) -> Axis {
        let name = self.gp.column_names().get(self.column).cloned();
        let label = match (self.gp.x().ncols(), &self.through) {
            (1, _) => name.unwrap_or("x".to_owned()),
            (_, through) => format!(
                "{}, with the others {}",
                name.unwrap_or(format!("column {} of x", self.column)),
                if through.is_some() { "held" } else { "at their means" }
            ),
        };
        let output = self
            .output()
            .map(|it| format!(", for output {}", self.gp.value_name(it.column, it.value)));
        along.axis(label + &output.unwrap_or_default()).scaled(Scale::of(self.gp, self.column))
    }

    /// The output that it shows, unless it shows them all or the model has none.
    fn output(&self) -> Option<Label> {
        let column = self.gp.choices.outputs.filter(|&j| j != self.column)?;
        Some(Label { column, value: self.held().ok()?[column] })
    }

    /// The observations along the x axis, and any held-out ones.
    pub(super) fn data(&self, along: &Positions) -> Vec<Mark> {
        let mut marks = vec![self.dots(along, [self.gp.x(), self.gp.y()], INK, "data")];
        for rows in self.held_out.iter().flatten() {
            marks.push(self.dots(along, [&rows.x, &rows.y], ORANGE, "held out"));
        }
        marks
    }

    fn dots(
        &self,
        along: &Positions,
        [x, y]: [&DMatrix<f64>; 2],
        color: RGBColor,
        name: &str,
    ) -> Mark {
        // Other outputs may be in other units.
        let output = self.output();
        let is_shown = |&row: &usize| output.is_none_or(|it| x[(row, it.column)] == it.value);
        let (x, y) = (column(x, self.column), column(y, self.target));
        let dot = |row: usize| Some(Point { x: along.position(x[row], row)?, y: y[row] });
        let visible = Vec::from_iter((0..x.len()).filter(is_shown).filter_map(dot));
        let sample = Sample::of(visible.len());
        let dots = sample.rows.iter().map(|&i| visible[i]);
        // With other columns the rows lie off the slice, and need not fall within its bands.
        let (opacity, label) = match self.gp.x().ncols() {
            1 => (0.8, sample.label(name)),
            _ => (0.3, sample.label(&format!("{name}, projected"))),
        };
        Mark::new(sample.dots(), color.mix(opacity), dots.collect()).labeled(label)
    }
}

pub(super) fn chosen_span(range: &RangeInclusive<f64>) -> Result<Span> {
    let ends = [*range.start(), *range.end()];
    ends.into_iter().try_for_each(require_drawable)?;
    if ends[0] >= ends[1] {
        let [start, end] = ends.map(Number);
        return Err(cannot_draw(format!("the range from {start} to {end} is empty")));
    }
    Ok(Span::of(ends))
}

/// As many rows as a picture can show, spread over all of them.
pub(super) struct Sample {
    pub rows: Vec<usize>,
    total: usize,
}

impl Sample {
    pub fn of(total: usize) -> Self {
        Self { rows: spread_indices(total, MOST_DOTS), total }
    }

    /// A legend entry that says if rows are left out.
    pub fn label(&self, name: &str) -> String {
        match self.rows.len() {
            shown if shown < self.total => format!("{name} ({shown} of {})", self.total),
            _ => name.to_owned(),
        }
    }

    pub fn dots(&self) -> Shape {
        Shape::Dots { radius: if self.rows.len() > 200 { 1.4 } else { 2.5 } }
    }
}
