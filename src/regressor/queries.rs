//! Checked queries, and predictions at those that have gaps.
//!
//! Where many training rows had the same gap, the model has learnt what such rows are like, noise
//! included. Any other gap is filled with plausible values, and their predictions are averaged.

use nalgebra::DMatrix;

use super::fitted::GaussianProcessRegressor;
use super::inputs::{imputer, require_known};
use crate::data::{AsRows, Encoding, Imputer, point, require_finite, with_columns};
use crate::error::Result;
use crate::kernel::Variance;
use crate::numerics::matrix::column;
use crate::numerics::statistics::{deviation, mean};
use crate::posterior::{Component, JointNormal, Normals, Posterior};
use crate::solver::Covariance;

/// Fewer rows with a gap cannot show how much more noise they have.
const FEWEST_GAPS: usize = 20;
/// The rows whose plausible values are predicted together.
const BLOCK: usize = 256;

pub(crate) struct Queries<'m> {
    /// With the columns of the model's x, and the expected value in each gap.
    pub x: DMatrix<f64>,
    open: Vec<OpenRow<'m>>,
}

/// A query with gaps that the model has not learnt about.
struct OpenRow<'m> {
    row: usize,
    /// With NaN at all its gaps.
    cells: Vec<f64>,
    /// The columns of those gaps.
    columns: Vec<usize>,
    imputer: &'m Imputer,
}

impl GaussianProcessRegressor {
    /// `x` may have the user's columns, or those of the model's x.
    pub(crate) fn queries(&self, x: &(impl AsRows + ?Sized)) -> Result<Queries<'_>> {
        let cells = self.cells(&self.encoding, "the query", "columns of the query", x)?;
        let queries = self.filled(cells);
        self.first().require_valid((&queries.x).into())?;
        Ok(queries)
    }

    /// Rows as the model's x would hold them. `array` and `columns` name them in errors.
    #[cfg(feature = "plot")]
    pub(crate) fn as_inputs(
        &self,
        array: &'static str,
        columns: &'static str,
        x: &(impl AsRows + ?Sized),
    ) -> Result<DMatrix<f64>> {
        Ok(self.filled(self.cells(&self.encoding, array, columns, x)?).x)
    }

    /// Rows for this model with NaN at their gaps. `array` and `columns` name them in errors.
    pub(super) fn cells(
        &self,
        encoding: &Encoding,
        array: &'static str,
        columns: &'static str,
        x: &(impl AsRows + ?Sized),
    ) -> Result<DMatrix<f64>> {
        let (choices, cells) =
            (&self.choices, encoding.read(&self.choices.column_names, array, x)?);
        let named = |error| choices.column_names.in_error(error);
        if cells.ncols() == encoding.width() && !encoding.indicated.is_empty() {
            require_finite(array, cells.nrows(), cells.as_slice()).map_err(named)?;
            return Ok(cells);
        }
        let cells = with_columns(columns, encoding.inputs, cells)?;
        require_known(array, &cells, [choices.outputs, choices.exposure]).map_err(named)?;
        Ok(cells)
    }

    pub(super) fn filled(&self, cells: DMatrix<f64>) -> Queries<'_> {
        let is_marked = !self.encoding.takes_gaps || cells.ncols() > self.encoding.inputs;
        let mut x = if is_marked { cells } else { self.encoding.marked(cells) };
        if !x.iter().any(|cell| cell.is_nan()) {
            return Queries { x, open: Vec::new() };
        }
        let imputer = self.imputer.get_or_init(|| imputer(&self.choices, &self.encoding, self.x()));
        let rare = Vec::from_iter((0..self.encoding.inputs).filter(|&j| !self.has_learnt_gap(j)));
        let open_row = |row: usize| {
            let columns = Vec::from_iter(rare.iter().copied().filter(|&j| x[(row, j)].is_nan()));
            (!columns.is_empty()).then(|| OpenRow { row, cells: point(&x, row), columns, imputer })
        };
        let open = (0..x.nrows()).filter_map(open_row).collect();
        imputer.fill(&mut x);
        Queries { x, open }
    }

    fn has_learnt_gap(&self, column: usize) -> bool {
        let Encoding { inputs, indicated, .. } = &self.encoding;
        let indicator = indicated.iter().position(|&j| j == column);
        indicator.is_some_and(|k| self.x().column(inputs + k).sum() >= FEWEST_GAPS as f64)
    }
}

impl Queries<'_> {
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
                let Some(variances) = all.variances.get(own.clone()) else { continue };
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
