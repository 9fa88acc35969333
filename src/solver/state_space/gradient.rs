//! The gradient of the likelihood, in one backward pass.

use faer::MatMut;

use super::block::{Adjoints, Block};
use super::dynamics::{Tables, Term};
use super::features::Features;
use super::filtered::Filtered;
use super::lanes::{BLOCK, Lanes, add_product, table};
use super::process::Cell;
use super::recursion::Pass;
use super::series::{Keep, Series};
use crate::kernel::Variance;
use crate::kernel::markov::Primitive;
use crate::numerics::matrix::{column, copy};
use crate::numerics::simd;
use crate::solver::coefficients::Coefficients;
use crate::solver::system::System;

/// Rows this many decay times apart are uncorrelated, far below rounding.
const DECAY_TIMES: f64 = 100.0;

/// See [`Factor::into_gradient`](crate::solver::Factor::into_gradient).
pub fn gradient(
    series: &Series,
    system: &System<'_>,
    filtered: &Filtered,
    coefficients: Coefficients<'_>,
    sums: &mut [f64],
) -> Vec<Variance> {
    let (targets, beta) = (system.targets, coefficients.beta);
    let (spread, columns) =
        (coefficients.spread(system.columns), targets + coefficients.integrated());
    let start = series.zero_state(columns);
    let mut blocks = vec![series.block(columns, Keep::Past); filtered.segments];
    let mut forward = series.zero_state(system.columns.ncols()).repeat(filtered.segments);
    let Tables { transitions, features, .. } = series.dynamics.tables();
    let mut adjoints =
        Adjoints { targets, transitions, as_earlier: table(series.states()), as_later: features };
    let mut of_terms = Vec::from_iter(series.dynamics.terms.iter().map(TermGradient::new));
    let mut weights = vec![Variance::default(); system.len()];
    let mut band_weights = table(filtered.segments);
    let mut band_sums = vec![0.0; system.len().div_ceil(BLOCK) * sums.len()];
    filtered.backward(series).run(start, &mut |band, backward| {
        // The filter is linear, so the state of R follows from that of B.
        filtered.checkpoints.load(band, &mut forward[..band.segments * filtered.end.len()]);
        let means = &mut forward[band.segments * series.stationary.len()..];
        combine_means(coefficients, band.segments * series.recursion.width(), means);
        let forward = &mut forward[..backward.len()];
        series.load(system, band, &mut blocks, |j, positions| {
            if let Some(j) = j.checked_sub(targets) {
                return series.order.gather(column(spread.as_ref(), j), positions, 0.0, |&it| it);
            }
            let mut residuals = series.column(system, j, positions.clone());
            for (i, beta) in beta.col(j).iter().enumerate() {
                simd::add_scaled(
                    &mut residuals,
                    -beta,
                    &series.column(system, targets + i, positions.clone()),
                );
            }
            residuals
        });
        series.filter_loaded(band, forward, &mut blocks);
        let sums = &mut band_sums[band.first * sums.len()..][..sums.len()];
        sums.fill(0.0);
        for (block, own) in blocks[..band.segments].iter_mut().zip(&mut band_weights).rev() {
            adjoints.transitions.fill([0.0; BLOCK]);
            series.recursion.run(
                band.segments,
                Pass::Backward { state: backward, block, adjoints: Some(&mut adjoints) },
            );
            of_terms.iter_mut().for_each(|term| term.add(&block.tables, &mut adjoints, sums));
            *own = diagonal_weights(block, targets);
        }
        let write = |row: usize, weight| weights[row] = Variance { signal: weight, noise: weight };
        band.scatter(&series.order, system.len(), &band_weights, |own| own, write);
    });
    band_sums.chunks(sums.len()).for_each(|part| simd::add_scaled(sums, 1.0, part));
    weights
}

/// Replaces the filter's means for B, each of this length, by those for R.
fn combine_means(coefficients: Coefficients<'_>, length: usize, means: &mut [f64]) {
    let beta = coefficients.beta;
    let (of_targets, of_basis) = means.split_at_mut(length * beta.ncols());
    for (mean, beta) in of_targets.chunks_exact_mut(length).zip(beta.col_iter()) {
        let terms = beta.iter().zip(of_basis.chunks(length));
        terms.for_each(|(beta, it)| simd::add_scaled(mean, -beta, it));
    }
    if coefficients.integrated() > 0 {
        let of_basis = &mut of_basis[..length * beta.nrows()];
        let of_basis = MatMut::from_column_major_slice_mut(of_basis, length, beta.nrows());
        let spread = coefficients.spread(of_basis.as_ref());
        copy(of_basis, spread.as_ref());
    }
}

/// ½(|α|² − tK⁻¹ᵢᵢ).
fn diagonal_weights(block: &Block, targets: usize) -> Lanes {
    let mut weights = [0.0; BLOCK];
    for (j, alpha) in block.columns.iter().enumerate() {
        let inverse = if j < targets { &block.inverse_diagonal } else { &[0.0; BLOCK] };
        for i in 0..BLOCK {
            weights[i] += 0.5 * (alpha[i] * alpha[i] - inverse[i]);
        }
    }
    weights
}

/// One term's part in the gradient.
struct TermGradient<'a> {
    term: &'a Term,
    /// The covariance of each state of its process with the first.
    covariances: Vec<f64>,
    /// The time at the end of the next block, with each gap capped at [`DECAY_TIMES`]. A period's
    /// derivative is in proportion to differences of time, which raw times would lose to cancellation.
    compressed_time: f64,
}

impl<'a> TermGradient<'a> {
    fn new(term: &'a Term) -> Self {
        let with_first = |row| term.variance * term.process.covariance(Cell { row, column: 0 });
        Self {
            term,
            covariances: (0..term.process.states()).map(with_first).collect(),
            compressed_time: 0.0,
        }
    }

    fn add(&mut self, tables: &Tables, adjoints: &mut Adjoints, sums: &mut [f64]) {
        let Term { parts, process, features, spans, .. } = self.term;
        let own = spans.transitions.clone();
        let (transitions, weights) = (&tables.transitions[own.clone()], &adjoints.transitions[own]);
        process.contract(&tables.gaps, transitions, weights, sums);

        let values = &tables.features[spans.features.clone()];
        let weights = &mut adjoints.as_later[spans.features.clone()];
        let copies = adjoints.as_earlier[spans.states.clone()].chunks_exact(self.covariances.len());
        let by_variance = simd::run(
            #[inline(always)]
            || {
                let mut total = [0.0; BLOCK];
                for ((of_states, values), weights) in copies.zip(values).zip(&mut *weights) {
                    let mut as_earlier = [0.0; BLOCK];
                    for (of_state, &covariance) in of_states.iter().zip(&self.covariances) {
                        simd::add_scaled(&mut as_earlier, covariance, of_state);
                    }
                    add_product(&mut total, &as_earlier, values);
                    simd::add_scaled(weights, 1.0, &as_earlier);
                }
                simd::sum(&total)
            },
        );
        for part in parts {
            if matches!(part.primitive, Primitive::Constant { .. } | Primitive::Linear { .. })
                && let Some(first) = part.first
            {
                sums[first] += by_variance;
            }
        }
        if !matches!(features, Features::One) {
            let (memory, mut compressed_times) = (DECAY_TIMES / process.decay_rate(), [0.0; BLOCK]);
            for (time, gap) in compressed_times.iter_mut().zip(&tables.gaps).rev() {
                *time = self.compressed_time;
                self.compressed_time -= gap.min(memory);
            }
            features.contract(&tables.times, &compressed_times, values, weights, sums);
        }
    }
}
