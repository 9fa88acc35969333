//! The kernels inside a composite, and the limit on nesting.

use std::ops::Range;

use super::markov::MarkovForm;
use super::{Hyperparameter, Kernel, Points, Variance, expression};
use crate::error::{Error, Result};
use crate::numerics::simd;

/// The deepest that sums, products, powers and column choices may nest.
///
/// A sum of sums is one sum, and a product of products one product, so long expressions are shallow.
pub const MAX_DEPTH: usize = 64;

#[derive(Debug, Clone)]
pub struct Operands {
    kernels: Vec<Box<dyn Kernel>>,
    /// Where each kernel's hyperparameters lie among the composite's.
    spans: Vec<Range<usize>>,
    depth: usize,
}

/// A kernel, and where its hyperparameters lie among its composite's.
pub struct Operand<'a> {
    pub kernel: &'a dyn Kernel,
    pub span: Range<usize>,
}

impl Operands {
    pub fn new(kernels: impl IntoIterator<Item = Box<dyn Kernel>>) -> Self {
        let mut operands = Self { kernels: Vec::new(), spans: Vec::new(), depth: 1 };
        kernels.into_iter().for_each(|kernel| operands.push(kernel));
        operands
    }

    pub fn push(&mut self, mut kernel: Box<dyn Kernel>) {
        match expression::operands(&*kernel).map_or(0, |operands| operands.depth) {
            // Merely dropping or cloning a deep enough expression would overflow the stack.
            MAX_DEPTH.. => kernel = Box::new(TooDeep),
            depth => self.depth = self.depth.max(depth + 1),
        }
        let start = self.spans.last().map_or(0, |span| span.end);
        self.spans.push(start..start + kernel.hyperparameters().len());
        self.kernels.push(kernel);
    }

    /// Takes in the operands of another composite of the same sort.
    pub fn append(&mut self, other: Self) {
        if self.kernels.is_empty() {
            *self = other;
        } else {
            other.kernels.into_iter().for_each(|kernel| self.push(kernel));
        }
    }

    pub fn kernels(&self) -> &[Box<dyn Kernel>] {
        &self.kernels
    }

    pub fn iter(&self) -> impl Iterator<Item = Operand<'_>> {
        self.kernels
            .iter()
            .zip(&self.spans)
            .map(|(kernel, span)| Operand { kernel: &**kernel, span: span.clone() })
    }

    pub fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.kernels.iter_mut().flat_map(|kernel| kernel.hyperparameters_mut()).collect()
    }

    /// Fills a tile with the kernels' values, joined by an operation whose identity is `neutral`.
    pub fn fill_combined(
        &self,
        a: Points<'_>,
        b: Points<'_>,
        tile: &mut [f64],
        neutral: f64,
        join: impl Fn(f64, f64) -> f64,
    ) {
        let uniform =
            self.kernels.iter().filter_map(|kernel| kernel.uniform_value()).fold(neutral, &join);
        let mut varying = self.kernels.iter().filter(|kernel| kernel.uniform_value().is_none());
        let Some(first) = varying.next() else { return tile.fill(uniform) };
        first.fill(a, b, tile);
        let mut other = Vec::new();
        for kernel in varying {
            other.resize(tile.len(), 0.0);
            kernel.fill(a, b, &mut other);
            simd::run(
                #[inline(always)]
                || {
                    tile.iter_mut()
                        .zip(&other)
                        .for_each(|(entry, &other)| *entry = join(*entry, other))
                },
            );
        }
        if uniform != neutral {
            simd::update(tile, |entry, _| join(entry, uniform));
        }
    }

    /// The same for the diagonal.
    pub fn fill_combined_diagonal(
        &self,
        points: Points<'_>,
        out: &mut [Variance],
        neutral: Variance,
        join: impl Fn(Variance, Variance) -> Variance,
    ) {
        if out.len() > 1 && self.have_uniform_diagonals() {
            self.fill_combined_diagonal(points.rows(0..1), &mut out[..1], neutral, join);
            let first = out[0];
            return out.fill(first);
        }
        out.fill(neutral);
        // For one point, an allocation would take longer than all the rest.
        let other = if out.len() == 1 { &mut [neutral][..] } else { &mut out.to_vec() };
        for kernel in &self.kernels {
            kernel.fill_diagonal(points, other);
            out.iter_mut().zip(&*other).for_each(|(entry, &other)| *entry = join(*entry, other));
        }
    }

    pub fn have_uniform_diagonals(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.has_uniform_diagonal())
    }

    /// Joins the kernels' state-space forms.
    pub fn markov_form(
        &self,
        neutral: MarkovForm,
        join: impl Fn(MarkovForm, MarkovForm) -> Option<MarkovForm>,
    ) -> Option<MarkovForm> {
        self.iter().try_fold(neutral, |form, operand| {
            join(form, operand.kernel.markov_form()?.shifted(operand.span.start))
        })
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        self.kernels.iter().try_for_each(|kernel| kernel.validate(columns))
    }
}

/// The sum of some weights, in several chains so that no addition waits for the last.
pub fn total(weights: &[Variance]) -> Variance {
    let (chunks, rest) = weights.as_chunks::<4>();
    let mut sums = [Variance::default(); 4];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &weight)| *sum = plus(*sum, weight));
    }
    sums.iter().chain(rest).copied().fold(Variance::default(), plus)
}

pub fn plus(a: Variance, b: Variance) -> Variance {
    Variance { signal: a.signal + b.signal, noise: a.noise + b.noise }
}

/// Stands for the part of an expression beyond [`MAX_DEPTH`], and fails validation.
#[derive(Debug, Clone)]
pub struct TooDeep;

impl Kernel for TooDeep {
    fn value(&self, _: &[f64], _: &[f64]) -> f64 {
        f64::NAN
    }

    fn derivatives(&self, _: &[f64], _: &[f64], _: &mut [f64]) {}

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        Vec::new()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        Vec::new()
    }

    fn validate(&self, _: usize) -> Result<()> {
        Err(Error::KernelTooDeep { limit: MAX_DEPTH })
    }
}
