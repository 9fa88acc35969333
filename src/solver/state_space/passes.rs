//! The Kalman filter over one block, and the pass back over it, which gives K⁻¹B, the diagonal of K⁻¹
//! and the gradient.
//!
//! That is the modified Bryson–Frazier smoother, which inverts no covariance of the state. With N
//! and g from the later rows, a row of gain k, innovation e and innovation variance d has
//!
//! ```text
//! K⁻¹ᵢᵢ = 1/d + kᵀNk,   α = e/d − kᵀg,   r = K⁻¹ᵢᵢu − Nk,   N ← N − Nkuᵀ + urᵀ,   g ← g + αu.
//! ```
//!
//! The gradient sums ααᵀ − tK⁻¹ for t targets over pairs of rows. Over all the pairs that a gap
//! separates, the earlier rows enter only through their explained covariance S and their mean m, so
//! the weight of that gap's transition is g(m − SAᵀg)ᵀ + tNAS.

use pulp::Simd;

use super::block::{Adjoints, Block};
use super::lanes::Lanes;
use super::layout::{Layout, Number, SparseEntry, Transition};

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

/// Takes `state` from after the block to before it. For `adjoints`, which must be 0, the columns
/// must be the R of the coefficients and the block must have its past.
#[inline(always)]
pub fn smooth<L: Layout>(
    layout: &L,
    state: &mut [f64],
    block: &mut Block,
    adjoints: Option<&mut Adjoints>,
) {
    let (simd, size) = (layout.simd(), layout.states() * layout.width());
    let Block {
        tables,
        columns,
        innovation_variances,
        inverse_diagonal,
        gains,
        past,
        future,
        responses,
        ..
    } = block;
    let (transitions, features, columns) =
        (&tables.transitions[..], &tables.features[..], &mut columns[..]);
    let (gains, past) = (layout.numbers(gains), layout.numbers(past));
    let (future, responses) = (layout.numbers_mut(future), layout.numbers_mut(responses));
    let (stored, scores) = layout.numbers_mut(state).split_at_mut(size);
    let record = size + scores.len();

    let (mut information, mut scratch) = (layout.matrix(), layout.scratch());
    let (mut u, mut weighted_gain) = (layout.vector(), layout.vector());
    let (mut response, mut moved) = (layout.vector(), layout.vector());
    let (u, weighted_gain, response, moved) =
        (u.as_mut(), weighted_gain.as_mut(), response.as_mut(), moved.as_mut());
    let mut weights = adjoints.map(
        #[inline(always)]
        |adjoints| Weights::new(layout, adjoints),
    );
    information.as_mut().copy_from_slice(stored);
    layout.symmetrize(information.as_mut());

    for step in (0..L::STEPS).rev() {
        let (gain, back) =
            (layout.row(gains, step), Transition::new(transitions, step).transposed());
        let precision =
            simd.div_f64s(simd.splat_f64s(1.0), layout.numbers(innovation_variances)[step]);
        let matrix = information.as_mut();
        layout.load_features(u, features, step);
        layout.multiply(matrix, gain, weighted_gain);
        let diagonal = simd.add_f64s(precision, layout.dot(gain, weighted_gain));
        layout.numbers_mut(inverse_diagonal)[step] = diagonal;
        layout.clear(response);
        layout.add_scaled(response, simd.splat_f64s(-1.0), weighted_gain);
        layout.add_observed(response, diagonal, u);
        for (i, &weighted_gain) in weighted_gain[..layout.states()].iter().enumerate() {
            layout.add_observed(layout.row_mut(matrix, i), simd.neg_f64s(weighted_gain), u);
        }
        for &state in layout.observed() {
            layout.add_scaled(layout.row_mut(matrix, state), u[state], response);
        }
        layout.symmetrize(matrix);
        if !future.is_empty() {
            future[step * record..][..size].copy_from_slice(matrix);
            layout.apply(back, response, moved);
            layout.row_mut(responses, step).copy_from_slice(moved);
        }
        let half = layout.transform(back, &mut information, &mut scratch);
        layout.symmetrize(information.as_mut());
        if let Some(weights) = &mut weights {
            weights.start(back, &past[step * record..][..size], half, weighted_gain, response);
        }

        for (j, (score, column)) in
            scores.chunks_exact_mut(layout.width()).zip(&mut *columns).enumerate()
        {
            let entry = &mut layout.numbers_mut(column)[step];
            let alpha = simd.sub_f64s(simd.mul_f64s(*entry, precision), layout.dot(gain, score));
            *entry = alpha;
            if let Some(weights) = &mut weights {
                layout.add_scaled(weights.by_v.as_mut(), alpha, score);
            }
            layout.add_observed(score, alpha, u);
            layout.apply_again(back, &mut scratch, score, moved);
            if !future.is_empty() {
                layout.row_mut(&mut future[step * record + size..], j).copy_from_slice(score);
            }
            if let Some(weights) = &mut weights {
                let (explained, means) = past[step * record..].split_at(size);
                weights.smooth_mean(explained, layout.row(means, j), moved);
                weights.add_target(step, alpha, score);
            }
            score.copy_from_slice(moved);
        }
        if let Some(weights) = &mut weights {
            weights.finish(back.transposed());
        }
    }
    stored.copy_from_slice(information.as_mut());
}

