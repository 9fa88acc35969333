//! Layouts that are known at compile time, so that loops unroll and the state stays in registers.

use std::marker::PhantomData;

use pulp::Simd;

use self::BlockShape::{Full, Triangular};
use super::layout::{Layout, Pattern, SparseEntry, Transition};

/// A process among the blocks on the diagonal of a transition.
#[derive(Clone, Copy)]
pub enum BlockShape {
    Triangular(usize),
    Full(usize),
}

/// The links of a small matrix, as a constant can hold them.
pub struct Links {
    room: [SparseEntry; 16],
    len: usize,
}

impl Links {
    /// Those of these blocks, row by row.
    pub const fn of(squares: &[BlockShape]) -> Self {
        let mut room = [SparseEntry { row: 0, column: 0, entry: 0 }; 16];
        let (mut square, mut start, mut len) = (0, 0, 0);
        while square < squares.len() {
            let (Triangular(size) | Full(size)) = squares[square];
            let mut cell = 0;
            while cell < size * size {
                let (row, column) = (start + cell / size, start + cell % size);
                if row <= column || matches!(squares[square], Full(_)) {
                    room[len] = SparseEntry { row, column, entry: len };
                    len += 1;
                }
                cell += 1;
            }
            (square, start) = (square + 1, start + size);
        }
        Self { room, len }
    }

    pub const fn as_slice(&self) -> &[SparseEntry] {
        self.room.split_at(self.len).0
    }
}

/// The pattern of `N` states without features.
pub trait Constants<const N: usize>: 'static {
    const TRANSITIONS: &[SparseEntry];
    const NOISE: &[SparseEntry];
    const OBSERVED: &[usize];

    fn describe(pattern: &Pattern) -> bool {
        pattern.transitions == Self::TRANSITIONS
            && pattern.noise == Self::NOISE
            && !pattern.has_features
    }
}

/// Each lane of `S` runs its own segment of the series.
pub struct Fixed<C, const N: usize, S>(S, PhantomData<fn() -> C>);

impl<C, const N: usize, S> Fixed<C, N, S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(simd, PhantomData)
    }
}

pub struct Rows<T, const N: usize>([[T; N]; N]);

impl<T, const N: usize> AsMut<[T]> for Rows<T, N> {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [T] {
        self.0.as_flattened_mut()
    }
}

impl<C: Constants<N>, const N: usize, S: Simd> Layout for Fixed<C, N, S> {
    type Simd = S;
    type Vector = [S::f64s; N];
    type Matrix = Rows<S::f64s, N>;
    type Scratch = Self::Matrix;

    #[inline(always)]
    fn simd(&self) -> S {
        self.0
    }

    #[inline(always)]
    fn vector(&self) -> Self::Vector {
        [self.0.splat_f64s(0.0); N]
    }

    #[inline(always)]
    fn matrix(&self) -> Self::Matrix {
        Rows([self.vector(); N])
    }

    #[inline(always)]
    fn scratch(&self) -> Self::Matrix {
        self.matrix()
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
    fn transitions(&self) -> &[SparseEntry] {
        C::TRANSITIONS
    }

    #[inline(always)]
    fn noise(&self) -> &[SparseEntry] {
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
    fn add_scaled(&self, y: &mut [S::f64s], scale: S::f64s, x: &[S::f64s]) {
        for i in 0..N {
            y[i] = self.0.mul_add_e_f64s(scale, x[i], y[i]);
        }
    }

    #[inline(always)]
    fn add_observed(&self, y: &mut [S::f64s], scale: S::f64s, u: &[S::f64s]) {
        for &state in C::OBSERVED {
            y[state] = self.0.mul_add_e_f64s(scale, u[state], y[state]);
        }
    }

    #[inline(always)]
    fn dot(&self, a: &[S::f64s], b: &[S::f64s]) -> S::f64s {
        let mut sum = self.0.mul_f64s(a[0], b[0]);
        for i in 1..N {
            sum = self.0.mul_add_e_f64s(a[i], b[i], sum);
        }
        sum
    }

    #[inline(always)]
    fn observe(&self, u: &[S::f64s], x: &[S::f64s]) -> S::f64s {
        let mut sum = self.0.splat_f64s(-0.0);
        for &state in C::OBSERVED {
            sum = self.0.mul_add_e_f64s(u[state], x[state], sum);
        }
        sum
    }

    #[inline(always)]
    fn transform<'a>(
        &self,
        transition: Transition<'_>,
        Rows(matrix): &mut Self::Matrix,
        Rows(half): &'a mut Self::Matrix,
    ) -> &'a [S::f64s] {
        for i in 0..N {
            self.apply(transition, &matrix[i], &mut half[i]);
        }
        for row in &mut *matrix {
            self.clear(row);
        }
        for &link in C::TRANSITIONS {
            let SparseEntry { row, column, entry } = transition.orient(link);
            let value = self.numbers(&transition.entries[entry])[transition.step];
            self.add_scaled(&mut matrix[row], value, &half[column]);
        }
        half.as_flattened()
    }

    #[inline(always)]
    fn symmetrize(&self, matrix: &mut [S::f64s]) {
        for i in 0..N {
            for j in 0..N {
                if j < i {
                    matrix[i * N + j] = matrix[j * N + i];
                }
            }
        }
    }
}
