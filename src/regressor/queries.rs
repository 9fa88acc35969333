//! From the user's further rows to a fitted model's columns, and predictions where they have gaps.
//!
//! A gap is filled with plausible values, and their predictions are averaged.

use nalgebra::DMatrix;

use super::fitted::GaussianProcessRegressor;
use super::inputs::{clear_codes, imputer, require_known};
use super::missingness;
use crate::data::{self, AsRows, Encoding, Imputer, point, require_finite, with_columns};
use crate::error::Result;
use crate::kernel::Variance;
use crate::numerics::matrix::column;
use crate::numerics::statistics::{deviation, mean};
use crate::numerics::threads::once;
use crate::posterior::{Component, JointNormal, Normals, Posterior};
use crate::solver::Covariance;

/// The rows whose plausible values are predicted together.
const BLOCK: usize = 256;

impl GaussianProcessRegressor {
    /// `x` may have the user's columns, or those of the model's x.
    pub(crate) fn queries(&self, x: &(impl AsRows + ?Sized)) -> Result<Queries<'_>> {
        let cells = self.cells(&self.encoding, "the query", "columns of the query", x)?;
        let queries = if has_gaps(&cells) {
            let (encoding, imputer) = (&self.encoding, self.imputer());
            let judge = || missingness::of_columns(self.posteriors(), encoding, imputer);
            let missingness = once(&self.gaps.missingness, judge);
            Queries::with_gaps(&cells, encoding, imputer, missingness)
        } else {
            Queries { x: self.encoded(cells), open: Vec::new() }
        };
        self.require_valid(&queries.x)?;
        Ok(queries)
    }

    /// Further rows must suit the place that the user named, even if the fitted kernel has none.
    pub(super) fn require_valid(&self, x: &DMatrix<f64>) -> Result<()> {
        self.choices.require_on_map(x)?;
        self.first().require_valid(x.into())
    }

    /// Rows for this model with NaN at their gaps. `array` and `columns` name them in errors.
    pub(crate) fn cells(
        &self,
        encoding: &Encoding,
        array: &'static str,
        columns: &'static str,
        x: &(impl AsRows + ?Sized),
    ) -> Result<DMatrix<f64>> {
        let (choices, cells) =
            (&self.choices, encoding.read(&self.choices.column_names, array, x)?);
        let named = |error| choices.column_names.in_error(error);
        if !encoding.indicated.is_empty() && encoding.is_marked(&cells) {
            require_finite(array, cells.nrows(), cells.as_slice()).map_err(named)?;
            return Ok(cells);
        }
        let mut cells = with_columns(columns, encoding.inputs, cells)?;
        // In a column that never had a gap, a run of nines is sooner a point beyond the data.
        for &j in &self.encoding.indicated {
            clear_codes(&mut cells, j, data::column(self.x(), j));
        }
        require_known(array, &cells, [choices.outputs, choices.exposure]).map_err(named)?;
        Ok(cells)
    }

    /// Those rows as the model's x would hold them.
    pub(crate) fn encoded(&self, cells: DMatrix<f64>) -> DMatrix<f64> {
        if has_gaps(&cells) {
            return self.encoding.marked(self.imputer().filled(&cells), &cells);
        }
        match cells.ncols() == self.encoding.width() {
            true => cells,
            false => cells.resize_horizontally(self.encoding.width(), 0.0),
        }
    }

    fn imputer(&self) -> &Imputer {
        once(&self.gaps.imputer, || imputer(&self.choices, &self.encoding.with_gaps(self.x())))
    }
}

fn has_gaps(cells: &DMatrix<f64>) -> bool {
    cells.iter().any(|cell| cell.is_nan())
}

/// What a gap in some column says about y.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Missingness {
    /// Nothing, so the row is like any other.
    Random,
    /// Something, but too few rows have one to show how much they vary.
    Informative,
    /// The model knows the mean and the noise of such rows.
    Learnt,
}

pub(crate) struct Queries<'m> {
    /// With the columns of the model's x, and the expected value in each gap.
    pub x: DMatrix<f64>,
    open: Vec<OpenRow<'m>>,
}

