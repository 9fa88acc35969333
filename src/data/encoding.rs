//! How the user's inputs become a model's x: columns by name, labels as numbers, and marks for gaps.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;

use super::arrays::{AsRows, column, require_finite, unchecked_matrix};
use super::names::ColumnNames;
use super::table::{Column, ColumnKind, Table};
use crate::error::Result;

/// The name of the level that a missing label has.
const MISSING_LEVEL: &str = "(missing)";

#[derive(Debug, Clone, Default)]
pub struct Encoding {
    /// The number of the user's columns, which come first in x. It is 0 before a fit.
    pub inputs: usize,
    /// For each of them, or empty unless the model was fitted to a table.
    pub kinds: Vec<ColumnKind>,
    /// Whether NaN is a missing cell.
    pub takes_gaps: bool,
    /// The columns of numbers that had gaps. For each, x has a further column that is 1 at them.
    pub indicated: Vec<usize>,
    /// For each column of labels that had gaps, the level that stands for them.
    pub gap_levels: BTreeMap<usize, f64>,
}

impl Encoding {
    /// The number of columns of x.
    pub fn width(&self) -> usize {
        self.inputs + self.indicated.len()
    }

    /// Whether it knows nothing that belongs to certain columns.
    pub fn is_plain(&self) -> bool {
        self.kinds.is_empty() && self.indicated.is_empty() && self.gap_levels.is_empty()
    }

