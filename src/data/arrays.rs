//! From the user's arrays to checked matrices.

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};

use super::censored::{Censored, Limits};
use super::table::Table;
use crate::error::{Error, Result, require_size};

/// Anything that holds numbers in rows, one row for each observation or query.
///
/// | Type | Read as |
/// |---|---|
/// | any nalgebra matrix, vector or view | itself |
/// | a slice, array or `Vec` of `f64` | one column |
/// | a slice, array or `Vec` of arrays, `Vec`s or slices | rows |
/// | a [`Table`] | its columns, which a fitted model finds by name |
/// | an ndarray 0.16 or 0.17 array, view or `ArrayRef` (feature `ndarray`) | one column if 1-D, itself if 2-D |
pub trait AsRows {
    /// The number of rows.
    fn row_count(&self) -> usize;

    /// The number of values in a row.
    fn row_length(&self, row: usize) -> usize;

    /// One value, at indices within those counts.
    fn entry(&self, row: usize, column: usize) -> f64;

    /// Itself, if its values are only limits.
    #[doc(hidden)]
    fn as_censored(&self) -> Option<&Censored> {
        None
    }

    /// Itself, if its columns have names and kinds.
    #[doc(hidden)]
    fn as_table(&self) -> Option<&Table> {
        None
    }
}

/// One row of a slice, array or `Vec` that is [`AsRows`].
pub trait Row {
    /// The row's values.
    fn values(&self) -> &[f64];
}

impl Row for f64 {
    fn values(&self) -> &[f64] {
        std::slice::from_ref(self)
    }
}

macro_rules! sequences {
    ($([$($length:ident)?] $row:ty, $rows:ty;)+) => {$(
        impl<$(const $length: usize)?> Row for $row {
            fn values(&self) -> &[f64] {
                self
            }
        }

        impl<R: Row, $(const $length: usize)?> AsRows for $rows {
            fn row_count(&self) -> usize {
                self.len()
            }

            fn row_length(&self, row: usize) -> usize {
                self[row].values().len()
            }

            fn entry(&self, row: usize, column: usize) -> f64 {
                self[row].values()[column]
            }
        }
    )+};
}

sequences! {
    [] &[f64], [R];
    [] Vec<f64>, Vec<R>;
    [N] [f64; N], [R; N];
}

impl<T: AsRows + ?Sized> AsRows for &T {
    fn row_count(&self) -> usize {
        (**self).row_count()
    }

    fn row_length(&self, row: usize) -> usize {
        (**self).row_length(row)
    }

    fn entry(&self, row: usize, column: usize) -> f64 {
        (**self).entry(row, column)
    }

    fn as_censored(&self) -> Option<&Censored> {
        (**self).as_censored()
    }

    fn as_table(&self) -> Option<&Table> {
        (**self).as_table()
    }
}

impl<R: Dim, C: Dim, S: RawStorage<f64, R, C>> AsRows for Matrix<f64, R, C, S> {
    fn row_count(&self) -> usize {
        self.nrows()
    }

    fn row_length(&self, _: usize) -> usize {
        self.ncols()
    }

    fn entry(&self, row: usize, column: usize) -> f64 {
        self[(row, column)]
    }
}

#[cfg(feature = "ndarray")]
macro_rules! arrays {
    ($([$($storage:ident: $version:ident)?] $array:ty, |$row:ident, $column:pat_param| $index:expr;)+) => {$(
        impl<$($storage: $version::Data<Elem = f64>)?> AsRows for $array {
            fn row_count(&self) -> usize {
                self.shape()[0]
            }

            fn row_length(&self, _: usize) -> usize {
                self.shape().get(1).copied().unwrap_or(1)
            }

            fn entry(&self, $row: usize, $column: usize) -> f64 {
                self[$index]
            }
        }
    )+};
}

#[cfg(feature = "ndarray")]
arrays! {
    [S: ndarray] ndarray::ArrayBase<S, ndarray::Ix1>, |row, _| row;
    [S: ndarray] ndarray::ArrayBase<S, ndarray::Ix2>, |row, column| [row, column];
    [S: ndarray_016] ndarray_016::ArrayBase<S, ndarray_016::Ix1>, |row, _| row;
    [S: ndarray_016] ndarray_016::ArrayBase<S, ndarray_016::Ix2>, |row, column| [row, column];
    [] ndarray::ArrayRef1<f64>, |row, _| row;
    [] ndarray::ArrayRef2<f64>, |row, column| [row, column];
}

