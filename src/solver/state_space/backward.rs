//! The backward pass over one filtered block: K⁻¹B, the diagonal of K⁻¹, and the gradient.
//!
//! This is the modified Bryson–Frazier smoother, which inverts no covariance of the state. With N
//! and g from the later rows, a row of gain k, pivot d and error e has
//!
//! ```text
//! K⁻¹ᵢᵢ = 1/d + kᵀNk,   α = e/d − kᵀg,   r = K⁻¹ᵢᵢu − Nk,   N ← N − Nkuᵀ + urᵀ,   g ← g + αu.
//! ```
//!
//! The gradient sums ααᵀ − tK⁻¹ for t targets over pairs of rows. Over all the pairs that a gap
//! separates, the earlier rows enter only through their explained covariance S and their mean m, so
//! the weight of that gap's transition is g(m − SAᵀg)ᵀ + tNAS.

use super::algebra::{Transition, multiply, row, row_mut};
use super::block::{Adjoints, Block, share, share_mut};
use super::lanes::BLOCK;
use super::layout::{Layout, Link};

/// Takes `state` from after the block to before it. For `adjoints`, which must be 0, the columns
/// must be residuals and the block must have its past.
#[inline(always)]
pub fn smooth(
    layout: &impl Layout,
    state: &mut [f64],
    block: &mut Block,
    mut adjoints: Option<&mut Adjoints>,
) {
    let Block { len, tables, columns, pivots, inverse_diagonal, .. } = block;
    let (gains, past) = (&block.gains[..], &block.past[..]);
    let (future, responses) = (&mut block.future[..], &mut block.responses[..]);
    let (mut information, mut half) = (layout.matrix(), layout.matrix());
    let (information, half) = (information.as_mut(), half.as_mut());
    let (mut u, mut pull, mut response) = (layout.vector(), layout.vector(), layout.vector());
    let (u, pull, response) = (u.as_mut(), pull.as_mut(), response.as_mut());
    let (mut moved, mut mean) = (layout.vector(), layout.vector());
    let (mut by_v, mut by_u) = (layout.vector(), layout.vector());
    let (moved, mean, by_v, by_u) = (moved.as_mut(), mean.as_mut(), by_v.as_mut(), by_u.as_mut());
    let (stored, scores) = state.split_at_mut(information.len());
    let (transitions, features) = (&tables.transitions[..], &tables.features[..]);
    let (columns, size) = (&mut columns[..], information.len());
    let targets = columns.len() as f64;
    information.copy_from_slice(stored);
    layout.mirror(information);

    for lane in (0..BLOCK.min(*len)).rev() {
        let (gain, precision) = (row(layout, gains, lane), 1.0 / pivots[lane]);
        let back = Transition::new(transitions, lane).transposed();
        layout.load_features(u, features, lane);
        multiply(layout, information, gain, pull);
        let diagonal = precision + layout.dot(gain, pull);
        inverse_diagonal[lane] = diagonal;
        response.fill(-0.0);
        layout.add_scaled(response, -1.0, pull);
        layout.add_observed(response, diagonal, u);
        for (i, &pull) in pull[..layout.states()].iter().enumerate() {
            layout.add_observed(row_mut(layout, information, i), -pull, u);
        }
        for &state in layout.observed() {
            layout.add_scaled(row_mut(layout, information, state), u[state], response);
        }
        layout.mirror(information);
        if !future.is_empty() {
            share_mut(future, lane)[..size].copy_from_slice(information);
            back.apply(layout, response, moved);
            row_mut(layout, responses, lane).copy_from_slice(moved);
        }
        back.transform(layout, information, half);
        layout.mirror(information);

        if let Some(adjoints) = &mut adjoints {
            let explained = &share(past, lane)[..size];
            for &Link { row: to, column: from, entry } in layout.transitions() {
                let weight = layout.dot(row(layout, half, to), row(layout, explained, from));
                adjoints.transitions[entry][lane] += targets * weight;
            }
            by_v.fill(-0.0);
            layout.add_scaled(by_v, targets, pull);
            if layout.has_features() {
                back.apply(layout, response, moved);
                multiply(layout, explained, moved, by_u);
                by_u.iter_mut().for_each(|entry| *entry *= targets);
            }
        }

        let scores = scores.chunks_exact_mut(layout.width());
        for (j, (score, column)) in scores.zip(&mut *columns).enumerate() {
            let alpha = column[lane] * precision - layout.dot(gain, score);
            column[lane] = alpha;
            layout.add_scaled(by_v, alpha, score);
            layout.add_observed(score, alpha, u);
            back.apply(layout, score, moved);
            if !future.is_empty() {
                row_mut(layout, &mut share_mut(future, lane)[size..], j).copy_from_slice(score);
            }
            if let Some(adjoints) = &mut adjoints {
                let (explained, means) = share(past, lane).split_at(size);
                multiply(layout, explained, moved, mean);
                for (mean, filtered) in mean.iter_mut().zip(row(layout, means, j)) {
                    *mean = filtered - *mean;
                }
                for &Link { row, column, entry } in layout.transitions() {
                    adjoints.transitions[entry][lane] += score[row] * mean[column];
                }
                if layout.has_features() {
                    layout.add_scaled(by_u, alpha, mean);
                }
            }
            score.copy_from_slice(moved);
        }

        if let Some(adjoints) = &mut adjoints {
            for (i, &weight) in by_v[..layout.states()].iter().enumerate() {
                adjoints.as_earlier[i][lane] = weight;
            }
            if layout.has_features() {
                back.transposed().apply(layout, by_u, moved);
                for (weights, &state) in adjoints.as_later.iter_mut().zip(layout.observed()) {
                    weights[lane] = moved[state];
                }
            }
        }
    }
    stored.copy_from_slice(information);
}
