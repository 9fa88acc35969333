//! The recursions behind one interface, compiled for each layout.

use std::marker::PhantomData;
use std::sync::Arc;

use pulp::{Scalar, Simd, WithSimd};

use super::banded::{self, Banded};
use super::block::{Adjoints, Block};
use super::fixed::BlockShape::{Full, Triangular};
use super::fixed::{Constants, Fixed, Links};
use super::interpolate::Interpolation;
use super::layout::{Layout, Pattern, SparseEntry};
use super::passes::{filter, smooth};
use crate::numerics::simd;

/// `segments` is 1 or [`most_segments`](Self::most_segments), and a state has that many of each number.
pub trait Recursion: Send + Sync {
    /// The length of a vector.
    fn width(&self) -> usize;

    /// How many segments of a series it can run side by side.
    fn most_segments(&self) -> usize;

    fn run(&self, segments: usize, pass: Pass<'_>);

    fn interpolate(&self, interpolation: Interpolation<'_>);
}

/// One pass over a block, which takes the state to its other end.
pub enum Pass<'a> {
    Forward { stationary: &'a [f64], state: &'a mut [f64], block: &'a mut Block },
    Backward { state: &'a mut [f64], block: &'a mut Block, adjoints: Option<&'a mut Adjoints> },
}

impl Pass<'_> {
    #[inline(always)]
    fn run(self, layout: &impl Layout) {
        match self {
            Self::Forward { stationary, state, block } => filter(layout, stationary, state, block),
            Self::Backward { state, block, adjoints } => smooth(layout, state, block, adjoints),
        }
    }
}

/// A pass with vectors along the state.
struct AlongState<'a>(&'a Pattern, Pass<'a>);

impl WithSimd for AlongState<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match banded::is_narrow(self.0) {
            true => self.1.run(&Banded::<S, true>::new(simd, self.0)),
            false => self.1.run(&Banded::<S, false>::new(simd, self.0)),
        }
    }
}

/// The same for queries.
struct QueriesAlongState<'a>(&'a Pattern, Interpolation<'a>);

impl WithSimd for QueriesAlongState<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.1.run(&Banded::<S, false>::new(simd, self.0));
    }
}

/// A pass with vectors across the segments.
struct AcrossSegments<'a, C, const N: usize>(Pass<'a>, PhantomData<C>);

impl<C: Constants<N>, const N: usize> WithSimd for AcrossSegments<'_, C, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Without vectors there is only one segment, so that copy need not be compiled.
        if const { S::F64_LANES > 1 } {
            self.0.run(&Fixed::<C, N, S>::new(simd));
        }
    }
}

impl Recursion for Pattern {
    fn width(&self) -> usize {
        banded::width(self)
    }

    fn most_segments(&self) -> usize {
        1
    }

    fn run(&self, _: usize, pass: Pass<'_>) {
        simd::run_explicit(AlongState(self, pass));
    }

    fn interpolate(&self, interpolation: Interpolation<'_>) {
        simd::run_explicit(QueriesAlongState(self, interpolation));
    }
}

/// The numbers in a vector of this processor.
struct VectorLength;

impl WithSimd for VectorLength {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F64_LANES
    }
}

impl<C: Constants<N>, const N: usize> Recursion for Fixed<C, N, Scalar> {
    fn width(&self) -> usize {
        N
    }

    fn most_segments(&self) -> usize {
        simd::run_explicit(VectorLength)
    }

    fn run(&self, segments: usize, pass: Pass<'_>) {
        if segments == 1 {
            return pass.run(self);
        }
        simd::run_explicit(AcrossSegments::<C, N>(pass, PhantomData));
    }

    fn interpolate(&self, interpolation: Interpolation<'_>) {
        interpolation.run(self);
    }
}

macro_rules! fixed_layouts {
    ($($name:ident: $states:literal states, [$($square:ident($size:literal)),+], observed $observed:expr;)+) => {
        $(struct $name;

        impl Constants<$states> for $name {
            const TRANSITIONS: &[SparseEntry] = Links::of(&[$($square($size)),+]).as_slice();
            const NOISE: &[SparseEntry] = Links::of(&[$(Full($size)),+]).as_slice();
            const OBSERVED: &[usize] = &$observed;
        })+

        /// The recursions with constant sizes, if the pattern has them.
        pub fn unrolled(pattern: &Pattern) -> Option<Arc<dyn Recursion>> {
            $(if $name::describe(pattern) {
                return Some(Arc::new(Fixed::<$name, $states, _>::new(Scalar)));
            })+
            None
        }
    };
}

// Each costs compile time, so these are only the Matérns, the default fit's sum, and oscillators.
fixed_layouts! {
    Half: 1 states, [Triangular(1)], observed [0];
    ThreeHalves: 2 states, [Triangular(2)], observed [0];
    FiveHalves: 3 states, [Triangular(3)], observed [0];
    SevenHalves: 4 states, [Triangular(4)], observed [0];
    SmoothAndRough: 4 states, [Triangular(3), Triangular(1)], observed [0, 3];
    OneOscillator: 2 states, [Full(2)], observed [0];
    TwoOscillators: 4 states, [Full(2), Full(2)], observed [0, 2];
}

pub fn recursion(pattern: &Pattern) -> Arc<dyn Recursion> {
    unrolled(pattern).unwrap_or_else(|| Arc::new(pattern.clone()))
}