/// `source` as a matrix of finite numbers. `array` names it in errors.
pub(crate) fn matrix(array: &'static str, source: &(impl AsRows + ?Sized)) -> Result<DMatrix<f64>> {
    let matrix = unchecked_matrix(array, source)?;
    require_finite(array, matrix.nrows(), matrix.as_slice())?;
    Ok(matrix)
}

/// The same with any values.
pub(super) fn unchecked_matrix(
    array: &'static str,
    source: &(impl AsRows + ?Sized),
) -> Result<DMatrix<f64>> {
    let rows = source.row_count();
    let expected = if rows == 0 { 0 } else { source.row_length(0) };
    if let Some(row) = (0..rows).find(|&row| source.row_length(row) != expected) {
        return Err(Error::Ragged { array, row, expected, found: source.row_length(row) });
    }
    Ok(DMatrix::from_fn(rows, expected, |row, column| source.entry(row, column)))
}

/// Observed values, checked.
pub(crate) struct Targets {
    pub y: DMatrix<f64>,
    /// For each row, or empty if every value is exact.
    pub limits: Vec<Limits>,
}

impl Targets {
    pub fn new(source: &(impl AsRows + ?Sized)) -> Result<Self> {
        if let Some(table) = source.as_table() {
            table.names().iter().try_for_each(|name| table.numbers(name).map(drop))?;
        }
        let mut limits = Vec::new();
        if let Some(Censored { lower, upper }) = source.as_censored() {
            require_size("upper limits, one for each lower limit", lower.len(), upper.len())?;
            limits.extend(lower.iter().zip(upper).map(|(&lower, &upper)| Limits { lower, upper }));
        }
        if let Some(row) = limits.iter().position(|limits| !limits.are_valid()) {
            let Limits { lower, upper } = limits[row];
            return Err(Error::InvalidLimits { row, lower, upper });
        }
        if limits.iter().all(|limits| limits.is_exact()) {
            limits.clear();
        }
        Ok(Self { y: matrix("y", source)?, limits })
    }
}

/// Checks a column-major array with this many rows.
pub(crate) fn require_finite(array: &'static str, rows: usize, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => {
            Err(Error::NotFinite { array, row: at % rows, column: at / rows, value: values[at] })
        }
        None => Ok(()),
    }
}

pub(crate) fn require_filled(array: &'static str, matrix: &DMatrix<f64>) -> Result<()> {
    let (rows, columns) = matrix.shape();
    if matrix.is_empty() { Err(Error::Empty { array, rows, columns }) } else { Ok(()) }
}

/// Checks that `matrix` has this many columns. One without rows is given them.
pub(crate) fn with_columns(
    what: &'static str,
    columns: usize,
    matrix: DMatrix<f64>,
) -> Result<DMatrix<f64>> {
    if matrix.nrows() == 0 {
        return Ok(DMatrix::zeros(0, columns));
    }
    require_size(what, columns, matrix.ncols())?;
    Ok(matrix)
}

/// Checks a known noise variance for each of `rows` observations.
pub(crate) fn known_noise(rows: usize, noise: &DMatrix<f64>) -> Result<Vec<f64>> {
    require_size("rows of the known noise, one for each row of x", rows, noise.nrows())?;
    require_size("values in the known noise", rows, noise.len())?;
    match noise.iter().position(|&variance| variance < 0.0) {
        Some(row) => {
            Err(Error::NegativeVariance { array: "the known noise", row, value: noise[row] })
        }
        None => Ok(noise.as_slice().to_vec()),
    }
}

/// One column of a matrix, as a slice.
pub(crate) fn column(matrix: &DMatrix<f64>, j: usize) -> &[f64] {
    &matrix.as_slice()[j * matrix.nrows()..][..matrix.nrows()]
}

/// A copy of one row.
pub fn point(x: &DMatrix<f64>, row: usize) -> Vec<f64> {
    x.row(row).iter().copied().collect()
}
