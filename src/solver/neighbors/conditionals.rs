//! The distribution of each row given its neighbours.
//!
//! For a row i with neighbours N, let b = K_NN⁻¹K_Ni and d = Kᵢᵢ − K_iN b. Then u = (−b, 1)/√d turns
//! the values at N and i into an independent standard normal, and K⁻¹ ≈ Σ uuᵀ (Vecchia 1988).

use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;

use faer::Mat;
use nalgebra::DMatrix;

use super::graph::Graph;
use super::index::select_into;
use super::lanes::{LANES, Systems};
use crate::kernel::{Points, tiles};
use crate::numerics::matrix::{column, column_mut, copy_transposed};
use crate::numerics::simd;
use crate::numerics::threads::pieces;
use crate::solver::system::System;

/// Some consecutive conditionals of a graph, solved.
#[derive(Debug, Clone)]
pub struct Conditionals<'a> {
    pub range: Range<usize>,
    /// For each, u. It is not finite if the block is not positive definite.
    pub vectors: &'a [f64],
    /// For each, K_NN⁻¹B_N, column after column. It is empty unless the gradient needs it.
    pub solved: Cow<'a, [f64]>,
}

impl<'a> Conditionals<'a> {
    /// `vectors` is the room for their u. It also solves for that many of the system's columns.
    pub fn new(
        system: &System<'_>,
        graph: &Graph,
        range: Range<usize>,
        solved_columns: usize,
        vectors: &'a mut [f64],
    ) -> Self {
        let columns = Vec::from_iter((0..solved_columns).map(|j| column(system.columns, j)));
        Self::solving(system, graph, range, vectors, solved_columns, |_, side, row| {
            columns[side][row]
        })
    }

    /// The same for `count` other right-hand sides. `entry` takes the place of a conditional in the
    /// range, a side and a row.
    pub fn solving(
        system: &System<'_>,
        graph: &Graph,
        range: Range<usize>,
        vectors: &'a mut [f64],
        count: usize,
        entry: impl Fn(usize, usize, usize) -> f64,
    ) -> Self {
        let (m, width) = (graph.neighbors, graph.width());
        let (mut block, mut systems) = (Block::new(system, width), Systems::new(m, 1 + count));
        let mut unwritten = vectors.chunks_exact_mut(width);
        let mut solved = Vec::with_capacity(range.len() * m * count);
        let mut variances = vec![[0.0; LANES]; width];
        for (index, batch) in Vec::from_iter(graph.blocks(range.clone())).chunks(LANES).enumerate()
        {
            for (lane, &rows) in batch.iter().enumerate() {
                let own = rows[m];
                let used =
                    if rows[m - 1] == own { rows.partition_point(|&row| row != own) } else { m };
                // In loops of their own, the loads that miss the cache wait together.
                for (variance, &row) in variances.iter_mut().zip(rows) {
                    let entry = system.diagonal[row as usize];
                    variance[lane] = entry.signal + entry.noise;
                }
                for side in 0..count {
                    for (j, &row) in rows[..m].iter().enumerate() {
                        systems.column_mut(j)[width - j + side].0[lane] =
                            entry(index * LANES + lane, side, row as usize);
                    }
                }
                block.fill(rows, |j, below| {
                    let column = systems.column_mut(j);
                    column[0].0[lane] = variances[j][lane];
                    for (entry, &value) in column[1..].iter_mut().zip(below) {
                        entry.0[lane] = value;
                    }
                });
                decouple(&mut systems, lane, used..m);
            }
            let explained = systems.solve();
            for ((lane, own), u) in
                variances[m][..batch.len()].iter().enumerate().zip(&mut unwritten)
            {
                let scale = 1.0 / (own - explained.0[lane]).sqrt();
                (0..m).for_each(|i| u[i] = -scale * systems.side(0, i).0[lane]);
                u[m] = scale;
                for side in 1..=count {
                    solved.extend((0..m).map(|i| systems.side(side, i).0[lane]));
                }
            }
        }
        Self { range, vectors, solved: solved.into() }
    }

    /// The rows of each conditional, with its u.
    pub fn iter(&self, graph: &'a Graph) -> impl Iterator<Item = (&'a [u32], &'a [f64])> + use<'a> {
        graph.blocks(self.range.clone()).zip(self.vectors.chunks_exact(graph.width()))
    }

    /// uᵀB, with a row for each conditional.
    pub fn whiten(&self, graph: &Graph, system: &System<'_>) -> Mat<f64> {
        let columns = system.columns;
        let mut whitened = Mat::zeros(self.range.len(), columns.ncols());
        if let Some(transposed) = system.transposed() {
            let mut sums = Mat::zeros(columns.ncols(), self.range.len());
            simd::run(
                #[inline(always)]
                || {
                    for (i, (rows, u)) in self.iter(graph).enumerate() {
                        let sum = column_mut(sums.as_mut(), i);
                        for (&row, &u) in rows.iter().zip(u) {
                            simd::add_scaled(sum, u, column(transposed, row as usize));
                        }
                    }
                },
            );
            copy_transposed(whitened.as_mut(), sums.as_ref());
            return whitened;
        }
        for j in 0..columns.ncols() {
            for (i, (rows, u)) in self.iter(graph).enumerate() {
                whitened[(i, j)] = dot_at(u, rows, column(columns, j));
            }
        }
        whitened
    }

    /// The largest Σ uₖ²Kₖₖ. As uᵀKu = 1, its reciprocal is at least the least eigenvalue of that
    /// block's correlation matrix. NaN if a block is not positive definite.
    pub fn inverse_eigenvalue_bound(&self, system: &System<'_>, graph: &Graph) -> f64 {
        let of_block = |(rows, u): (&[u32], &[f64])| -> f64 {
            let variances = rows.iter().map(|&row| system.diagonal[row as usize]);
            variances.zip(u).map(|(v, u)| u * (v.signal + v.noise) * u).sum()
        };
        self.iter(graph).map(of_block).fold(0.0, |a, b| if b > a || b.is_nan() { b } else { a })
    }
}

/// Σ weightsₖ · values[rowsₖ].
#[inline(always)]
pub fn dot_at(weights: &[f64], rows: &[u32], values: &[f64]) -> f64 {
    weights.iter().zip(rows).map(|(weight, &row)| weight * values[row as usize]).sum()
}

/// Makes the unused places of one system independent of the rest, with a solution of 0.
fn decouple(systems: &mut Systems, lane: usize, unused: Range<usize>) {
    if unused.is_empty() {
        return;
    }
    for j in 0..unused.end {
        let column = systems.column_mut(j);
        let rows =
            if j < unused.start { unused.start - j..unused.end - j } else { 0..column.len() };
        column[rows].iter_mut().for_each(|entry| entry.0[lane] = 0.0);
        if j >= unused.start {
            column[0].0[lane] = 1.0;
        }
    }
}

/// Kernels are fastest on a multiple of this many rows.
const STRIP: usize = 8;

/// The kernel on the rows of one conditional after another. It walks the pairs below the diagonal.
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
