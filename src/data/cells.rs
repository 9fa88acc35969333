//! What a column of text holds: numbers, dates or labels.
//!
//! Measurements that were taken for labels would give a poor model without a word, so a column that is
//! neither clearly one nor the other is an error.

use std::collections::BTreeSet;

use csv::StringRecord;

use super::dates::days;
use super::table::{Column, ColumnKind, invalid};
use crate::error::Result;

const MISSING: [&str; 2] = ["", "NA"];
/// In any letter case. Among labels these may be levels.
const MISSING_MEASUREMENTS: [&str; 4] = ["n/a", "#n/a", "nan", "null"];
/// More different numbers than this, beside a few words, are measurements.
const MOST_NUMBERED_LEVELS: usize = 12;
/// More different texts than this, which start with a digit and rarely repeat, are measurements too.
const MOST_RANKS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// One column of a file.
pub struct Cells<'a> {
    pub name: &'a str,
    pub texts: &'a StringRecord,
    /// The line of each cell.
    pub lines: &'a [usize],
}

pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

fn number_with_comma(text: &str) -> Option<f64> {
    number(&text.replace(',', ".")).filter(|_| !text.contains('.'))
}

fn is_missing_measurement(text: &str) -> bool {
    MISSING.contains(&text)
        || MISSING_MEASUREMENTS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether it is a class of numbers, such as `<25`, `25-29`, `65+` or `(0,5]`.
fn is_range(text: &str) -> bool {
    let is_pair = |(low, high)| number(low).and(number(str::trim(high))).is_some();
    text.starts_with(['<', '>', '≤', '≥', '['])
        || text.ends_with(['+', ']'])
        || text.split_once(['-', '–']).map(|(low, high)| (low.trim(), high)).is_some_and(is_pair)
}

/// Whether it is a number or a date, however it is written, as `12%` and `9/3/2024` are.
fn is_measurement(text: &str) -> bool {
    let has_only_digits = text.contains(char::is_numeric) && !text.contains(char::is_alphabetic);
    number(text).or_else(|| days(text)).is_some() || (has_only_digits && !is_range(text))
}

impl Cells<'_> {
    pub fn labels(&self) -> Column {
        let cells = self.texts.iter().map(|text| Some(text).filter(|it| !MISSING.contains(it)));
        Column::of_labels(self.name, &Vec::from_iter(cells))
    }

    pub fn column(&self, mark: DecimalMark) -> Result<Column> {
        let (kind, read, example): (_, fn(&str) -> Option<f64>, _) =
            if self.known().any(|text| days(text).is_some()) {
                (ColumnKind::Dates, days, "a date like 2024-03-09")
            } else if mark == DecimalMark::Comma {
                (ColumnKind::Numbers, number_with_comma, "a number like -1234,5")
            } else {
                (ColumnKind::Numbers, number, "a number like -1234.5 or a date like 2024-03-09")
            };
        let value = |(row, text): (usize, &str)| match is_missing_measurement(text) {
            true => Ok(f64::NAN),
            false => read(text).ok_or(row),
        };
        match self.texts.iter().enumerate().map(value).collect() {
            Ok(values) => Ok(Column { name: self.name.to_owned(), kind, values }),
            Err(row) if self.are_measurements() => Err(invalid(format!(
                "line {}, column {:?}: {:?} is not {example}; correct it, leave it empty, or name \
                 the column as one of labels",
                self.lines[row], self.name, &self.texts[row]
            ))),
            Err(_) => Ok(self.labels()),
        }
    }

    fn known(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().filter(|text| !is_missing_measurement(text))
    }

    /// A comma before three digits may part thousands, so it takes another to tell.
    pub fn has_decimal_commas(&self) -> bool {
        let tells = |text: &str| {
            let is_clear =
                |(whole, rest): (&str, &str)| rest.len() != 3 || ["0", "-0"].contains(&whole);
            text.split_once(',').is_some_and(is_clear)
        };
        self.known().any(tells) && self.known().all(|text| number_with_comma(text).is_some())
    }

    /// Whether a column with other cells than plain numbers was meant to measure something.
    fn are_measurements(&self) -> bool {
        let (measured, words): (Vec<_>, Vec<_>) = self.known().partition(|it| is_measurement(it));
        let distinct = |texts: &[&str]| BTreeSet::from_iter(texts).len();
        let (values, levels) = (distinct(&measured), distinct(&words));
        // Levels repeat, and a slip does not, unless it is a mark such as `?`.
        let is_mark = levels == 1 && !words[0].contains(char::is_alphanumeric);
        let is_slip = is_mark || (words.len() == 1 && !is_range(words[0]));
        let are_odd = measured.iter().any(|text| text.parse::<i64>().is_err());
        let are_most = measured.len() > words.len()
            && (words.is_empty() || is_slip || are_odd || 2 * values > measured.len() + 1);
        // Such as `12 kg` or `9 March 2024`.
        let have_units = levels > MOST_RANKS.max(words.len() / 2)
            && !words.iter().any(|text| is_range(text))
            && words.iter().all(|text| text.trim_start_matches('-').starts_with(char::is_numeric));
        are_most || have_units || values > MOST_NUMBERED_LEVELS.max(levels)
    }
}
