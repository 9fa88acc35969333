//! From the user's further rows to a fitted model's columns.

use nalgebra::DMatrix;

use super::fitted::GaussianProcessRegressor;
use super::gaps::Queries;
use super::inputs::{imputer, require_known};
use super::missingness;
use crate::data::{AsRows, Encoding, Imputer, require_finite, with_columns};
use crate::error::Result;
use crate::numerics::threads::once;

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
            Queries::at_points(self.encoded(cells))
        };
        self.first().require_valid((&queries.x).into())?;
        Ok(queries)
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
        let cells = with_columns(columns, encoding.inputs, cells)?;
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
