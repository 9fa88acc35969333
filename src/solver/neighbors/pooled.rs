//! Rows that the kernel cannot tell apart, pooled into one observation for predicting.
//!
//! Otherwise all the neighbours of a query could be repeats of one row, or lie in one tight cluster.
//! For exact repeats, their precision-weighted mean holds all that they say about the function.

use faer::Mat;
use nalgebra::DMatrix;

use super::index::{Index, scattered};
use crate::data::point;
use crate::kernel::{Variance, tiles};
use crate::numerics::statistics::spread_indices;
use crate::solver::system::System;

/// Across a cell, the function's variance is at most this share of the least noise.
const NEGLIGIBLE_SHARE: f64 = 0.05;

/// Unless there are fewer cells than this share of the rows, the rows serve as they are.
const WORTHWHILE_SHARE: f64 = 0.8;

#[derive(Debug)]
pub struct Pooled {
    pub index: Index,
    diagonal: Vec<Variance>,
    columns: Mat<f64>,
}

impl Pooled {
    /// `index` is that of the system's rows. `None` if few of them share a cell.
    pub fn new(system: &System<'_>, index: &Index) -> Option<Self> {
        let (width, dimensions) = (cell_width(system, index), index.metric.dimensions());
        let coordinates = |row| index.metric.coordinates(move |j| system.x[(row, j)]);
        // Rows with different labels never share a cell.
        let snapped = |(k, value): (usize, f64)| match width.filter(|_| k < index.tree.numbers()) {
            Some(width) => ((value / width).round() + 0.0).to_bits(),
            None => (value + 0.0).to_bits(),
        };
        let cells = (0..system.len()).flat_map(|row| coordinates(row).enumerate().map(snapped));
        let (cells, mut rows) = (Vec::from_iter(cells), Vec::from_iter(0..system.len()));
        let cell = |&row: &usize| &cells[row * dimensions..][..dimensions];
        rows.sort_by_key(cell);
        let groups = Vec::from_iter(rows.chunk_by(|a, b| cell(a) == cell(b)));
        if groups.len() as f64 > WORTHWHILE_SHARE * system.len() as f64 {
            return None;
        }
        let mut x = DMatrix::zeros(groups.len(), system.x.ncols());
        let mut columns = Mat::zeros(groups.len(), system.columns.ncols());
        let (mut noises, noise) = (Vec::new(), |row: usize| system.diagonal[row].noise);
        for (i, group) in groups.iter().enumerate() {
            let (first, rows) = (group[0], group.iter().copied());
            // Relative to the most precise row, no weight overflows.
            let least = rows.clone().map(noise).fold(f64::INFINITY, f64::min);
            let weight = |row| if noise(row) == least { 1.0 } else { least / noise(row) };
            let total: f64 = rows.clone().map(weight).sum();
            for j in 0..x.ncols() {
                let origin = system.x[(first, j)];
                let shift =
                    |row| weight(row) * index.metric.difference(j, origin, system.x[(row, j)]);
                x[(i, j)] = origin + rows.clone().map(shift).sum::<f64>() / total;
            }
            for j in 0..columns.ncols() {
                let terms = rows.clone().map(|row| weight(row) / total * system.columns[(row, j)]);
                columns[(i, j)] = terms.sum();
            }
            noises.push(least / total);
        }
        let mut diagonal = tiles::diagonal(system.kernel, (&x).into());
        diagonal.iter_mut().zip(noises).for_each(|(entry, noise)| entry.noise = noise);
        Some(Self {
            index: Index::new(&x, index.metric.clone(), scattered(x.nrows())),
            diagonal,
            columns,
        })
    }

    /// The system that they were made from, with the pooled rows in place of its rows.
    pub fn system<'a>(&'a self, of_rows: &System<'a>) -> System<'a> {
        let columns = self.columns.as_ref();
        System { x: &self.index.x, diagonal: &self.diagonal, columns, transposed: None, ..*of_rows }
    }
}

/// The widest cell, in the metric's coordinates, across which the function barely varies.
fn cell_width(system: &System<'_>, index: &Index) -> Option<f64> {
    /// The kernel need not be stationary, so it is tried at this many rows.
    const ANCHORS: usize = 16;
    let least_noise = system.diagonal.iter().map(|v| v.noise).fold(f64::INFINITY, f64::min);
    let rows = spread_indices(system.len(), ANCHORS);
    let extent = Vec::from_iter(system.x.column_iter().map(|values| values.max() - values.min()));
    let is_negligible = |&width: &f64| {
        rows.iter().all(|&row| {
            let a = point(system.x, row);
            let b = index.metric.shifted(&a, width, &extent);
            let [aa, bb, ab] =
                [(&a, &a), (&b, &b), (&a, &b)].map(|(a, b)| system.kernel.value(a, b));
            (aa + bb) * (1.0 + f64::EPSILON) - 2.0 * ab <= NEGLIGIBLE_SHARE * least_noise
        })
    };
    // The coordinates have a deviation of 1 at most.
    (-40..0).map(|power| 2f64.powi(power)).take_while(is_negligible).last()
}
