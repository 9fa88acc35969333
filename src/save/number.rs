//! Numbers and matrices in forms that every serde format can hold.

use std::fmt;

use nalgebra::DMatrix;
use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::checksum::Checksum;
use super::format::ensure;
use crate::data::require_finite;
use crate::error::Result;

/// A saved `f64`: itself, or [`Exact`].
pub trait Number: Copy + From<f64> + Into<f64> {}

impl<N: Copy + From<f64> + Into<f64>> Number for N {}

pub fn converted<A: Number, B: Number>(numbers: &[A]) -> Vec<B> {
    numbers.iter().map(|&number| B::from(number.into())).collect()
}

/// A number that may be a label, which a change of its last digit would turn into another label.
///
/// Some parsers of text formats make such changes, so there it is a string.
#[derive(Debug, Clone, Copy)]
pub struct Exact(f64);

impl From<f64> for Exact {
    fn from(number: f64) -> Self {
        Self(number)
    }
}

impl From<Exact> for f64 {
    fn from(Exact(number): Exact) -> Self {
        number
    }
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&format_args!("{:?}", self.0))
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            // Inside a tagged enum or a flattened field, a binary format claims to be a text too.
            deserializer.deserialize_any(Reader)
        } else {
            deserializer.deserialize_f64(Reader)
        }
    }
}

struct Reader;

impl Visitor<'_> for Reader {
    type Value = Exact;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a floating-point number, or a string that holds one")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Exact, E> {
        Ok(Exact(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Exact, E> {
        text.parse().map(Exact).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// A limit, lowered to the largest integer that TOML and BSON have. Nothing reaches either.
pub fn capped(limit: u64) -> u64 {
    limit.min(i64::MAX as u64)
}

pub fn capped_count(limit: usize) -> usize {
    capped(limit as u64) as usize
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMatrix<N = f64> {
    rows: usize,
    columns: usize,
    column_major: Vec<N>,
}

impl SavedMatrix {
    pub fn migrate(&self) -> SavedMatrix<Exact> {
        let Self { rows, columns, ref column_major } = *self;
        SavedMatrix { rows, columns, column_major: converted(column_major) }
    }
}

impl<N: Number> SavedMatrix<N> {
    pub fn new(matrix: &DMatrix<f64>) -> Self {
        Self {
            rows: matrix.nrows(),
            columns: matrix.ncols(),
            column_major: converted(matrix.as_slice()),
        }
    }

    pub fn len(&self) -> usize {
        self.column_major.len()
    }

    pub fn restore(&self, array: &'static str) -> Result<DMatrix<f64>> {
        let Self { rows, columns, ref column_major } = *self;
        let reason = format!(
            "{array} is said to be {rows} × {columns}, but has {} values",
            column_major.len()
        );
        ensure(
            !column_major.is_empty() && rows.checked_mul(columns) == Some(column_major.len()),
            &reason,
        )?;
        let matrix = DMatrix::from_vec(rows, columns, converted(column_major));
        require_finite(array, rows, matrix.as_slice())?;
        Ok(matrix)
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add([self.rows as f64]);
        checksum.add(self.column_major.iter().map(|&number| number.into()));
    }
}
