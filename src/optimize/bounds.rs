//! The interval that one variable must stay in.

/// A closed interval with at least one finite member. Either end may be infinite.
#[derive(Debug, Clone, Copy)]
pub(super) struct Interval {
    pub lower: f64,
    pub upper: f64,
}

impl Interval {
    pub const UNBOUNDED: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };

    pub fn new(lower: f64, upper: f64) -> Option<Self> {
        (lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY)
            .then_some(Self { lower, upper })
    }

    /// The nearest member to `x`. NaN stays NaN.
    pub fn clamp(self, x: f64) -> f64 {
        let x = if x < self.lower { self.lower } else { x };
        if x > self.upper { self.upper } else { x }
    }

    /// The displacements that keep `x` inside.
    pub fn around(self, x: f64) -> Self {
        Self { lower: self.lower - x, upper: self.upper - x }
    }

    /// The end that a move with the sign of `direction` heads for.
    pub fn end_towards(self, direction: f64) -> f64 {
        if direction > 0.0 { self.upper } else { self.lower }
    }

    /// Whether `x` is on a bound and descent would not take it off.
    pub fn holds(self, x: f64, gradient: f64) -> bool {
        ((x <= self.lower) & (gradient >= 0.0)) | ((x >= self.upper) & (gradient <= 0.0))
    }

    /// The gradient, or zero where a bound blocks descent.
    pub fn project_gradient(self, x: f64, gradient: f64) -> f64 {
        if self.holds(x, gradient) { 0.0 } else { gradient }
    }

    /// `x + displacement`, kept inside. A displacement that reaches a bound lands on it exactly,
    /// which `x + (bound − x)` need not.
    pub fn advance(self, x: f64, displacement: f64) -> f64 {
        let room = self.around(x);
        let moved = if displacement >= room.upper { self.upper } else { x + displacement };
        self.clamp(if displacement <= room.lower { self.lower } else { moved })
    }
}
