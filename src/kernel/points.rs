//! A borrowed set of points, as the tile methods receive it.

use std::ops::Range;

use nalgebra::DMatrix;

/// Some consecutive rows of an input matrix. Each coordinate is one contiguous slice.
#[derive(Debug, Clone, Copy)]
pub struct Points<'a> {
    values: &'a [f64],
    stride: usize,
    first: usize,
    len: usize,
    dimensions: usize,
}

impl<'a> Points<'a> {
    /// One point.
    #[must_use]
    pub fn single(point: &'a [f64]) -> Self {
        Self { values: point, stride: 1, first: 0, len: 1, dimensions: point.len() }
    }

    /// The number of points.
    #[must_use]
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no points.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of coordinates of each point.
    #[must_use]
    #[inline]
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// One coordinate of every point.
    ///
    /// # Panics
    /// If `dimension` is out of range, as indexing does.
    #[must_use]
    #[inline(always)]
    pub fn coordinate(&self, dimension: usize) -> &'a [f64] {
        &self.values[dimension * self.stride + self.first..][..self.len]
    }

    pub(crate) fn coordinate_or_empty(self, dimension: usize) -> &'a [f64] {
        if dimension < self.dimensions { self.coordinate(dimension) } else { &[] }
    }

    pub(crate) fn rows(self, range: Range<usize>) -> Self {
        debug_assert!(range.end <= self.len);
        Self { first: self.first + range.start, len: range.len(), ..self }
    }

    /// Their rows of the matrix that they are borrowed from.
    pub(crate) fn range(self) -> Range<usize> {
        self.first..self.first + self.len
    }

    /// Calls `visit` with the index and the coordinates of each point.
    pub(crate) fn for_each(self, mut visit: impl FnMut(usize, &[f64])) {
        let values = self.row_major();
        for i in 0..self.len {
            visit(i, &values[i * self.dimensions..][..self.dimensions]);
        }
    }

    /// Calls `visit` with each pair's position in a tile and its two points.
    pub(crate) fn for_each_pair(self, other: Self, mut visit: impl FnMut(usize, &[f64], &[f64])) {
        let values = self.row_major();
        other.for_each(|j, b| {
            for i in 0..self.len {
                visit(j * self.len + i, &values[i * self.dimensions..][..self.dimensions], b);
            }
        });
    }

    fn row_major(self) -> Vec<f64> {
        let mut values = vec![0.0; self.len * self.dimensions];
        for dimension in 0..self.dimensions {
            for (i, &value) in self.coordinate(dimension).iter().enumerate() {
                values[i * self.dimensions + dimension] = value;
            }
        }
        values
    }
}

impl<'a> From<&'a DMatrix<f64>> for Points<'a> {
    fn from(matrix: &'a DMatrix<f64>) -> Self {
        let (len, dimensions) = matrix.shape();
        Self { values: matrix.as_slice(), stride: len, first: 0, len, dimensions }
    }
}
