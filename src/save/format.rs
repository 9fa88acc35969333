//! The format's version, its checksum and its matrices.
//!
//! Formats that do not describe themselves rely on the order of fields and of enum variants. So
//! within a version, every type that is saved keeps its fields and gains variants only at the end.

use std::fmt;
use std::marker::PhantomData;

use nalgebra::DMatrix;
use serde::de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::data::require_finite;
use crate::error::{Error, Result};

const NEWEST: u32 = 1;

/// Whatever is saved, after the version of its format.
///
/// The contents of a newer file are left unread, and refused only on loading: some formats would
/// drop the message of an error in reading.
#[derive(Debug, Clone, Serialize)]
pub struct Versioned<T> {
    format: u32,
    contents: Option<T>,
}

impl<T> Versioned<T> {
    pub fn new(contents: T) -> Self {
        Self { format: NEWEST, contents: Some(contents) }
    }

    pub fn contents(&self) -> Result<&T> {
        if self.format != NEWEST {
            return Err(Error::UnknownFormat { found: self.format, newest: NEWEST });
        }
        let missing = || Error::InvalidSave { reason: "they have no contents".to_owned() };
        self.contents.as_ref().ok_or_else(missing)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Versioned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Versioned", &["format", "contents"], Reader(PhantomData))
    }
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<T> {
    type Value = Versioned<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved model or kernel")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let format = fields.next_element()?.ok_or_else(|| A::Error::missing_field("format"))?;
        let contents = if format == NEWEST { fields.next_element()?.flatten() } else { None };
        Ok(Versioned { format, contents })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (mut format, mut contents) = (None, None);
        while let Some(name) = fields.next_key::<String>()? {
            match &*name {
                "format" => format = Some(fields.next_value()?),
                "contents" if format.is_none_or(|format| format == NEWEST) => {
                    contents = fields.next_value()?
                }
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(Versioned { format: format.ok_or_else(|| A::Error::missing_field("format"))?, contents })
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
