//! Where the entries of the system's matrices lie, known at run time or at compile time.
//!
//! The recursions are written once for any [`Layout`]. For the commonest kernels it is a constant,
//! so that their loops unroll and the state stays in registers.

use std::marker::PhantomData;

use super::lanes::Lanes;

/// An entry of a table, and its place in a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub row: usize,
    pub column: usize,
    pub entry: usize,
}

/// The layout of any kernel.
#[derive(Debug, Clone, Default)]
pub struct Pattern {
    pub states: usize,
    pub transitions: Vec<Link>,
    pub noise: Vec<Link>,
    /// The stationary covariance at each link of the noise.
    pub stationary: Vec<f64>,
    /// For each feature, its state.
    pub observed: Vec<usize>,
    /// Whether any feature differs from 1.
    pub has_features: bool,
}

/// Vectors have `width` entries, of which those after the states are 0. A matrix is a vector for
/// each state, one after another.
pub trait Layout {
    type Vector: AsRef<[f64]> + AsMut<[f64]>;
    type Matrix: AsRef<[f64]> + AsMut<[f64]>;

    fn vector(&self) -> Self::Vector;
    fn matrix(&self) -> Self::Matrix;
    fn states(&self) -> usize;
    fn width(&self) -> usize;
    fn transitions(&self) -> &[Link];
    fn noise(&self) -> &[Link];
    fn observed(&self) -> &[usize];

    /// Whether a feature may differ from 1.
    fn has_features(&self) -> bool;

    /// y ← y + scale · x.
    fn add_scaled(&self, y: &mut [f64], scale: f64, x: &[f64]);

    fn dot(&self, a: &[f64], b: &[f64]) -> f64;

    /// Says that a matrix is symmetric, which may spare the work on half of it.
    fn mirror(&self, _matrix: &mut [f64]) {}

    /// Writes the features of one row into u, whose other entries stay 0.
    #[inline(always)]
    fn load_features(&self, u: &mut [f64], features: &[Lanes], lane: usize) {
        for (feature, &state) in self.observed().iter().enumerate() {
            u[state] = if self.has_features() { features[feature][lane] } else { 1.0 };
        }
    }

    /// u·x, for such a u.
    #[inline(always)]
    fn observe(&self, u: &[f64], x: &[f64]) -> f64 {
        self.dot(u, x)
    }

    /// y ← y + scale · u, for such a u.
    #[inline(always)]
    fn add_observed(&self, y: &mut [f64], scale: f64, u: &[f64]) {
        self.add_scaled(y, scale, u);
    }
}

/// The entries that a vector instruction takes at most.
const CHUNK: usize = 8;

impl Layout for Pattern {
    type Vector = Vec<f64>;
    type Matrix = Vec<f64>;

    fn vector(&self) -> Vec<f64> {
        vec![0.0; self.width()]
    }

    fn matrix(&self) -> Vec<f64> {
        vec![0.0; self.states * self.width()]
    }

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.states.next_multiple_of(CHUNK)
    }

    #[inline(always)]
    fn transitions(&self) -> &[Link] {
        &self.transitions
    }

    #[inline(always)]
    fn noise(&self) -> &[Link] {
        &self.noise
    }

    #[inline(always)]
    fn observed(&self) -> &[usize] {
        &self.observed
    }

    #[inline(always)]
    fn has_features(&self) -> bool {
        self.has_features
    }

    #[inline(always)]
    fn add_scaled(&self, y: &mut [f64], scale: f64, x: &[f64]) {
        for (y, x) in y.as_chunks_mut::<CHUNK>().0.iter_mut().zip(x.as_chunks::<CHUNK>().0) {
            let mut sum = *y;
            for i in 0..CHUNK {
                sum[i] += scale * x[i];
            }
            *y = sum;
        }
    }

    #[inline(always)]
    fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut sums = [0.0; CHUNK];
        for (a, b) in a.as_chunks::<CHUNK>().0.iter().zip(b.as_chunks::<CHUNK>().0) {
            for i in 0..CHUNK {
                sums[i] += a[i] * b[i];
            }
        }
        crate::numerics::simd::total(sums)
    }
}

/// The constants of a layout of `N` states without features.
pub trait Constants<const N: usize> {
    const TRANSITIONS: &[Link];
    const NOISE: &[Link];
    const OBSERVED: &[usize];
}

pub struct Fixed<C, const N: usize>(PhantomData<fn() -> C>);

impl<C: Constants<N>, const N: usize> Fixed<C, N> {
    /// If the pattern is this one.
    pub fn of(pattern: &Pattern) -> Option<Self> {
        let is_same = pattern.transitions == C::TRANSITIONS && pattern.noise == C::NOISE;
        (is_same && !pattern.has_features).then_some(Self(PhantomData))
    }
}

/// An array of arrays, seen as one slice.
pub struct Rows<const N: usize>([[f64; N]; N]);

impl<const N: usize> AsRef<[f64]> for Rows<N> {
    #[inline(always)]
    fn as_ref(&self) -> &[f64] {
        self.0.as_flattened()
    }
}

impl<const N: usize> AsMut<[f64]> for Rows<N> {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [f64] {
        self.0.as_flattened_mut()
    }
}

/// Sums start from −0, because only that addition can be compiled away.
impl<C: Constants<N>, const N: usize> Layout for Fixed<C, N> {
    type Vector = [f64; N];
    type Matrix = Rows<N>;

    #[inline(always)]
    fn vector(&self) -> [f64; N] {
        [0.0; N]
    }

    #[inline(always)]
    fn matrix(&self) -> Rows<N> {
        Rows([[0.0; N]; N])
    }

    #[inline(always)]
    fn states(&self) -> usize {
        N
    }

    #[inline(always)]
    fn width(&self) -> usize {
        N
    }

    #[inline(always)]
    fn transitions(&self) -> &[Link] {
        C::TRANSITIONS
    }

    #[inline(always)]
    fn noise(&self) -> &[Link] {
        C::NOISE
    }

    #[inline(always)]
    fn observed(&self) -> &[usize] {
        C::OBSERVED
    }

    #[inline(always)]
    fn has_features(&self) -> bool {
        false
    }

    #[inline(always)]
    fn add_scaled(&self, y: &mut [f64], scale: f64, x: &[f64]) {
        for i in 0..N {
            y[i] += scale * x[i];
        }
    }

    #[inline(always)]
    fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut sum = -0.0;
        for i in 0..N {
            sum += a[i] * b[i];
        }
        sum
    }

    #[inline(always)]
    fn mirror(&self, matrix: &mut [f64]) {
        for i in 0..N {
            for j in 0..N {
                if j < i {
                    matrix[i * N + j] = matrix[j * N + i];
                }
            }
        }
    }

    #[inline(always)]
    fn observe(&self, u: &[f64], x: &[f64]) -> f64 {
        let mut sum = -0.0;
        for &state in C::OBSERVED {
            sum += u[state] * x[state];
        }
        sum
    }

    #[inline(always)]
    fn add_observed(&self, y: &mut [f64], scale: f64, u: &[f64]) {
        for &state in C::OBSERVED {
            y[state] += scale * u[state];
        }
    }
}
