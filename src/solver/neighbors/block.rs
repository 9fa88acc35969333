//! The kernel on the rows of one conditional.

use std::array::from_fn;
use std::ops::Range;

use nalgebra::DMatrix;

use super::index::select_into;
use crate::kernel::{Points, tiles};
use crate::numerics::threads::pieces;
use crate::solver::system::System;

/// Kernels are fastest on a multiple of this many rows.
const STRIP: usize = 8;

/// Walks the pairs below the diagonal of one block after another.
pub struct Block<'a> {
    system: &'a System<'a>,
    width: usize,
    /// The block's points, filled up to whole strips.
    x: DMatrix<f64>,
    tile: Vec<f64>,
}

impl<'a> Block<'a> {
    /// For blocks of this many rows.
    pub fn new(system: &'a System<'a>, width: usize) -> Self {
        let x = DMatrix::zeros(width.next_multiple_of(STRIP), system.x.ncols());
        Self { system, width, x, tile: Vec::new() }
    }

    /// Each band of columns is one tile, which starts at the row of its first column.
    fn bands(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let columns = (tiles::AREA / self.x.nrows() / STRIP).clamp(1, 2) * STRIP;
        pieces(0..(self.width - 1).next_multiple_of(STRIP), columns)
    }

    /// Visits each column but the last, with its entries below the diagonal.
    #[inline(always)]
    pub fn fill(&mut self, rows: &[u32], mut visit: impl FnMut(usize, &[f64])) {
        select_into(self.system.x, rows, &mut self.x);
        for band in self.bands() {
            let points = Points::from(&self.x);
            let below = points.rows(band.start..points.len());
            let tile = sized(&mut self.tile, below.len() * band.len());
            self.system.kernel.fill(below, points.rows(band.clone()), tile);
            for (j, column) in (band.start..self.width - 1).zip(tile.chunks_exact(below.len())) {
                visit(j, &column[j + 1 - band.start..self.width - band.start]);
            }
        }
    }

    /// Adds Σ (uᵢvⱼ + vᵢuⱼ) ∂kᵢⱼ over the pairs below the diagonal to `sums`.
    /// `u` and `v` must be filled up with zeros to [`height`](Self::height).
    #[inline(always)]
    pub fn contract(&mut self, rows: &[u32], u: &[f64], v: &[f64], sums: &mut [f64]) {
        select_into(self.system.x, rows, &mut self.x);
        for band in self.bands() {
            let points = Points::from(&self.x);
            let below = points.rows(band.start..points.len());
            let tile = sized(&mut self.tile, below.len() * band.len());
            for (j, column) in band.clone().zip(tile.chunks_exact_mut(below.len())) {
                let (u_j, v_j, first) = (u[j], v[j], band.start);
                let strips = column.as_chunks_mut::<STRIP>().0.iter_mut();
                for (out, start) in strips.zip((first..).step_by(STRIP)) {
                    // The band's own square holds each pair twice.
                    let mirrored = if start < band.end { 0.0 } else { u_j };
                    let (u, v) = (&u[start..][..STRIP], &v[start..][..STRIP]);
                    *out = from_fn(|i| u[i] * v_j + v[i] * mirrored);
                }
                column[j - first] = 0.0;
            }
            self.system.kernel.contract(below, points.rows(band), tile, sums);
        }
    }

    pub fn height(&self) -> usize {
        self.x.nrows()
    }
}

fn sized(buffer: &mut Vec<f64>, length: usize) -> &mut [f64] {
    buffer.resize(buffer.len().max(length), 0.0);
    &mut buffer[..length]
}
