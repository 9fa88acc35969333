//! From a CSV file to columns of text.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use unicode_normalization::UnicodeNormalization;

use super::cells::{Cells, DecimalMark, number};
use super::table::{Table, invalid};
use crate::error::{Error, Result};

/// The whole file is held in memory, with a few words for each cell.
const MOST_MEBIBYTES: u64 = 128;
const MOST_COLUMNS: usize = 10_000;

/// A record that is not blank.
struct Line {
    /// The line of the file that it starts on, counting from 1.
    number: usize,
    /// The byte that it starts at.
    start: usize,
    cells: StringRecord,
}

impl Table {
    /// Reads a UTF-8 file of up to 128 MiB and 10,000 columns, whose first line names the columns. It
    /// needs the feature `csv`.
    ///
    /// Empty cells and `NA` are missing. A column holds numbers or ISO dates if all its other cells
    /// are such, and otherwise labels. [The manual](crate::guide::tables) has the rules.
    ///
    /// # Errors
    /// If the file cannot be read, is too large or is no table, or if a column of measurements has a
    /// cell that is none. The error names the line and the column.
    pub fn from_csv(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_csv_with_labels(path, &[])
    }

    /// The same, where these columns hold labels whatever they look like, as numbered categories do.
    ///
    /// # Errors
    /// As for [`from_csv`](Self::from_csv), or if the file lacks one of the columns.
    pub fn from_csv_with_labels(path: impl AsRef<Path>, labels: &[&str]) -> Result<Self> {
        let path = path.as_ref();
        let table =
            read(path).and_then(|text| parse(&text, labels)).map_err(|error| match error {
                Error::InvalidTable { reason } => invalid(format!("{}: {reason}", path.display())),
                other => other,
            })?;
        labels.iter().try_for_each(|name| table.position(name).map(drop))?;
        Ok(table)
    }
}

fn unreadable(cause: impl Display) -> Error {
    invalid(cause.to_string())
}

fn read(path: &Path) -> Result<String> {
    let (limit, mut bytes) = (MOST_MEBIBYTES << 20, Vec::new());
    File::open(path)
        .and_then(|it| it.take(limit + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(invalid(format!("the file is larger than the limit of {MOST_MEBIBYTES} MiB")));
    }
    let text = String::from_utf8(bytes)
        .map_err(|cause| invalid(format!("the file must be saved as UTF-8 ({cause})")))?;
    // An accent may be written in two ways, and the reader counts only line feeds.
    let text = String::from_iter(text.nfc());
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn lines(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Line>> {
    let mut format = ReaderBuilder::new();
    format.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    let lines = format.from_reader(text.as_bytes()).into_records().map(|cells| {
        let cells = cells.map_err(unreadable)?;
        // A record has the position of the blank lines before it.
        let (line, start) = cells.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
        let blank = text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        Ok(Line { number: line as usize + blank, start, cells })
    });
    lines.filter(|line| !line.as_ref().is_ok_and(|line| line.width() == 0))
}

impl Line {
    /// The number of cells, without the empty ones that trailing separators make.
    fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }

    /// The reader lets an open quote take in all the lines after it.
    fn require_closed(&self, text: &str, delimiter: u8) -> Result<()> {
        let followed = format!("{}\nanother record", &text[self.start..]);
        match lines(&followed, delimiter).nth(1) {
            Some(_) => Ok(()),
            None => {
                Err(invalid(format!("line {} opens a quote that is never closed", self.number)))
            }
        }
    }

    /// The places of the columns that this header names.
    fn named_columns(&self) -> Result<Vec<usize>> {
        // R and pandas write the names of the rows first.
        let has_index = ["", "rownames"].contains(&&self.cells[0]);
        let places = Vec::from_iter(usize::from(has_index)..self.width());
        let names = || places.iter().map(|&j| &self.cells[j]);
        let fault = if places.len() > MOST_COLUMNS {
            format!("has more than the limit of {MOST_COLUMNS} columns")
        } else if 2 * names().filter_map(number).count() >= places.len() {
            "holds numbers, but the file must start with a header that names the columns".to_owned()
        } else if let Some(j) = places.iter().find(|&&j| self.cells[j].is_empty()) {
            format!("leaves column {} without a name", j + 1)
        } else {
            return Ok(places);
        };
        Err(invalid(format!("line {} {fault}", self.number)))
    }
}

fn parse(text: &str, labels: &[&str]) -> Result<Table> {
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(text.as_bytes()).map_err(unreadable)?;
    let delimiter = sniffed.dialect.delimiter;
    let mut lines = lines(text, delimiter);
    let header = lines.next().ok_or_else(|| unreadable("the file is empty"))??;
    let (places, width) = (header.named_columns()?, header.width());
    let (mut texts, mut numbers) = (vec![StringRecord::new(); places.len()], Vec::new());
    let mut last = None;
    for line in lines {
        let line = line?;
        if line.cells.len() < width || line.width() > width {
            line.require_closed(text, delimiter)?;
            let (number, found, first) = (line.number, line.cells.len(), header.number);
            return Err(invalid(format!(
                "line {number} has {found} cells, but the header on line {first} has {width}"
            )));
        }
        texts.iter_mut().zip(&places).for_each(|(column, &j)| column.push_field(&line.cells[j]));
        numbers.push(line.number);
        last = Some(line);
    }
    last.as_ref().unwrap_or(&header).require_closed(text, delimiter)?;
    let columns = places.iter().zip(&texts);
    let mut columns =
        columns.map(|(&j, texts)| Cells { name: &header.cells[j], texts, lines: &numbers });
    // One mark holds for the whole file, so that 1.500 beside 2,5 is never read as one and a half.
    let has_commas = |cells: Cells<'_>| !labels.contains(&cells.name) && cells.has_decimal_commas();
    let is_comma = delimiter != b',' && columns.clone().any(has_commas);
    let mark = if is_comma { DecimalMark::Comma } else { DecimalMark::Point };
    columns.try_fold(Table::new(), |table, cells| {
        table.with(if labels.contains(&cells.name) {
            cells.labels()
        } else {
            cells.column(mark)?
        })
    })
}
