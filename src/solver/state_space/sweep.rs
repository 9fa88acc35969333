//! Passes over a whole series. They keep one state for each block, and recompute the rest.

use faer::Mat;

use super::block::{Block, State};
use super::lanes::{BLOCK, Lanes, lanes};
use super::series::{Keep, Series, positions};
use crate::numerics::matrix::column_mut;
use crate::numerics::simd;
use crate::solver::summary::{Gram, Summary};
use crate::solver::system::System;

/// States of one length, one after another.
#[derive(Debug, Clone)]
pub struct States {
    values: Vec<f64>,
    length: usize,
}

impl States {
    pub fn get(&self, index: usize) -> &[f64] {
        &self.values[index * self.length..][..self.length]
    }

    /// Puts `more` in place of the states from `index` on.
    pub fn replace_from(&mut self, index: usize, more: &Self) {
        self.values.truncate(index * self.length);
        self.values.extend(&more.values);
    }
}

/// The filter's progress at the start of a block.
#[derive(Debug, Clone)]
pub struct Progress {
    pub index: usize,
    pub state: State,
    pub summary: Summary,
}

/// The result of filtering to the end.
#[derive(Debug, Clone)]
pub struct Filtered {
    /// The state before each block.
    pub checkpoints: States,
    /// From here, further rows can be filtered with the same rounding as if they had been there.
    pub last_block: Progress,
    pub end: Progress,
    /// The least pivot, as a share of its row's prior variance.
    pub least_pivot: f64,
}

impl Progress {
    pub fn start(series: &Series, system: &System<'_>) -> Self {
        let columns = system.columns.ncols();
        let gram = Gram::zeros(columns, system.targets);
        let summary = Summary { gram, log_determinant: 0.0, trace_residual: 0.0 };
        Self { index: 0, state: series.prior_state(columns), summary }
    }

    pub fn filter_to_end(mut self, series: &Series, system: &System<'_>) -> Filtered {
        let (blocks, length) = (system.len().div_ceil(BLOCK), self.state.len());
        let mut values = Vec::with_capacity((blocks - self.index) * length);
        let mut block = series.block(system.columns.ncols(), Keep::Nothing);
        let (mut last_block, mut least, mut priors) = (self.clone(), [1.0; BLOCK], [1.0; BLOCK]);
        while self.index < blocks {
            if self.index + 1 == blocks {
                last_block = self.clone();
            }
            values.extend(&self.state);
            series.filter(system, self.index, &mut self.state, &mut block);
            let first = self.index * BLOCK;
            series.order.gather(system.diagonal, first, &mut priors, |it| it.signal + it.noise);
            priors[block.len..].fill(1.0);
            add_to_summary(&mut self.summary, &block, &priors, &mut least);
            self.index += 1;
        }
        let least_pivot = least.into_iter().fold(1.0, f64::min);
        Filtered { checkpoints: States { values, length }, last_block, end: self, least_pivot }
    }
}

/// Also lowers `least` to each pivot's share of its prior variance, or to 0 if it has no logarithm.
fn add_to_summary(summary: &mut Summary, block: &Block, priors: &Lanes, least: &mut Lanes) {
    let Summary { gram, log_determinant, .. } = summary;
    simd::run_with_math(
        #[inline(always)]
        |math| {
            let pivots = &block.pivots;
            for i in 0..BLOCK {
                let is_normal = (pivots[i] >= f64::MIN_POSITIVE) & (pivots[i] <= f64::MAX);
                let share = if is_normal { pivots[i] / priors[i] } else { 0.0 };
                least[i] = if share < least[i] { share } else { least[i] };
            }
            *log_determinant += simd::sum(&lanes(
                #[inline(always)]
                |i| math.ln(pivots[i]),
            ));
            let targets = gram.targets.len();
            for (j, errors) in block.columns.iter().enumerate() {
                let weighted = lanes(|i| errors[i] / pivots[i]);
                if j < targets {
                    gram.targets[j] += simd::dot(&weighted, errors);
                }
                for (i, basis) in block.columns[targets..].iter().enumerate() {
                    gram.basis[(i, j)] += simd::dot(&weighted, basis);
                }
            }
        },
    );
}

/// Smooths back to the start, and returns the backward state after each block. `visit` sees each
/// smoothed block with its index.
pub fn smooth(
    series: &Series,
    system: &System<'_>,
    filtered: &States,
    mut visit: impl FnMut(usize, &Block),
) -> States {
    let (columns, length) = (system.columns.ncols(), filtered.length);
    let mut block = series.block(columns, Keep::Gains);
    let (mut forward, mut backward) = (series.zero_state(columns), series.zero_state(columns));
    let mut values = vec![0.0; filtered.values.len()];
    for (index, checkpoint) in values.chunks_exact_mut(length).enumerate().rev() {
        checkpoint.copy_from_slice(&backward);
        forward.copy_from_slice(filtered.get(index));
        series.filter(system, index, &mut forward, &mut block);
        series.recursion.smooth(&mut backward, &mut block, None);
        visit(index, &block);
    }
    States { values, length }
}

/// K⁻¹ times the system's columns, for which these are the filter's checkpoints.
pub fn solve(series: &Series, system: &System<'_>, filtered: &States) -> Mat<f64> {
    let mut solved = Mat::zeros(system.len(), system.columns.ncols());
    smooth(series, system, filtered, |index, block| {
        for (j, values) in block.columns.iter().enumerate() {
            let out = column_mut(solved.as_mut(), j);
            for (position, &value) in positions(index, system.len()).zip(values) {
                out[series.order.row(position)] = value;
            }
        }
    });
    solved
}
