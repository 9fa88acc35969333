//! Named columns of numbers, labels or dates.

use std::collections::BTreeSet;

use super::arrays::AsRows;
use super::dates::days;
use crate::error::{Error, Result, require_index};

/// Named columns of numbers, labels or dates, in which cells may be missing. It goes wherever x goes.
///
/// A model that was fitted to a table keeps its names and levels. It finds its columns in a later
/// table by name, and ignores any others. [The manual](crate::guide::tables) has more.
///
/// ```
/// use gaussian_process::{GaussianProcessRegressor, Table};
///
/// let planks = Table::new()
///     .with_numbers("length", [Some(1.0), Some(2.0), None, Some(4.0), Some(5.0), Some(6.0)])?
///     .with_labels("wood", ["oak", "ash", "oak", "ash", "oak", "ash"])?;
/// let gp = GaussianProcessRegressor::fit(&planks, &[7.1, 12.9, 21.2, 26.1, 35.0, 38.8])?;
/// assert_eq!(gp.level_names(1), ["ash", "oak"]);
///
/// let order = Table::new().with_labels("wood", ["ash"])?.with_numbers("length", [3.0])?;
/// assert!((gp.predict(&order)?.mean()[0] - 19.5).abs() < 3.0);
/// # Ok::<(), gaussian_process::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub(super) columns: Vec<Column>,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub kind: ColumnKind,
    /// NaN where a cell is missing.
    pub values: Vec<f64>,
}

/// What the numbers of a column stand for.
#[derive(Debug, Clone, PartialEq)]
pub enum ColumnKind {
    Numbers,
    /// Days since the start of 1970.
    Dates,
    /// Places in this list of levels.
    Labels(Vec<String>),
}

impl ColumnKind {
    pub fn levels(&self) -> &[String] {
        if let Self::Labels(levels) = self { levels } else { &[] }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Numbers => "numbers",
            Self::Dates => "dates",
            Self::Labels(_) => "labels",
        }
    }
}

pub(super) fn invalid(reason: String) -> Error {
    Error::InvalidTable { reason }
}

impl Column {
    /// The levels are sorted, so that their numbers do not depend on the order of the rows.
    pub fn of_labels(name: &str, cells: &[Option<&str>]) -> Self {
        let levels = Vec::from_iter(BTreeSet::from_iter(cells.iter().flatten().copied()));
        let place = |label| levels.partition_point(|&level| level < label) as f64;
        Self {
            name: name.to_owned(),
            values: cells.iter().map(|cell| cell.map_or(f64::NAN, place)).collect(),
            kind: ColumnKind::Labels(levels.into_iter().map(str::to_owned).collect()),
        }
    }

    pub fn mismatch(&self, expected: &str) -> Error {
        let (name, found) = (&self.name, self.kind.describe());
        invalid(format!("the column {name:?} holds {found}, where {expected} are needed"))
    }
}

impl Table {
    /// A table without columns.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers. `None` and NaN are missing.
    ///
    /// # Errors
    /// If the name is taken, or the other columns have another length.
    pub fn with_numbers(
        self,
        name: &str,
        cells: impl IntoIterator<Item: Into<Option<f64>>>,
    ) -> Result<Self> {
        let values = cells.into_iter().map(|cell| cell.into().unwrap_or(f64::NAN)).collect();
        self.with(Column { name: name.to_owned(), kind: ColumnKind::Numbers, values })
    }

