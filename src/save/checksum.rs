//! A checksum that refuses an edited file.

use super::format::ensure;
use crate::error::Result;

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
    pub fn of(add: impl FnOnce(&mut Self)) -> Self {
        let mut checksum = Self::default();
        add(&mut checksum);
        checksum
    }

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

    /// Adds nothing for an empty field. The name tells its numbers from those of a neighbour.
    pub fn add_field(&mut self, name: &str, integers: impl IntoIterator<Item = usize>) {
        for integer in integers {
            self.add_text(name);
            self.add_integers([integer as u64]);
        }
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
        let reason =
            format!("their checksum is now {}, so they were edited or damaged", self.finish());
        ensure(u64::from_str_radix(saved, 16).is_ok_and(close), &reason)
    }
}
