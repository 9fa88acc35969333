//! The format's version, its checksum and its matrices.
//!
//! Formats that do not describe themselves rely on the order of fields and of enum variants. So
//! within a version, every type that is saved keeps its fields and gains variants only at the end.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::data::require_finite;
use crate::error::{Error, Result};

const NEWEST: u32 = 1;

/// The first field of whatever is saved, so that a newer file is refused before it is misread.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Version;

impl TryFrom<u32> for Version {
    type Error = Error;

    fn try_from(found: u32) -> Result<Self> {
        if found == NEWEST { Ok(Self) } else { Err(Error::UnknownFormat { found, newest: NEWEST }) }
    }
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        NEWEST
    }
}

pub fn ensure(valid: bool, reason: &str) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::InvalidSave { reason: reason.to_owned() }) }
}

/// 2⁶⁴ over the golden ratio. Modulo a power of two, any two changes of sign would cancel.
const MODULUS: u64 = 0x9e37_79b9_7f4a_7c15;

/// A weighted sum of the bits of numbers. Unlike a hash, it can forgive a text format for changing
/// their last digits.
#[derive(Default)]
pub struct Checksum {
    sum: u64,
    count: u64,
    tolerance: u64,
}

impl Checksum {
    pub fn add(&mut self, numbers: impl IntoIterator<Item = f64>) {
        for number in numbers {
            // A weight that varies shows an exchange of two numbers.
            let weight = self.count % 1021 + 1;
            let term = u128::from(weight) * u128::from((number + 0.0).to_bits());
            self.sum = ((u128::from(self.sum) + term) % u128::from(MODULUS)) as u64;
            self.tolerance += 4 * weight;
            self.count += 1;
        }
    }

    pub fn add_text(&mut self, text: &str) {
        self.add(text.bytes().map(f64::from));
    }

    /// In halves, so that the last digit of a large one counts too.
    pub fn add_integers(&mut self, integers: impl IntoIterator<Item = u64>) {
        self.add(integers.into_iter().flat_map(|i| [(i >> 32) as u32, i as u32]).map(f64::from));
    }

    pub fn add_optional(&mut self, integer: Option<u64>) {
        self.add_integers([u64::from(integer.is_some()), integer.unwrap_or(0)]);
    }

    /// As text, which no format rounds.
    pub fn finish(&self) -> String {
        format!("{:016x}", self.sum)
    }

    pub fn verify(&self, saved: &str) -> Result<()> {
        let close = |saved: u64| {
            let gap = self.sum.abs_diff(saved);
            saved < MODULUS && gap.min(MODULUS - gap) <= self.tolerance
        };
        ensure(
            u64::from_str_radix(saved, 16).is_ok_and(close),
            "they do not match their checksum, so they were edited or damaged",
        )
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMatrix {
    rows: usize,
    columns: usize,
    column_major: Vec<f64>,
}

impl SavedMatrix {
    pub fn new(matrix: &DMatrix<f64>) -> Self {
        Self {
            rows: matrix.nrows(),
            columns: matrix.ncols(),
            column_major: matrix.as_slice().to_vec(),
        }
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
        require_finite(array, rows, column_major)?;
        Ok(DMatrix::from_column_slice(rows, columns, column_major))
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add([self.rows as f64]);
        checksum.add(self.column_major.iter().copied());
    }
}
