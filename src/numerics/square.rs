//! Storage for the one large square matrix.

use faer::{MatMut, MatRef};

use crate::error::{Error, Result};

/// Values to a cache line.
const LINE: usize = 8;

/// A square matrix with aligned columns and some room to grow.
#[derive(Debug, Default)]
pub struct Square {
    values: Vec<f64>,
    capacity: usize,
}

impl Square {
    /// An odd number of lines, so that the entries of a row do not compete for one cache set.
    fn capacity_for(size: usize) -> usize {
        ((size + size / 64 + 4).div_ceil(LINE) | 1) * LINE
    }

    /// The memory that a matrix of this size takes.
    pub fn bytes_for(size: usize) -> u64 {
        (Self::capacity_for(size) as u64).saturating_pow(2).saturating_mul(8)
    }

    /// Zeros. The system supplies each page when it is first written, so on the thread that does.
    pub fn with_room_for(size: usize) -> Result<Self> {
        let capacity = Self::capacity_for(size);
        let values =
            bytemuck::try_zeroed_vec(capacity.saturating_mul(capacity).saturating_add(LINE))
                .map_err(|()| Error::OutOfMemory { bytes: Self::bytes_for(size) })?;
        Ok(Self { values, capacity })
    }

    pub fn bytes(&self) -> u64 {
        8 * self.values.len() as u64
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    fn first_aligned(&self) -> usize {
        self.values.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE)
    }

    /// The top left `size` × `size` corner.
    pub fn corner(&self, size: usize) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice_with_stride(
            &self.values[self.first_aligned()..],
            size,
            size,
            self.capacity,
        )
    }

    /// The same, to write to.
    pub fn corner_mut(&mut self, size: usize) -> MatMut<'_, f64> {
        let first = self.first_aligned();
        MatMut::from_column_major_slice_mut(
            &mut self.values[first..][..self.capacity * size],
            self.capacity,
            size,
        )
        .get_mut(..size, ..)
    }
}

impl Clone for Square {
    fn clone(&self) -> Self {
        // The copy has another alignment, so its entries start elsewhere.
        let mut copy = Self { values: vec![0.0; self.values.len()], capacity: self.capacity };
        if self.capacity > 0 {
            copy.corner_mut(self.capacity).copy_from(self.corner(self.capacity));
        }
        copy
    }
}