    /// The user's columns of a table: by name if they have names.
    fn columns_in<'t>(&self, names: &ColumnNames, table: &'t Table) -> Result<Vec<&'t Column>> {
        match &names.0[..names.0.len().min(self.inputs)] {
            [] => Ok(table.columns.iter().collect()),
            names => names.iter().map(|name| table.column(name)).collect(),
        }
    }

    /// Takes the kinds of the named columns, unless it has learnt from other rows already.
    pub fn learn_kinds(&mut self, names: &ColumnNames, table: &Table) -> Result<()> {
        let blank = |column: &&Column| match column.kind {
            ColumnKind::Labels(_) => ColumnKind::Labels(Vec::new()),
            ref kind => kind.clone(),
        };
        if self.is_plain() {
            self.inputs = names.0.len();
            self.kinds = self.columns_in(names, table)?.iter().map(blank).collect();
        }
        Ok(())
    }

    /// Takes the levels that rows of this table have, after those that it knows.
    pub fn learn_levels(&mut self, names: &ColumnNames, table: &Table) -> Result<()> {
        let columns = self.columns_in(names, table)?;
        for (kind, column) in self.kinds.iter_mut().zip(columns) {
            if let ColumnKind::Labels(levels) = kind {
                let new = numbered(levels, column).new_levels;
                levels.extend(new);
            }
        }
        Ok(())
    }

    /// The numbers that `source` stands for, with NaN at any gaps that are allowed.
    pub fn read(
        &self,
        names: &ColumnNames,
        array: &'static str,
        source: &(impl AsRows + ?Sized),
    ) -> Result<DMatrix<f64>> {
        let x = match source.as_table() {
            Some(table) => self.read_table(names, table)?,
            None => unchecked_matrix(array, source)?,
        };
        let checked = match self.takes_gaps {
            true => &x.map(|value| if value.is_nan() { 0.0 } else { value }),
            false => &x,
        };
        require_finite(array, x.nrows(), checked.as_slice()).map_err(|it| names.in_error(it))?;
        Ok(x)
    }

    fn read_table(&self, names: &ColumnNames, table: &Table) -> Result<DMatrix<f64>> {
        use ColumnKind::{Dates, Labels, Numbers};
        let (columns, mut values) = (self.columns_in(names, table)?, Vec::new());
        for (j, column) in columns.iter().enumerate() {
            match (self.kinds.get(j), &column.kind) {
                (Some(Labels(levels)), Labels(_) | Numbers) => {
                    values.extend(numbered(levels, column).values);
                }
                (Some(Numbers) | None, Numbers) | (Some(Dates) | None, Dates) => {
                    values.extend(&column.values);
                }
                // Nothing tells the kind of an empty column.
                _ if column.values.iter().all(|it| it.is_nan()) => values.extend(&column.values),
                (kind, _) => return Err(column.mismatch(kind.unwrap_or(&Numbers).describe())),
            }
        }
        Ok(DMatrix::from_vec(table.row_count(), columns.len(), values))
    }

    /// The columns in which `cells` has the first gaps.
    pub fn newly_missing(&self, cells: &DMatrix<f64>) -> Vec<usize> {
        let is_new = |j: &usize| !self.indicated.contains(j) && !self.gap_levels.contains_key(j);
        let has_gap = |&j: &usize| column(cells, j).iter().any(|value| value.is_nan());
        (0..cells.ncols()).filter(is_new).filter(has_gap).collect()
    }

    /// Gives those gaps a level in the columns of `labels`, and an indicator in the others.
    pub fn learn_gaps(&mut self, cells: &DMatrix<f64>, labels: &[usize]) {
        for j in self.newly_missing(cells) {
            if let Some(ColumnKind::Labels(levels)) = self.kinds.get_mut(j) {
                // The user's labels may have that level already.
                let known = levels.iter().position(|level| level == MISSING_LEVEL);
                self.gap_levels.insert(j, known.unwrap_or(levels.len()) as f64);
                if known.is_none() {
                    levels.push(MISSING_LEVEL.to_owned());
                }
            } else if labels.contains(&j) {
                // Later levels are sooner numbered upwards.
                let least = column(cells, j).iter().copied().fold(0.0, f64::min);
                self.gap_levels.insert(j, (2.0 * least - 1.0).max(f64::MIN));
            } else {
                self.indicated.push(j);
            }
        }
    }

    /// The `filled` columns, with the levels and the indicators of the gaps that `cells` has.
    pub fn marked(&self, filled: DMatrix<f64>, cells: &DMatrix<f64>) -> DMatrix<f64> {
        let mut x = filled.resize_horizontally(self.width(), 0.0);
        let gaps = |j: usize| (0..cells.nrows()).filter(move |&row| cells[(row, j)].is_nan());
        for (&j, &level) in &self.gap_levels {
            gaps(j).for_each(|row| x[(row, j)] = level);
        }
        for (indicator, &j) in (self.inputs..).zip(&self.indicated) {
            gaps(j).for_each(|row| x[(row, indicator)] = 1.0);
        }
        x
    }

    /// The user's columns of x, with NaN again at the gaps.
    pub fn with_gaps(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        let mut cells = x.columns(0, self.inputs).into_owned();
        for (&j, level) in &self.gap_levels {
            cells.column_mut(j).iter_mut().filter(|it| *it == level).for_each(|it| *it = f64::NAN);
        }
        for (indicator, &j) in (self.inputs..).zip(&self.indicated) {
            let gaps = (0..x.nrows()).filter(|&row| x[(row, indicator)] == 1.0);
            gaps.for_each(|row| cells[(row, j)] = f64::NAN);
        }
        cells
    }

    /// Whether these rows have the indicators already, as a model's own x has.
    pub fn is_marked(&self, x: &DMatrix<f64>) -> bool {
        let is_indicator = |cell: &f64| [0.0, 1.0].contains(cell);
        x.ncols() == self.width()
            && x.as_slice()[self.inputs * x.nrows()..].iter().all(is_indicator)
    }

    /// A point of the user's columns, with indicators that say that it has no gap.
    pub fn completed(&self, point: &[f64]) -> Vec<f64> {
        let indicators = if point.len() == self.inputs { self.indicated.len() } else { 0 };
        point.iter().copied().chain(std::iter::repeat_n(0.0, indicators)).collect()
    }
}

/// The cells of a column as places among some known levels, and then among the new ones.
struct Numbered {
    values: Vec<f64>,
    new_levels: Vec<String>,
}

fn numbered(known: &[String], column: &Column) -> Numbered {
    // Where labels such as 4, f and r have only their 4 in a file, that column is read as numbers.
    let own = match &column.kind {
        ColumnKind::Labels(levels) => Some(levels),
        _ => None,
    };
    let spelling = |level: &String| match level.parse::<f64>() {
        Ok(number) if own.is_none() => number.to_string(),
        _ => level.clone(),
    };
    let label = |&value: &f64| {
        let label = || own.map_or_else(|| value.to_string(), |own| own[value as usize].clone());
        (!value.is_nan()).then(label)
    };
    let mut places = BTreeMap::from_iter(known.iter().map(spelling).zip(0..));
    let labels = Vec::from_iter(column.values.iter().map(label));
    let new = labels.iter().flatten().filter(|&label| !places.contains_key(label));
    let new_levels = Vec::from_iter(BTreeSet::from_iter(new.cloned()));
    places.extend(new_levels.iter().cloned().zip(known.len()..));
    let place = |label: &Option<String>| label.as_ref().map_or(f64::NAN, |it| places[it] as f64);
    Numbered { values: labels.iter().map(place).collect(), new_levels }
}
