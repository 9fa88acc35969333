//! What a run tells its caller, while it lasts and when it ends.

use std::fmt;

use super::bounds::Interval;

/// A point with its value and gradient.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Point {
    pub x: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Point {
    pub fn projected_gradient(&self, bounds: &[Interval]) -> impl Iterator<Item = f64> {
        let entries = self.x.iter().zip(&self.gradient).zip(bounds);
        entries.map(|((&x, &gradient), bound)| bound.project_gradient(x, gradient))
    }
}

/// One evaluation, as the callbacks of [`Lbfgsb`](super::Lbfgsb) see it.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    pub(super) point: &'a Point,
    pub(super) bounds: &'a [Interval],
    pub(super) iteration: usize,
    pub(super) evaluations: usize,
    pub(super) accepted: bool,
}

impl<'a> Progress<'a> {
    /// Where f was evaluated.
    pub fn x(&self) -> &'a [f64] {
        &self.point.x
    }

    /// The value of f, which need not be finite if the point was not accepted.
    pub fn value(&self) -> f64 {
        self.point.value
    }

    /// The gradient as the objective left it. Entries that it did not write are NaN.
    pub fn gradient(&self) -> &'a [f64] {
        &self.point.gradient
    }

    /// The largest magnitude in the gradient, leaving out variables that it pushes against the
    /// bound they are on. NaN if the gradient holds NaN.
    pub fn projected_gradient_norm(&self) -> f64 {
        self.projected_gradient().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    pub(crate) fn projected_gradient(&self) -> impl Iterator<Item = f64> {
        self.point.projected_gradient(self.bounds)
    }

    /// The steps accepted so far, this one included. The start is iteration 0.
    pub fn iteration(&self) -> usize {
        self.iteration
    }

    /// The evaluations so far, this one included.
    pub fn evaluations(&self) -> usize {
        self.evaluations
    }

    /// True for the start and for accepted steps, false for a line search's other trials.
    pub fn accepted(&self) -> bool {
        self.accepted
    }
}

/// The lowest point that a run evaluated, and why the run ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Minimum {
    pub(super) point: Point,
    pub(super) iterations: usize,
    pub(super) evaluations: usize,
    pub(super) stop_reason: StopReason,
}

impl Minimum {
    /// The lowest point seen at which f and its gradient were finite. It is within the bounds.
    pub fn x(&self) -> &[f64] {
        &self.point.x
    }

    /// The value of f at [`x`](Self::x).
    pub fn value(&self) -> f64 {
        self.point.value
    }

    /// The gradient at [`x`](Self::x). Its entries need not be small for variables on a bound.
    pub fn gradient(&self) -> &[f64] {
        &self.point.gradient
    }

    /// The number of accepted steps.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The number of calls to the objective.
    pub fn evaluations(&self) -> usize {
        self.evaluations
    }

    /// Whether the run ended at a minimum; see [`StopReason::converged`].
    pub fn converged(&self) -> bool {
        self.stop_reason.converged()
    }

    /// Why the run ended.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum StopReason {
    /// Converged: the projected gradient is within the tolerance.
    GradientTolerance,
    /// Converged: neither f nor the model of it offers a decrease above the tolerance.
    ValueTolerance,
    /// Converged: what decrease is left is lost in the rounding error of f or x.
    RoundingLimit,
    /// The iterations are used up.
    IterationLimit,
    /// The evaluations are used up.
    EvaluationLimit,
    /// The time is used up.
    TimeLimit,
    /// A callback returned `Break`.
    Callback,
    /// The way down is blocked by points where f or its gradient is not finite. A function with no
    /// lower bound ends here too, once it overflows.
    NotFinite,
    /// f does not fall where its gradient says it must: the gradient is wrong, or f is noisy.
    GradientMismatch,
    /// Every step tried was too long, however short, as happens at a kink.
    LineSearchFailed,
}

impl StopReason {
    /// Whether this reason means that a minimum was found.
    pub fn converged(self) -> bool {
        matches!(self, Self::GradientTolerance | Self::ValueTolerance | Self::RoundingLimit)
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::GradientTolerance => "the projected gradient is within the tolerance",
            Self::ValueTolerance => "the objective no longer improves by more than the tolerance",
            Self::RoundingLimit => "any further improvement is lost in rounding error",
            Self::IterationLimit => "the iteration limit was reached",
            Self::EvaluationLimit => "the evaluation limit was reached",
            Self::TimeLimit => "the time limit was reached",
            Self::Callback => "a callback asked to stop",
            Self::NotFinite => "progress is blocked by points where the objective is not finite",
            Self::GradientMismatch => {
                "the objective does not improve where its gradient says it must: \
                 the gradient is wrong or the objective is noisy"
            }
            Self::LineSearchFailed => {
                "no step, however short, improves the objective: it may not be smooth here"
            }
        })
    }
}
