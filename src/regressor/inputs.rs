//! From the user's x to the one that a model is fitted to.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::data::{AsRows, ColumnKind, ColumnNames, Encoding, Imputer, column};
use crate::error::{Error, Result, require, require_size};
use crate::fit::Choices;
use crate::model::{is_code, ordinary_range};

/// The user's columns as numbers, with NaN at the gaps. A table adds its names, its labels and its time
/// to the choices, which must not have their indicators yet.
pub(super) fn read(
    choices: &mut Choices,
    encoding: &mut Encoding,
    x: &(impl AsRows + ?Sized),
) -> Result<DMatrix<f64>> {
    if encoding.takes_gaps && choices.kernel.is_some() {
        let reason = "`missing_values` needs the default fit, not a kernel of your own".to_owned();
        return Err(Error::ConflictingSettings { reason });
    }
    if let Some(table) = x.as_table() {
        if choices.column_names.0.is_empty() {
            choices.column_names = ColumnNames::new(&table.names());
        }
        encoding.learn_kinds(&choices.column_names, table)?;
        encoding.learn_levels(&choices.column_names, table)?;
    }
    let mut cells = encoding.read(&choices.column_names, "x", x)?;
    // An earlier model's own x may come back.
    if encoding.takes_gaps && !encoding.is_plain() && encoding.is_marked(&cells) {
        cells = encoding.with_gaps(&cells);
    }
    // What an earlier fit learnt belongs to its columns.
    if !encoding.is_plain() {
        require_size("columns of x", encoding.inputs, cells.ncols())?;
    }
    encoding.inputs = cells.ncols();
    follow_kinds(choices, &encoding.kinds, &cells);
    for j in columns_with_codes(choices, encoding) {
        clear_codes(&mut cells, j, &[]);
    }
    Ok(cells)
}

/// The columns in which a code such as −9999 is a gap.
pub(super) fn columns_with_codes(choices: &Choices, encoding: &Encoding) -> Vec<usize> {
    let mut others = choices.label_columns(encoding.width());
    let longitude = choices.sphere().map(|it| it.longitude);
    others.extend([choices.time, choices.exposure, longitude].into_iter().flatten());
    (0..encoding.inputs).filter(|j| encoding.takes_gaps && !others.contains(j)).collect()
}

/// Turns the codes of a column into gaps. The model has seen the `earlier` values there.
pub(super) fn clear_codes(cells: &mut DMatrix<f64>, j: usize, earlier: &[f64]) {
    /// A smaller run of nines, such as −0.999, may be the one negative value of a measurement.
    const LEAST_CODE: f64 = 99.0;
    let is_code =
        |cell: f64, ordinary: &Range<f64>| cell.abs() > LEAST_CODE && is_code(cell, ordinary);
    let own = ordinary_range(column(cells, j));
    // A single query must not cost a pass over the data.
    if column(cells, j).iter().any(|&cell| is_code(cell, &own)) {
        let all = ordinary_range(earlier.iter().chain([&own.start, &own.end]));
        let mut values = cells.column_mut(j);
        let codes = values.iter_mut().filter(|cell| !all.is_empty() && is_code(**cell, &all));
        codes.for_each(|cell| *cell = f64::NAN);
    }
}

/// Labels are categorical, and the only complete column of dates is time, unless the user says otherwise.
pub(super) fn follow_kinds(choices: &mut Choices, kinds: &[ColumnKind], cells: &DMatrix<f64>) {
    let is_label =
        |&j: &usize| matches!(kinds[j], ColumnKind::Labels(_)) && choices.outputs != Some(j);
    choices.categorical.extend((0..kinds.len()).filter(is_label));
    choices.categorical.sort_unstable();
    choices.categorical.dedup();
    let dates = Vec::from_iter((0..kinds.len()).filter(|&j| kinds[j] == ColumnKind::Dates));
    if let [j] = dates[..]
        && choices.kernel.is_none()
        && choices.structure != Some(false)
        && !choices.label_columns(kinds.len()).contains(&j)
        && !column(cells, j).iter().any(|day| day.is_nan())
    {
        choices.time.get_or_insert(j);
    }
}

/// The x of a model: `cells` with their gaps filled, and an indicator for each column of numbers that
/// has any. As a categorical column, it lets those rows have an offset, a shape and a noise of their own.
pub(super) fn encode(
    choices: &mut Choices,
    encoding: &mut Encoding,
    cells: DMatrix<f64>,
) -> Result<DMatrix<f64>> {
    if cells.is_empty() || !encoding.takes_gaps {
        encoding.indicated.clear();
        encoding.gap_levels.clear();
        return Ok(cells);
    }
    choices.validate(encoding.inputs)?;
    // A regression on degrees would put a place on the wrong side of the date line.
    let longitude = choices.sphere().map(|it| it.longitude);
    require_known("x", &cells, [choices.outputs, choices.exposure, choices.time, longitude])?;
    let is_empty = |&j: &usize| column(&cells, j).iter().all(|cell| cell.is_nan());
    if let Some(j) = (0..cells.ncols()).find(is_empty) {
        let reason = format!("every cell of {} is missing", choices.column_names.describe(j));
        return Err(Error::InvalidTable { reason });
    }
    encoding.learn_gaps(&cells, &choices.categorical);
    let filled = match encoding.indicated.is_empty() {
        true => cells.clone(),
        false => imputer(choices, &cells).filled(&cells),
    };
    choices.categorical.extend(encoding.inputs..encoding.width());
    let names = &mut choices.column_names.0;
    let of_indicators = encoding.indicated.iter().filter_map(|&j| names.get(j));
    names.extend(Vec::from_iter(of_indicators.map(|name| format!("{name} is missing"))));
    Ok(encoding.marked(filled, &cells))
}

/// The choices as they were before [`encode`].
pub(super) fn without_indicators(choices: &Choices, encoding: &Encoding) -> Choices {
    let mut choices = choices.clone();
    choices.categorical.retain(|&j| j < encoding.inputs);
    choices.column_names.0.truncate(encoding.inputs);
    // The only column of dates becomes time again wherever it can.
    let dates = (0..encoding.kinds.len()).filter(|&j| encoding.kinds[j] == ColumnKind::Dates);
    choices.time.take_if(|&mut time| dates.eq([time]));
    choices
}

pub(super) fn imputer(choices: &Choices, cells: &DMatrix<f64>) -> Imputer {
    let labels = Vec::from_iter(choices.categorical.iter().copied().chain(choices.outputs));
    Imputer::new(cells, &labels)
}

/// Refuses a gap in these columns, which say what a row measures, and any gap among too many columns.
pub(super) fn require_known(
    array: &'static str,
    cells: &DMatrix<f64>,
    columns: impl IntoIterator<Item = Option<usize>>,
) -> Result<()> {
    /// Filling gaps takes the cube of their number.
    const MOST_COLUMNS: usize = 1000;
    let is_within = cells.ncols() <= MOST_COLUMNS || !cells.iter().any(|cell| cell.is_nan());
    require(
        is_within,
        "the number of columns",
        cells.ncols() as f64,
        "at most 1,000 if a cell is missing",
    )?;
    columns.into_iter().flatten().try_for_each(|j| {
        match column(cells, j).iter().position(|cell| cell.is_nan()) {
            Some(row) => Err(Error::NotFinite { array, row, column: j, value: f64::NAN }),
            None => Ok(()),
        }
    })
}
