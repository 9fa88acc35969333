//! The filter over a whole series, and the smoother back over it.

use faer::{Mat, MatMut};

use super::block::{Band, Block, State};
use super::lanes::{BLOCK, lanes};
use super::recursion::Pass;
use super::series::{Keep, Series};
use super::sweep::{Direction, States, Sweep, Swept};
use crate::numerics::matrix::column_mut;
use crate::numerics::simd;
use crate::solver::summary::{Gram, Summary};
use crate::solver::system::System;

#[derive(Debug, Clone)]
pub struct Filtered {
    /// The state before each block.
    pub checkpoints: States,
    pub end: State,
    pub summary: Summary,
    /// The segments that could run side by side.
    pub segments: usize,
    /// The index of the last block, to which further rows are added, and the summary before it.
    last: usize,
    before_last: Summary,
}

impl Filtered {
    pub fn new(series: &Series, system: &System<'_>) -> Self {
        let columns = system.columns.ncols();
        let summary = Summary::zeros(columns, system.targets);
        Self::from_block(series, system, 0, series.prior_state(columns), summary)
    }

    fn from_block(
        series: &Series,
        system: &System<'_>,
        first: usize,
        state: State,
        mut summary: Summary,
    ) -> Self {
        let (columns, blocks) = (system.columns.ncols(), first..system.len().div_ceil(BLOCK));
        // The products of many functions would take more room, block by block, than L⁻¹B does.
        let is_wide = columns - system.targets > Gram::NARROW;
        let mut whitened = Mat::zeros(if is_wide { blocks.len() * BLOCK } else { 0 }, columns);
        let products = if is_wide { 0 } else { (columns - system.targets) * columns };
        let count = 1 + system.targets + products;
        let (mut sums, last) = (vec![0.0; blocks.len() * count], blocks.end - 1);
        let sweep = Sweep::forward(series, blocks);
        let mut blocks = vec![series.block(columns, Keep::Nothing); sweep.segments];
        let Swept { checkpoints, end, segments } = sweep.run(state, &mut |band, state| {
            let sums = &mut sums[(band.first - first) * count..][..count];
            sums.fill(0.0);
            series.filter(system, band, state, &mut blocks);
            for (block, index) in blocks.iter().zip(band.indices()) {
                add_sums(block, system.targets, sums);
                if is_wide {
                    whiten(block, whitened.subrows_mut((index - first) * BLOCK, BLOCK));
                }
            }
        });
        let (earlier, of_last) = sums.split_at(sums.len() - count);
        earlier.chunks(count).for_each(|sums| add_to_summary(sums, &mut summary));
        let mut before_last = summary.clone();
        add_to_summary(of_last, &mut summary);
        if is_wide {
            let (earlier, of_last) = whitened.split_at_row(whitened.nrows() - BLOCK);
            before_last.gram.basis += Gram::of(earlier, system.targets).basis;
            summary.gram.basis = &before_last.gram.basis + Gram::of(of_last, system.targets).basis;
        }
        Self { checkpoints, end, summary, segments, last, before_last }
    }

    /// The filter from the last block on, once there are further rows.
    pub fn continuation(&self, series: &Series, system: &System<'_>) -> Self {
        let state = self.checkpoints.get(self.last).to_vec();
        Self::from_block(series, system, self.last, state, self.before_last.clone())
    }

    pub fn extend(&mut self, mut more: Self) {
        self.checkpoints.replace_from(self.last, &more.checkpoints);
        std::mem::swap(&mut self.checkpoints, &mut more.checkpoints);
        *self = Self { segments: self.segments, ..more };
    }