/// Gathers one step's adjoints.
struct Weights<'a, L: Layout> {
    layout: &'a L,
    transitions: &'a mut [Lanes],
    as_earlier: &'a mut [Lanes],
    as_later: &'a mut [Lanes],
    targets: Number<L>,
    /// t Nk + Σ αg.
    by_v: L::Vector,
    /// t SAᵀr + Σ α(m − SAᵀg), which A takes to the weight of u.
    by_u: L::Vector,
    vector: L::Vector,
    /// The weights of the links that are not single, by row.
    of_diagonal: L::Vector,
}

impl<'a, L: Layout> Weights<'a, L> {
    #[inline(always)]
    fn new(layout: &'a L, adjoints: &'a mut Adjoints) -> Self {
        let Adjoints { targets, transitions, as_earlier, as_later } = adjoints;
        let targets = layout.simd().splat_f64s(*targets as f64);
        let (by_v, by_u, vector) = (layout.vector(), layout.vector(), layout.vector());
        Self {
            layout,
            transitions,
            as_earlier,
            as_later,
            targets,
            by_v,
            by_u,
            vector,
            of_diagonal: layout.vector(),
        }
    }

    /// Takes in the part from K⁻¹. `half` is NA, and `weighted_gain` is Nk.
    #[inline(always)]
    fn start(
        &mut self,
        back: Transition<'_>,
        explained: &[Number<L>],
        half: &[Number<L>],
        weighted_gain: &[Number<L>],
        response: &[Number<L>],
    ) {
        let (layout, by_v, vector) = (self.layout, self.by_v.as_mut(), self.vector.as_mut());
        for &SparseEntry { row, column, entry } in layout.transitions() {
            let weight = layout.dot(layout.row(half, row), layout.row(explained, column));
            let sum = &mut layout.numbers_mut(&mut self.transitions[entry])[back.step];
            *sum = layout.simd().mul_add_e_f64s(self.targets, weight, *sum);
        }
        if layout.has_features() {
            layout.clear(by_v);
            layout.add_scaled(by_v, self.targets, response);
            layout.apply(back, by_v, vector);
            layout.multiply(explained, vector, self.by_u.as_mut());
        }
        layout.clear(by_v);
        layout.add_scaled(by_v, self.targets, weighted_gain);
    }

    /// Finds m − SAᵀg for one target, given Aᵀg.
    #[inline(always)]
    fn smooth_mean(&mut self, explained: &[Number<L>], mean: &[Number<L>], score: &[Number<L>]) {
        let (layout, vector) = (self.layout, self.vector.as_mut());
        layout.multiply(explained, score, vector);
        for (entry, &mean) in vector.iter_mut().zip(mean) {
            *entry = layout.simd().sub_f64s(mean, *entry);
        }
    }

    /// Takes in that target's part from ααᵀ.
    #[inline(always)]
    fn add_target(&mut self, step: usize, alpha: Number<L>, score: &[Number<L>]) {
        let (layout, mean) = (self.layout, self.vector.as_mut());
        layout.add_diagonal_products(self.of_diagonal.as_mut(), score, mean);
        for &SparseEntry { row, column, entry } in layout.single_links() {
            let sum = &mut layout.numbers_mut(&mut self.transitions[entry])[step];
            *sum = layout.simd().mul_add_e_f64s(score[row], mean[column], *sum);
        }
        if layout.has_features() {
            layout.add_scaled(self.by_u.as_mut(), alpha, mean);
        }
    }

    #[inline(always)]
    fn finish(&mut self, transition: Transition<'_>) {
        let (layout, vector) = (self.layout, self.vector.as_mut());
        if layout.single_links().len() < layout.transitions().len() {
            for link in layout.transitions().iter().filter(|link| link.row == link.column) {
                let sum =
                    &mut layout.numbers_mut(&mut self.transitions[link.entry])[transition.step];
                *sum = layout.simd().add_f64s(*sum, self.of_diagonal.as_mut()[link.row]);
            }
            layout.clear(self.of_diagonal.as_mut());
        }
        for (i, &weight) in self.by_v.as_mut()[..layout.states()].iter().enumerate() {
            layout.numbers_mut(&mut self.as_earlier[i])[transition.step] = weight;
        }
        if layout.has_features() {
            layout.apply(transition, self.by_u.as_mut(), vector);
            for (weights, &state) in self.as_later.iter_mut().zip(layout.observed()) {
                layout.numbers_mut(weights)[transition.step] = vector[state];
            }
        }
    }
}
