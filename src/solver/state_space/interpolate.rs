//! What the rows on both sides of a query say about it.
//!
//! With m and S from the earlier rows and g and N from the later ones, all moved to the query,
//! z = (Π − S)u is what the earlier rows leave of its covariance with the state. Then
//! CᵀK⁻¹B = uᵀm + zᵀg and CᵀK⁻¹C = uᵀSu + zᵀNz.

use pulp::Scalar;

use super::block::{Block, row_of};
use super::dynamics::Tables;
use super::lanes::{BLOCK, Lanes};
use super::layout::{Layout, Transition};

/// The queries of one block, and room for the answers.
pub struct Queries {
    /// With the gaps from the previous row, and the queries' features.
    pub before: Tables,
    /// With the gaps to the next row.
    pub after: Tables,
    /// CᵀK⁻¹B.
    pub weighted: Vec<Lanes>,
    /// The diagonal of CᵀK⁻¹C.
    pub reduction: Lanes,
    /// For each query its left and right factors in a joint covariance: z, and then u − Nz. Empty unless they are wanted.
    pub couplings: Vec<f64>,
}

/// The states on both sides of a query, as a block records them.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub past: &'a [f64],
    pub future: &'a [f64],
}

impl<'a> Sides<'a> {
    /// Those of a query just before the row at this position, which is in this block.
    pub fn before(block: &'a Block, position: usize) -> Self {
        let lane = position % BLOCK;
        Self { past: row_of(&block.past, lane), future: row_of(&block.future, lane) }
    }
}

/// The queries from lane `first` on, one for each of `sides`.
pub struct Interpolation<'a> {
    pub stationary: &'a [f64],
    pub queries: &'a mut Queries,
    pub first: usize,
    pub sides: &'a [Sides<'a>],
}

impl Interpolation<'_> {
    #[inline(always)]
    pub fn run(self, layout: &impl Layout<Simd = Scalar>) {
        let Self { stationary, queries, first, sides } = self;
        let Queries { before, after, weighted, reduction, couplings } = queries;
        let (mut u, mut earlier, mut z) = (layout.vector(), layout.vector(), layout.vector());
        let (mut later, mut product, mut moved) =
            (layout.vector(), layout.vector(), layout.vector());
        let (u, earlier, z) = (u.as_mut(), earlier.as_mut(), z.as_mut());
        let (later, product, moved) = (later.as_mut(), product.as_mut(), moved.as_mut());
        let size = layout.states() * layout.width();

        for (lane, Sides { past, future }) in (first..BLOCK).zip(sides) {
            let ((explained, means), (information, scores)) =
                (past.split_at(size), future.split_at(size));
            let from_previous = Transition::new(&before.transitions, lane);
            let to_next = Transition::new(&after.transitions, lane);
            // A term of the kernel has features of 0 in place of the others', so none can be assumed.
            for (features, &state) in before.features.iter().zip(layout.observed()) {
                u[state] = features[lane];
            }
            layout.apply(from_previous.transposed(), u, earlier);
            layout.multiply(explained, earlier, product);
            let by_earlier_rows = layout.dot(earlier, product);
            layout.apply(from_previous, product, moved);
            layout.multiply_observed(stationary, u, z);
            layout.add_scaled(z, -1.0, moved);
            layout.apply(to_next, z, later);
            layout.multiply(information, later, product);
            reduction[lane] = by_earlier_rows + layout.dot(later, product);
            for (j, weighted) in weighted.iter_mut().enumerate() {
                weighted[lane] = layout.dot(earlier, layout.row(means, j))
                    + layout.dot(later, layout.row(scores, j));
            }
            if !couplings.is_empty() {
                layout.apply(to_next.transposed(), product, moved);
                product.copy_from_slice(u);
                layout.add_scaled(product, -1.0, moved);
                let (left, right) = couplings[2 * lane * z.len()..].split_at_mut(z.len());
                left.copy_from_slice(z);
                right[..z.len()].copy_from_slice(product);
            }
        }
    }
}