    /// Adds a column of labels, which the default fit takes as categorical. `None` is missing.
    ///
    /// # Errors
    /// As for [`with_numbers`](Self::with_numbers).
    pub fn with_labels<'a>(
        self,
        name: &str,
        cells: impl IntoIterator<Item: Into<Option<&'a str>>>,
    ) -> Result<Self> {
        self.with(Column::of_labels(name, &Vec::from_iter(cells.into_iter().map(Into::into))))
    }

    /// Adds a column of ISO 8601 dates, such as `2024-03`, `2024-03-09` or `2024-03-09T14:30+01:00`.
    /// `None` is missing. A model sees them as days since the start of 1970, in UTC.
    ///
    /// # Errors
    /// If a cell is no such date, or as for [`with_numbers`](Self::with_numbers).
    pub fn with_dates<'a>(
        self,
        name: &str,
        cells: impl IntoIterator<Item: Into<Option<&'a str>>>,
    ) -> Result<Self> {
        let value = |(row, cell): (usize, Option<&str>)| {
            let Some(text) = cell else { return Ok(f64::NAN) };
            days(text).ok_or_else(|| {
                invalid(format!("row {row} of {name:?} is {text:?}, not a date like 2024-03-09"))
            })
        };
        let values =
            cells.into_iter().map(Into::into).enumerate().map(value).collect::<Result<_>>()?;
        self.with(Column { name: name.to_owned(), kind: ColumnKind::Dates, values })
    }

    pub(super) fn with(mut self, column: Column) -> Result<Self> {
        let (name, found, rows) = (&column.name, column.values.len(), self.row_count());
        if self.columns.iter().any(|other| other.name == *name) {
            return Err(invalid(format!("two columns are named {name:?}")));
        }
        if !self.columns.is_empty() && found != rows {
            let reason =
                format!("the column {name:?} has {found} rows, but the others have {rows}");
            return Err(invalid(reason));
        }
        self.columns.push(column);
        Ok(self)
    }

    /// The names of the columns, in order.
    #[must_use]
    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// The number of a column, for settings such as [`exposure`](crate::Builder::exposure).
    ///
    /// # Errors
    /// If no column has this name.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.columns.iter().position(|column| column.name == name).ok_or_else(|| {
            let known = self.columns.iter().map(|column| column.name.clone()).collect();
            Error::UnknownColumn { name: name.to_owned(), known }
        })
    }

    pub(super) fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.position(name)?])
    }

    /// The cells of a column of numbers, or of dates in days. A missing one is NaN.
    ///
    /// # Errors
    /// If no column has this name, or it holds labels.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        let column = self.column(name)?;
        match column.kind {
            ColumnKind::Labels(_) => Err(column.mismatch("numbers")),
            _ => Ok(&column.values),
        }
    }

    /// The cells of a column of labels, as a [classifier](crate::GaussianProcessClassifier) takes them.
    ///
    /// # Errors
    /// If no column has this name, it does not hold labels, or a cell is missing.
    pub fn labels(&self, name: &str) -> Result<Vec<String>> {
        let column = self.column(name)?;
        let ColumnKind::Labels(levels) = &column.kind else {
            return Err(column.mismatch("labels"));
        };
        let label = |(row, value): (usize, &f64)| match value.is_nan() {
            true => Err(invalid(format!("row {row} of {name:?} has no label"))),
            false => Ok(levels[*value as usize].clone()),
        };
        column.values.iter().enumerate().map(label).collect()
    }

    /// Takes a column out, and returns it as a table of its own. One of numbers goes wherever y goes.
    ///
    /// # Errors
    /// If no column has this name.
    pub fn remove(&mut self, name: &str) -> Result<Self> {
        let position = self.position(name)?;
        Ok(Self { columns: vec![self.columns.remove(position)] })
    }

    /// A table of these rows, in this order.
    ///
    /// # Errors
    /// If a row does not exist.
    pub fn select_rows(&self, rows: &[usize]) -> Result<Self> {
        rows.iter().try_for_each(|&row| require_index("row", row, self.row_count()))?;
        let select = |Column { name, kind, values }: &Column| Column {
            name: name.clone(),
            kind: kind.clone(),
            values: rows.iter().map(|&row| values[row]).collect(),
        };
        Ok(Self { columns: self.columns.iter().map(select).collect() })
    }
}

/// A label is its place among the sorted levels, a date is in days, and a missing cell is NaN.
impl AsRows for Table {
    fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.values.len())
    }

    fn row_length(&self, _: usize) -> usize {
        self.columns.len()
    }

    fn entry(&self, row: usize, column: usize) -> f64 {
        self.columns[column].values[row]
    }

    fn as_table(&self) -> Option<&Table> {
        Some(self)
    }
}
