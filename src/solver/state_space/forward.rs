//! The Kalman filter over one block.

use super::algebra::{Transition, multiply_observed, row_mut};
use super::block::{Block, share_mut};
use super::lanes::BLOCK;
use super::layout::{Layout, Link};

/// Takes `state` from before the block to after it. `stationary` is Π.
#[inline(always)]
pub fn filter(layout: &impl Layout, stationary: &[f64], state: &mut [f64], block: &mut Block) {
    let Block { len, tables, noise, columns, pivots, gains, past, .. } = block;
    let (mut covariance, mut half) = (layout.matrix(), layout.matrix());
    let (covariance, half) = (covariance.as_mut(), half.as_mut());
    let (mut u, mut cross) = (layout.vector(), layout.vector());
    let (mut gain, mut moved) = (layout.vector(), layout.vector());
    let (u, cross, gain, moved) = (u.as_mut(), cross.as_mut(), gain.as_mut(), moved.as_mut());
    let (stored, means) = state.split_at_mut(covariance.len());
    let stationary = &stationary[..covariance.len()];
    let (transitions, added, features) =
        (&tables.transitions[..], &tables.noise[..], &tables.features[..]);
    let (columns, gains, past) = (&mut columns[..], &mut gains[..], &mut past[..]);
    covariance.copy_from_slice(stored);
    layout.mirror(covariance);

    for lane in 0..BLOCK.min(*len) {
        if !past.is_empty() {
            let (explained, earlier_means) = share_mut(past, lane).split_at_mut(covariance.len());
            for i in 0..covariance.len() {
                explained[i] = stationary[i] - covariance[i];
            }
            for j in 0..columns.len() {
                row_mut(layout, earlier_means, j).copy_from_slice(row_mut(layout, means, j));
            }
        }

        // Predict: P ← APAᵀ + Q.
        let transition = Transition::new(transitions, lane);
        transition.transform(layout, covariance, half);
        for &Link { row, column, entry } in layout.noise() {
            covariance[row * layout.width() + column] += added[entry][lane];
        }
        layout.mirror(covariance);

        // Update: the pivot is d = uᵀPu + noise, the gain is k = Pu/d, and P ← P − k(Pu)ᵀ.
        layout.load_features(u, features, lane);
        multiply_observed(layout, covariance, u, cross);
        let pivot = layout.observe(u, cross) + noise[lane];
        pivots[lane] = pivot;
        gain.fill(-0.0);
        layout.add_scaled(gain, 1.0 / pivot, cross);
        for (i, &gain) in gain[..layout.states()].iter().enumerate() {
            layout.add_scaled(row_mut(layout, covariance, i), -gain, cross);
        }
        layout.mirror(covariance);
        if !gains.is_empty() {
            row_mut(layout, gains, lane).copy_from_slice(gain);
        }

        for (mean, column) in means.chunks_exact_mut(layout.width()).zip(&mut *columns) {
            transition.apply(layout, mean, moved);
            let error = column[lane] - layout.observe(u, moved);
            layout.add_scaled(moved, error, gain);
            mean.copy_from_slice(moved);
            column[lane] = error;
        }
    }
    stored.copy_from_slice(covariance);
}
