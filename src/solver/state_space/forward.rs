//! The Kalman filter over one block.

use pulp::Simd;

use super::block::Block;
use super::layout::{Layout, Transition};
use super::pattern::SparseEntry;

/// Takes `state` from before the block to after it. `stationary` is Π.
#[inline(always)]
pub fn filter<L: Layout>(layout: &L, stationary: &[f64], state: &mut [f64], block: &mut Block) {
    let (simd, size) = (layout.simd(), layout.states() * layout.width());
    let Block { tables, process_noise, noise, columns, innovation_variances, gains, past, .. } =
        block;
    let (transitions, added) = (&tables.transitions[..], &process_noise[..]);
    let (features, columns, stationary) =
        (&tables.features[..], &mut columns[..], &stationary[..size]);
    let (gains, past) = (layout.numbers_mut(gains), layout.numbers_mut(past));
    let (stored, means) = layout.numbers_mut(state).split_at_mut(size);

    let (mut covariance, mut scratch) = (layout.matrix(), layout.scratch());
    let (mut u, mut cross) = (layout.vector(), layout.vector());
    let (mut gain, mut moved) = (layout.vector(), layout.vector());
    let (u, cross, gain, moved) = (u.as_mut(), cross.as_mut(), gain.as_mut(), moved.as_mut());
    covariance.as_mut().copy_from_slice(stored);
    layout.symmetrize(covariance.as_mut());

    for step in 0..L::STEPS {
        if !past.is_empty() {
            let (explained, earlier) = past[step * (size + means.len())..].split_at_mut(size);
            for ((out, &left), &prior) in
                explained.iter_mut().zip(&*covariance.as_mut()).zip(stationary)
            {
                *out = simd.sub_f64s(simd.splat_f64s(prior), left);
            }
            for j in 0..columns.len() {
                layout.row_mut(earlier, j).copy_from_slice(layout.row(means, j));
            }
        }

        // Predict: P ← APAᵀ + Q.
        let transition = Transition::new(transitions, step);
        layout.transform(transition, &mut covariance, &mut scratch);
        let covariance = covariance.as_mut();
        for &SparseEntry { row, column, entry } in layout.noise() {
            let cell = &mut covariance[row * layout.width() + column];
            *cell = simd.add_f64s(*cell, layout.numbers(&added[entry])[step]);
        }
        layout.symmetrize(covariance);

        // Update: the innovation's variance is d = uᵀPu + noise, the gain is k = Pu/d, and P ← P − k(Pu)ᵀ.
        layout.load_features(u, features, step);
        layout.multiply_observed(covariance, u, cross);
        let variance = simd.add_f64s(layout.observe(u, cross), layout.numbers(noise)[step]);
        layout.numbers_mut(innovation_variances)[step] = variance;
        layout.clear(gain);
        layout.add_scaled(gain, simd.div_f64s(simd.splat_f64s(1.0), variance), cross);
        for (i, &gain) in gain[..layout.states()].iter().enumerate() {
            layout.add_scaled(layout.row_mut(covariance, i), simd.neg_f64s(gain), cross);
        }
        layout.symmetrize(covariance);
        if !gains.is_empty() {
            layout.row_mut(gains, step).copy_from_slice(gain);
        }

        for (mean, column) in means.chunks_exact_mut(layout.width()).zip(&mut *columns) {
            let innovation = &mut layout.numbers_mut(column)[step];
            layout.apply_again(transition, &mut scratch, mean, moved);
            *innovation = simd.sub_f64s(*innovation, layout.observe(u, moved));
            layout.add_scaled(moved, *innovation, gain);
            mean.copy_from_slice(moved);
        }
    }
    stored.copy_from_slice(covariance.as_mut());
}
