//! The small linear algebra that the recursions are written in.

use pulp::Simd;

use super::lanes::{BLOCK, Lanes};

/// An entry of a table, and its place in a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SparseEntry {
    pub row: usize,
    pub column: usize,
    pub entry: usize,
}

/// Where the entries of a system's matrices lie.
#[derive(Debug, Clone, Default)]
pub struct Pattern {
    pub states: usize,
    pub transitions: Vec<SparseEntry>,
    pub noise: Vec<SparseEntry>,
    /// The stationary covariance at each link of the noise.
    pub stationary: Vec<f64>,
    /// For each feature, its state.
    pub observed: Vec<usize>,
    /// Whether any feature differs from 1.
    pub has_features: bool,
}

/// One number from each of the segments of a series that are run side by side.
pub type Number<L> = <<L as Layout>::Simd as Simd>::f64s;

/// The transition A at one step of a block, or its transpose.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    pub entries: &'a [Lanes],
    pub step: usize,
    is_transposed: bool,
}

impl<'a> Transition<'a> {
    #[inline(always)]
    pub fn new(entries: &'a [Lanes], step: usize) -> Self {
        Self { entries, step, is_transposed: false }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// A link of A as one of this matrix.
    #[inline(always)]
    pub fn orient(self, link: SparseEntry) -> SparseEntry {
        if self.is_transposed {
            SparseEntry { row: link.column, column: link.row, ..link }
        } else {
            link
        }
    }
}

/// Vectors have `width` entries, of which those after the states are 0. A matrix is a vector for
/// each state, one after another. The features u are a vector that is 0 outside the observed states.
pub trait Layout: Sized {
    type Simd: Simd;
    type Vector: AsMut<[Number<Self>]>;
    type Matrix: AsMut<[Number<Self>]>;
    type Scratch;

    /// The steps that a block takes.
    const STEPS: usize = BLOCK / Self::Simd::F64_LANES;

    fn simd(&self) -> Self::Simd;
    fn vector(&self) -> Self::Vector;
    fn matrix(&self) -> Self::Matrix;
    fn scratch(&self) -> Self::Scratch;
    fn states(&self) -> usize;
    fn width(&self) -> usize;
    fn transitions(&self) -> &[SparseEntry];
    fn noise(&self) -> &[SparseEntry];
    fn observed(&self) -> &[usize];

    /// Whether a feature may differ from 1.
    fn has_features(&self) -> bool;

    /// y ← y + scale · x.
    fn add_scaled(&self, y: &mut [Number<Self>], scale: Number<Self>, x: &[Number<Self>]);

    /// y ← y + scale · u.
    fn add_observed(&self, y: &mut [Number<Self>], scale: Number<Self>, u: &[Number<Self>]);

    fn dot(&self, a: &[Number<Self>], b: &[Number<Self>]) -> Number<Self>;

    /// u·x.
    fn observe(&self, u: &[Number<Self>], x: &[Number<Self>]) -> Number<Self>;

    /// M ← AMAᵀ for a symmetric M. Returns MAᵀ.
    fn transform<'a>(
        &self,
        transition: Transition<'_>,
        matrix: &mut Self::Matrix,
        scratch: &'a mut Self::Scratch,
    ) -> &'a [Number<Self>];

    /// Says that a matrix is symmetric, which may spare the work on half of it.
    fn symmetrize(&self, _matrix: &mut [Number<Self>]) {}

    #[inline(always)]
    fn numbers<'a>(&self, values: &'a [f64]) -> &'a [Number<Self>] {
        Self::Simd::as_simd_f64s(values).0
    }

    #[inline(always)]
    fn numbers_mut<'a>(&self, values: &'a mut [f64]) -> &'a mut [Number<Self>] {
        Self::Simd::as_mut_simd_f64s(values).0
    }

    /// One of several vectors that lie one after another.
    #[inline(always)]
    fn row<'a, T>(&self, vectors: &'a [T], i: usize) -> &'a [T] {
        &vectors[i * self.width()..][..self.width()]
    }

    #[inline(always)]
    fn row_mut<'a, T>(&self, vectors: &'a mut [T], i: usize) -> &'a mut [T] {
        &mut vectors[i * self.width()..][..self.width()]
    }

    /// Starts a vector of sums. They start from −0, because only that addition can be compiled away.
    #[inline(always)]
    fn clear(&self, sums: &mut [Number<Self>]) {
        self.row_mut(sums, 0).fill(self.simd().splat_f64s(-0.0));
    }

    /// Writes the features of one step into u.
    #[inline(always)]
    fn load_features(&self, u: &mut [Number<Self>], features: &[Lanes], step: usize) {
        for (feature, &state) in self.observed().iter().enumerate() {
            u[state] = match self.has_features() {
                true => self.numbers(&features[feature])[step],
                false => self.simd().splat_f64s(1.0),
            };
        }
    }

    /// out ← Ax.
    #[inline(always)]
    fn apply(&self, transition: Transition<'_>, x: &[Number<Self>], out: &mut [Number<Self>]) {
        self.clear(out);
        for &link in self.transitions() {
            let SparseEntry { row, column, entry } = transition.orient(link);
            let value = self.numbers(&transition.entries[entry])[transition.step];
            out[row] = self.simd().mul_add_e_f64s(value, x[column], out[row]);
        }
    }

    /// The same, for the transition that `transform` last had with this scratch.
    #[inline(always)]
    fn apply_again(
        &self,
        transition: Transition<'_>,
        _: &mut Self::Scratch,
        x: &[Number<Self>],
        out: &mut [Number<Self>],
    ) {
        self.apply(transition, x, out);
    }

    /// The links that a sum over them takes one by one. Any others lie on the diagonal of A.
    #[inline(always)]
    fn single_links(&self) -> &[SparseEntry] {
        self.transitions()
    }

    /// Adds the product of each two entries to its sum, for the links that are not single.
    fn add_diagonal_products(
        &self,
        _sums: &mut [Number<Self>],
        _a: &[Number<Self>],
        _b: &[Number<Self>],
    ) {
    }

    /// out ← Mx, for a symmetric M.
    #[inline(always)]
    fn multiply(&self, matrix: &[Number<Self>], x: &[Number<Self>], out: &mut [Number<Self>]) {
        self.clear(out);
        for (i, &x) in x[..self.states()].iter().enumerate() {
            self.add_scaled(out, x, self.row(matrix, i));
        }
    }

    /// out ← Mu, for a symmetric M.
    #[inline(always)]
    fn multiply_observed(
        &self,
        matrix: &[Number<Self>],
        u: &[Number<Self>],
        out: &mut [Number<Self>],
    ) {
        self.clear(out);
        for &state in self.observed() {
            self.add_scaled(out, u[state], self.row(matrix, state));
        }
    }
}
