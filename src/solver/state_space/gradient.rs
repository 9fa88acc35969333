//! The gradient of the likelihood, in one backward pass.

use faer::MatRef;

use super::block::{Adjoints, Block};
use super::dynamics::{Tables, Term};
use super::features::Features;
use super::lanes::{BLOCK, Lanes, add_product, table};
use super::process::Cell;
use super::series::{Keep, Series, positions};
use super::sweep::States;
use crate::kernel::Variance;
use crate::kernel::markov::Primitive;
use crate::numerics::matrix::column;
use crate::numerics::simd;
use crate::solver::system::System;

/// Rows this many decay times apart are uncorrelated, far below rounding.
const DECAY_TIMES: f64 = 100.0;

/// See [`Factor::into_gradient`](crate::solver::Factor::into_gradient).
pub fn gradient(
    series: &Series,
    system: &System<'_>,
    filtered: &States,
    beta: MatRef<'_, f64>,
    sums: &mut [f64],
) -> Vec<Variance> {
    let (targets, terms) = (system.targets, &series.dynamics.terms);
    let (size, width) = (series.stationary.len(), series.recursion.vector_length());
    let mut block = series.block(targets, Keep::Past);
    let mut basis = [0.0; BLOCK];
    let (mut forward, mut backward) = (series.zero_state(targets), series.zero_state(targets));
    let mut adjoints = Adjoints {
        transitions: block.tables.transitions.clone(),
        as_earlier: table(series.states()),
        as_later: block.tables.features.clone(),
    };
    let mut shares = Vec::from_iter(terms.iter().map(Share::new));
    let mut weights = vec![Variance::default(); system.len()];
    for index in (0..system.len().div_ceil(BLOCK)).rev() {
        // The filter is linear, so the residuals' state follows from that of B.
        let (of_targets, of_basis) = filtered.get(index).split_at(forward.len());
        forward.copy_from_slice(of_targets);
        series.load(system, index, &mut block);
        series.load_columns(system.columns, index, &mut block);
        for (i, of_basis) in of_basis.chunks_exact(width).enumerate() {
            let values = column(system.columns, targets + i);
            series.order.gather(values, index * BLOCK, &mut basis, |&value| value);
            for (j, mean) in forward[size..].chunks_exact_mut(width).enumerate() {
                simd::add_scaled(mean, -beta[(i, j)], of_basis);
                simd::add_scaled(&mut block.columns[j][..block.len], -beta[(i, j)], &basis);
            }
        }
        series.recursion.filter(&series.stationary, &mut forward, &mut block);

        // Only the last block is short, and it comes first, so the unused lanes are still 0.
        adjoints.transitions.fill([0.0; BLOCK]);
        series.recursion.smooth(&mut backward, &mut block, Some(&mut adjoints));
        shares.iter_mut().for_each(|share| share.add(&block.tables, &mut adjoints, sums));
        for (position, weight) in positions(index, system.len()).zip(diagonal_weights(&block)) {
            weights[series.order.row(position)] = Variance { signal: weight, noise: weight };
        }
    }
    weights
}

/// ½(α² − K⁻¹ᵢᵢ), summed over the targets.
fn diagonal_weights(block: &Block) -> Lanes {
    let mut weights = [0.0; BLOCK];
    for alpha in &block.columns {
        for i in 0..BLOCK {
            weights[i] += 0.5 * (alpha[i] * alpha[i] - block.inverse_diagonal[i]);
        }
    }
    weights
}

/// One term's part in the gradient.
struct Share<'a> {
    term: &'a Term,
    /// The covariance of each state of its process with the first.
    covariances: Vec<f64>,
    /// The time at the end of the next block, with every gap shortened to what the term remembers.
    /// A period's derivative is a sum of terms in proportion to it, which would otherwise cancel.
    clock: f64,
}

impl<'a> Share<'a> {
    fn new(term: &'a Term) -> Self {
        let with_first = |row| term.variance * term.process.covariance(Cell { row, column: 0 });
        Self { term, covariances: (0..term.process.states()).map(with_first).collect(), clock: 0.0 }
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
            if matches!(part.primitive, Primitive::Constant { .. } | Primitive::Linear { .. }) {
                sums[part.first] += by_variance;
            }
        }
        if !matches!(features, Features::One) {
            let (memory, mut clock) = (DECAY_TIMES / process.decay_rate(), [0.0; BLOCK]);
            for (time, gap) in clock.iter_mut().zip(&tables.gaps).rev() {
                *time = self.clock;
                self.clock -= gap.min(memory);
            }
            features.contract(&tables.times, &clock, values, weights, sums);
        }
    }
}