/// A query with gaps to average over.
struct OpenRow<'m> {
    row: usize,
    /// With NaN at all its gaps.
    cells: Vec<f64>,
    /// The columns to average over.
    columns: Vec<usize>,
    imputer: &'m Imputer,
}

impl<'m> Queries<'m> {
    /// `cells` has the user's columns, and `missingness` an entry for each.
    pub(super) fn with_gaps(
        cells: &DMatrix<f64>,
        encoding: &Encoding,
        imputer: &'m Imputer,
        missingness: &[Missingness],
    ) -> Self {
        let filled = imputer.filled(cells);
        let is_random = |j: usize| missingness[j] == Missingness::Random;
        let telling = cells.map_with_location(|_, j, cell| if is_random(j) { 0.0 } else { cell });
        // An informative gap among labels is a level, which leaves no label to draw.
        let is_open = |j: usize| match missingness[j] {
            Missingness::Random => true,
            Missingness::Informative => encoding.indicated.contains(&j),
            Missingness::Learnt => false,
        };
        let open_row = |row: usize| {
            let gaps = (0..cells.ncols()).filter(|&j| cells[(row, j)].is_nan() && is_open(j));
            let columns = Some(Vec::from_iter(gaps)).filter(|gaps| !gaps.is_empty())?;
            Some(OpenRow { row, cells: point(cells, row), columns, imputer })
        };
        let open = (0..cells.nrows()).filter_map(open_row).collect();
        Self { x: encoding.marked(filled, &telling), open }
    }

    /// Whether each is a single point to the model.
    pub fn are_points(&self) -> bool {
        self.open.is_empty()
    }

    /// At an open row, the normal has the mean and the variance of those at its plausible values.
    pub fn predict(&self, part: &Posterior, component: Component, wanted: Covariance) -> Normals {
        let mut normals = part.predict(component, (&self.x).into(), wanted);
        for block in self.open.chunks(BLOCK) {
            let draws = Vec::from_iter(block.iter().map(|open| {
                open.imputer.draws(&open.cells, &point(&self.x, open.row), &open.columns)
            }));
            let points = draws.concat();
            let points = DMatrix::from_fn(points.len(), self.x.ncols(), |i, j| points[i][j]);
            let (all, mut start) = (part.predict(component, (&points).into(), wanted), 0);
            for (&OpenRow { row, .. }, draws) in block.iter().zip(&draws) {
                let own = start..start + draws.len();
                start = own.end;
                // Only the default fit takes gaps, and it has a posterior for each target.
                let means = &column(all.means.as_ref(), 0)[own.clone()];
                normals.means[(row, 0)] = mean(means);
                if wanted == Covariance::None {
                    continue;
                }
                let variances = &all.variances[own.clone()];
                let average = |of: fn(&Variance) -> f64| {
                    variances.iter().map(of).sum::<f64>() / variances.len() as f64
                };
                // The tails will scale every variance, but this one is in its final units already.
                let spread = deviation(means).powi(2) / all.response.tails.variance();
                normals.variances[row] = Variance {
                    signal: average(|it| it.signal) + spread,
                    noise: average(|it| it.noise),
                };
                if let Some(circumstances) = all.circumstances.get(own) {
                    let shares = Vec::from_iter(circumstances.iter().map(|it| it.share));
                    normals.circumstances[row].share = mean(&shares);
                }
            }
        }
        normals
    }

    /// The gaps of different rows are independent, so they add only to the diagonal.
    pub fn predict_joint(&self, part: &Posterior) -> Result<JointNormal> {
        let mut joint = part.predict_joint(&self.x)?;
        if !self.are_points() {
            let normals = self.predict(part, Component::Whole, Covariance::Diagonal);
            for &OpenRow { row, .. } in &self.open {
                let Variance { signal, noise } = normals.variances[row];
                joint.covariance[(row, row)] = joint.covariance[(row, row)].max(signal);
                joint.prior[row].noise = noise;
            }
            (joint.means, joint.circumstances) = (normals.means, normals.circumstances);
        }
        Ok(joint)
    }
}
