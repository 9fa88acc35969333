//! Run-time choice of the instruction set, and reductions that vectorise.
//!
//! Code under [`run`] is compiled once per instruction set only where it is inlined, so every
//! closure and function on the way carries `#[inline(always)]`.

use pulp::{Arch, Simd, WithSimd};

/// Elementary functions that vectorise, in the best form for the processor at hand.
///
/// They are accurate to a few units in the last place. The default works anywhere.
#[derive(Debug, Clone, Copy, Default)]
pub struct Math {
    /// A constant wherever this is inlined, so testing it costs nothing.
    fused: bool,
}

impl Math {
    #[inline(always)]
    pub(super) fn with<S: Simd>() -> Self {
        Self { fused: S::F64_LANES > 1 && !cfg!(target_family = "wasm") }
    }

    /// a·b + c. Without the instruction for it, `f64::mul_add` would be a slow library call.
    #[inline(always)]
    pub(super) fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.fused { a.mul_add(b, c) } else { a * b + c }
    }
}

/// Runs `work`, compiled for the widest vectors that this processor has.
///
/// The bound must be `FnOnce`: any other closure is called through a shim that is not inlined.
#[inline(always)]
pub fn run<T>(work: impl FnOnce() -> T) -> T {
    run_explicit(work)
}

/// The same, for work that needs elementary functions.
#[inline(always)]
pub fn run_with_math<T>(work: impl FnOnce(Math) -> T) -> T {
    struct Work<F>(F);

    impl<T, F: FnOnce(Math) -> T> WithSimd for Work<F> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> T {
            self.0(Math::with::<S>())
        }
    }

    run_explicit(Work(work))
}

/// The same, for work that uses the vector types by name.
#[inline(always)]
pub fn run_explicit<Work: WithSimd>(work: Work) -> Work::Output {
    #[cfg(test)]
    if let Some(level) = levels::FORCED.get() {
        return level.dispatch(work);
    }
    Arch::new().dispatch(work)
}

/// Σ term(aᵢ, bᵢ), in an order that is the same at every vector width.
#[inline(always)]
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let length = a.len().min(b.len());
    let (a_wide, a_rest) = a[..length].as_chunks::<16>();
    let (b_wide, b_rest) = b[..length].as_chunks::<16>();
    let mut rest = 0.0;
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        rest += term(a, b);
    }
    if a_wide.is_empty() {
        return rest;
    }
    let mut lanes = [0.0; 16];
    for (a, b) in a_wide.iter().zip(b_wide) {
        for lane in 0..16 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    total(lanes) + rest
}

/// Applies `work` to each entry and its weight, and adds up each of the numbers that it returns.
pub fn update_and_sum<const SUMS: usize>(
    entries: &mut [f64],
    weights: &[f64],
    work: impl Fn(&mut f64, f64, Math) -> [f64; SUMS],
) -> [f64; SUMS] {
    const LANES: usize = 64;

    // As a parameter, `entries` is known not to overlap what `work` reads, which vectorising needs.
    #[inline(always)]
    fn sweep<const SUMS: usize>(
        entries: &mut [f64],
        weights: &[f64],
        math: Math,
        work: impl Fn(&mut f64, f64, Math) -> [f64; SUMS],
    ) -> [f64; SUMS] {
        let mut lanes = [[0.0; LANES]; SUMS];
        for (entries, weights) in entries.chunks_mut(LANES).zip(weights.chunks(LANES)) {
            for lane in 0..entries.len().min(weights.len()).min(LANES) {
                let terms = work(&mut entries[lane], weights[lane], math);
                for sum in 0..SUMS {
                    lanes[sum][lane] += terms[sum];
                }
            }
        }
        let mut totals = [0.0; SUMS];
        for sum in 0..SUMS {
            totals[sum] = total(lanes[sum]);
        }
        totals
    }

    run_with_math(
        #[inline(always)]
        |math| sweep(entries, weights, math, work),
    )
}

/// Replaces each entry by `work` of it.
pub fn update(entries: &mut [f64], work: impl Fn(f64, Math) -> f64) {
    #[inline(always)]
    fn sweep(entries: &mut [f64], math: Math, work: impl Fn(f64, Math) -> f64) {
        for entry in entries {
            *entry = work(*entry, math);
        }
    }

    run_with_math(
        #[inline(always)]
        |math| sweep(entries, math, work),
    );
}

/// The sum of the lanes of an accumulator.
#[inline(always)]
pub fn total<const LANES: usize>(lanes: [f64; LANES]) -> f64 {
    // Seeing this sum, the compiler would narrow the caller's loop to pairs of lanes to suit it.
    let mut lanes = std::hint::black_box(lanes);
    let mut width = LANES / 2;
    while width > 0 {
        for lane in 0..width {
            lanes[lane] += lanes[lane + width];
        }
        width /= 2;
    }
    lanes[0]
}

/// Σ aᵢ.
#[inline(always)]
pub fn sum(a: &[f64]) -> f64 {
    sum_pairs(a, a, |a, _| a)
}

/// Σ aᵢbᵢ.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(
        a,
        b,
        #[inline(always)]
        |a, b| a * b,
    )
}

/// y ← y + scale · x.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += scale * x;
    }
}

#[cfg(test)]
pub mod levels {
    use std::cell::Cell;

    use pulp::Arch;

    thread_local!(pub(super) static FORCED: Cell<Option<Arch>> = const { Cell::new(None) });

    /// Runs `test` at every SIMD level of this machine, scalar included.
    pub fn at_each(mut test: impl FnMut()) {
        let mut levels = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(pulp::x86::V3::try_new().map(Arch::V3));
        for level in levels {
            FORCED.set(Some(level));
            test();
        }
        FORCED.set(None);
    }
}
