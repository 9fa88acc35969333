//! The gradient of Vecchia's likelihood, with the neighbours held.
//!
//! A conditional is the likelihood of a block less that of its neighbours N. With z = uᵀr and
//! a = K_NN⁻¹r_N for the residuals r, their weights ½(ααᵀ − K⁻¹) differ by ½(uvᵀ + vuᵀ), where
//! v = ½(z² − 1)u + za. Each column of the R of [`Coefficients`] adds its z²u/2 + za, and each target
//! its −u/2. The sum of the za is linear in B, so a wide B needs only one solve for each conditional.

use std::borrow::Cow;

use faer::{Mat, MatRef};

use super::conditionals::{Block, Conditionals};
use super::graph::Graph;
use super::precision::Precision;
use crate::kernel::Variance;
use crate::numerics::matrix::{add_row_dots, column, copy_transposed};
use crate::numerics::simd;
use crate::solver::coefficients::Coefficients;
use crate::solver::system::System;

/// The pieces whose results are held at once.
const ROUND: usize = 256;

/// What some conditionals add to the gradient.
struct Part {
    sums: Vec<f64>,
    /// The weight on the diagonal, for each row of each block.
    diagonal: Vec<f64>,
}

/// As [`Factor::into_gradient`](crate::solver::factor::Factor::into_gradient).
pub fn gradient(
    system: &System<'_>,
    precision: &Precision,
    coefficients: Coefficients<'_>,
    sums: &mut [f64],
) -> Vec<Variance> {
    let (graph, pieces) = (&*precision.graph, Vec::from_iter(precision.pieces()));
    let mut diagonal = vec![Variance::default(); system.len()];
    for round in pieces.chunks(ROUND) {
        let count = sums.len();
        let parts =
            graph.threads().map(round, |piece| part(system, graph, piece, coefficients, count));
        for (piece, part) in round.iter().zip(parts) {
            simd::add_scaled(sums, 1.0, &part.sums);
            for (&row, weight) in graph.blocks(piece.range.clone()).flatten().zip(part.diagonal) {
                diagonal[row as usize].signal += weight;
            }
        }
    }
    diagonal.iter_mut().for_each(|weight| weight.noise = weight.signal);
    diagonal
}

fn part(
    system: &System<'_>,
    graph: &Graph,
    piece: &Conditionals<'_>,
    coefficients: Coefficients<'_>,
    hyperparameters: usize,
) -> Part {
    let (m, targets) = (graph.neighbors, system.targets);
    let whitened = coefficients.combine(piece.whiten(graph, system).as_ref());
    let solved = solve_for_weights(
        system,
        graph,
        piece,
        coefficients.distribute(whitened.as_ref()).as_ref(),
    );
    let mut excess = vec![-(targets as f64); whitened.nrows()];
    add_row_dots(&mut excess, 1.0, whitened.as_ref(), whitened.as_ref());
    let mut block = Block::new(system, graph.width());
    let (mut u, mut v) = (vec![0.0; block.height()], vec![0.0; block.height()]);
    let mut part = Part {
        sums: vec![0.0; hyperparameters],
        diagonal: Vec::with_capacity(piece.vectors.len()),
    };
    simd::run(
        #[inline(always)]
        || {
            for (i, ((rows, vector), solved)) in piece.iter(graph).zip(solved.chunks(m)).enumerate()
            {
                let times = f64::from(graph.multiplicities[piece.range.start + i]);
                u[..=m].copy_from_slice(vector);
                v.fill(0.0);
                simd::add_scaled(&mut v, 0.5 * times * excess[i], vector);
                simd::add_scaled(&mut v, times, solved);
                block.contract(rows, &u, &v, &mut part.sums);
                part.diagonal.extend(vector.iter().zip(&v).map(|(u, v)| u * v));
            }
        },
    );
    part
}

/// K_NN⁻¹B_N w for one conditional after another, where each has a row w of `weights`.
fn solve_for_weights(
    system: &System<'_>,
    graph: &Graph,
    piece: &Conditionals<'_>,
    weights: MatRef<'_, f64>,
) -> Vec<f64> {
    let (m, range) = (graph.neighbors, piece.range.clone());
    if let Some(transposed) = system.transposed() {
        let mut of_conditionals = Mat::zeros(weights.ncols(), weights.nrows());
        copy_transposed(of_conditionals.as_mut(), weights);
        let entry = |i, _, row| {
            simd::run(
                #[inline(always)]
                || simd::dot(column(transposed, row), column(of_conditionals.as_ref(), i)),
            )
        };
        let mut room = piece.vectors.to_vec();
        return Conditionals::solving(system, graph, range, &mut room, 1, entry)
            .solved
            .into_owned();
    }
    let (mut of_columns, mut room) = (Cow::from(&*piece.solved), Vec::new());
    if of_columns.is_empty() {
        room.extend(piece.vectors);
        of_columns =
            Conditionals::new(system, graph, range, system.columns.ncols(), &mut room).solved;
    }
    let mut solved = vec![0.0; weights.nrows() * m];
    simd::run(
        #[inline(always)]
        || {
            let conditionals = solved.chunks_mut(m).zip(of_columns.chunks(m * weights.ncols()));
            for (i, (sum, of_columns)) in conditionals.enumerate() {
                for (j, of_column) in of_columns.chunks(m).enumerate() {
                    simd::add_scaled(sum, weights[(i, j)], of_column);
                }
            }
        },
    );
    solved
}