    /// The sweep from the last row to the first.
    pub fn backward<'a>(&self, series: &'a Series) -> Sweep<'a> {
        Sweep {
            series,
            direction: Direction::Backward,
            blocks: 0..self.last + 1,
            segments: self.segments,
        }
    }

    /// The backward state after each block. `visit` sees each smoothed band, the last time exactly.
    pub fn smooth(
        &self,
        series: &Series,
        system: &System<'_>,
        visit: &mut dyn FnMut(Band, &[Block]),
    ) -> States {
        let start = series.zero_state(system.columns.ncols());
        let mut blocks = vec![series.block(system.columns.ncols(), Keep::Gains); self.segments];
        let mut forward = start.repeat(self.segments);
        let swept = self.backward(series).run(start, &mut |band, state| {
            let forward = &mut forward[..state.len()];
            self.checkpoints.load(band, forward);
            series.filter(system, band, forward, &mut blocks);
            for block in blocks[..band.segments].iter_mut().rev() {
                series
                    .recursion
                    .run(band.segments, Pass::Backward { state, block, adjoints: None });
            }
            visit(band, &blocks);
        });
        swept.checkpoints
    }

    pub fn inverse_diagonal(&self, series: &Series, system: &System<'_>) -> Vec<f64> {
        let mut entries = vec![0.0; system.len()];
        self.smooth(series, system, &mut |band, blocks| {
            let write = |row, value| entries[row] = value;
            band.scatter(&series.order, system.len(), blocks, |it| &it.inverse_diagonal, write);
        });
        entries
    }

    /// K⁻¹B.
    pub fn solved(&self, series: &Series, system: &System<'_>) -> Mat<f64> {
        let mut solved = Mat::zeros(system.len(), system.columns.ncols());
        self.smooth(series, system, &mut |band, blocks| {
            for j in 0..solved.ncols() {
                let out = column_mut(solved.as_mut(), j);
                band.scatter(
                    &series.order,
                    out.len(),
                    blocks,
                    |block| &block.columns[j],
                    |row, value| out[row] = value,
                );
            }
        });
        solved
    }
}

/// Writes a filtered block's rows of L⁻¹B, where K = LLᵀ.
fn whiten(block: &Block, mut out: MatMut<'_, f64>) {
    let scales = lanes(|i| 1.0 / block.innovation_variances[i].sqrt());
    for (j, innovations) in block.columns.iter().enumerate() {
        column_mut(out.as_mut(), j).copy_from_slice(&lanes(|i| scales[i] * innovations[i]));
    }
}

/// Adds a filtered block's part of ln det K, of each target's form, and of the basis's products
/// if `sums` has room for them.
/// A variance without a logarithm gives NaN.
fn add_sums(block: &Block, targets: usize, sums: &mut [f64]) {
    let Block { innovation_variances, noise, columns, .. } = block;
    simd::run_with_math(
        #[inline(always)]
        |math| {
            sums[0] += simd::sum(&lanes(
                #[inline(always)]
                |i| {
                    let is_normal = (innovation_variances[i] >= f64::MIN_POSITIVE)
                        & (innovation_variances[i] <= f64::MAX);
                    let ln = if is_normal { math.ln(innovation_variances[i]) } else { f64::NAN };
                    if noise[i] == f64::INFINITY { 0.0 } else { ln }
                },
            ));
            let (forms, products) = sums[1..].split_at_mut(targets);
            let mut products = products.iter_mut();
            for (j, innovations) in columns.iter().enumerate() {
                let weighted = lanes(|i| innovations[i] / innovation_variances[i]);
                if j < targets {
                    forms[j] += simd::dot(&weighted, innovations);
                }
                for (basis, product) in columns[targets..].iter().zip(&mut products) {
                    *product += simd::dot(&weighted, basis);
                }
            }
        },
    );
}

fn add_to_summary(sums: &[f64], Summary { gram, log_determinant, .. }: &mut Summary) {
    let (forms, products) = sums[1..].split_at(gram.targets.len());
    *log_determinant += sums[0];
    simd::add_scaled(&mut gram.targets, 1.0, forms);
    let basis = gram.basis.nrows();
    products
        .iter()
        .enumerate()
        .for_each(|(k, product)| gram.basis[(k % basis, k / basis)] += product);
}
