//! The gradient of Vecchia's likelihood, with the neighbours held.
//!
//! A conditional is the likelihood of a block less that of its neighbours N. With z = uᵀr and
//! a = K_NN⁻¹r_N for the residuals r, their weights ½(ααᵀ − K⁻¹) differ by ½(uvᵀ + vuᵀ), where
//! v = ½(z² − 1)u + za. Targets add their v.

use faer::MatRef;

use super::block::Block;
use super::conditionals::Conditionals;
use super::graph::Graph;
use super::precision::Precision;
use crate::kernel::Variance;
use crate::numerics::simd;
use crate::solver::summary::subtract_mean;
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
    beta: MatRef<'_, f64>,
    sums: &mut [f64],
) -> Vec<Variance> {
    let (graph, pieces) = (&*precision.graph, Vec::from_iter(precision.pieces()));
    let mut diagonal = vec![Variance::default(); system.len()];
    for round in pieces.chunks(ROUND) {
        let count = sums.len();
        let parts = graph.threads().map(round, |piece| part(system, graph, piece, beta, count));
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
    beta: MatRef<'_, f64>,
    hyperparameters: usize,
) -> Part {
    let Some(solved) = &piece.solved else {
        let mut room = piece.vectors.to_vec();
        let piece = Conditionals::new(
            system,
            graph,
            piece.range.clone(),
            system.columns.ncols(),
            &mut room,
        );
        return part(system, graph, &piece, beta, hyperparameters);
    };
    let (m, targets) = (graph.neighbors, system.targets);
    let whitened = subtract_mean(piece.whiten(graph, system.columns).as_ref(), beta);
    let mut block = Block::new(system, graph.width());
    let (mut u, mut v) = (vec![0.0; block.height()], vec![0.0; block.height()]);
    let mut part = Part {
        sums: vec![0.0; hyperparameters],
        diagonal: Vec::with_capacity(piece.vectors.len()),
    };
    let solved = solved.chunks_exact(m * system.columns.ncols());
    simd::run(
        #[inline(always)]
        || {
            for (i, ((rows, vector), solved)) in piece.iter(graph).zip(solved).enumerate() {
                let (z, times) =
                    (whitened.row(i), f64::from(graph.multiplicities[piece.range.start + i]));
                u[..=m].copy_from_slice(vector);
                v.fill(0.0);
                let excess: f64 = z.iter().map(|z| z * z - 1.0).sum();
                simd::add_scaled(&mut v, 0.5 * times * excess, vector);
                for (j, solved) in solved.chunks_exact(m).enumerate() {
                    let weight = match j.checked_sub(targets) {
                        None => z[j],
                        Some(term) => -(0..targets).map(|t| beta[(term, t)] * z[t]).sum::<f64>(),
                    };
                    simd::add_scaled(&mut v, times * weight, solved);
                }
                block.contract(rows, &u, &v, &mut part.sums);
                part.diagonal.extend(vector.iter().zip(&v).map(|(u, v)| u * v));
            }
        },
    );
    part
}
