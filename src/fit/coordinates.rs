//! The optimiser's coordinates: θ, stretched so that all entries are about as stiff.
//!
//! A change of period adds up over every cycle. Unstretched, it keeps all steps so small that a run
//! seems to have converged before the other hyperparameters have moved.

use super::scales::Detail;
use super::space::{Axis, Space};
use crate::optimize::Progress;

pub struct Coordinates {
    /// Powers of two, which multiply exactly.
    stretches: Vec<f64>,
    pub bounds: Vec<(f64, f64)>,
}

impl Coordinates {
    /// For a run that starts at `theta`.
    pub fn new(space: &Space, theta: &[f64]) -> Self {
        let stretch = |(axis, theta): (&Axis, &f64)| match axis.range.detail {
            Detail::Period { extent, .. } => {
                2f64.powi((extent / theta.exp()).log2().clamp(0.0, 40.0) as i32)
            }
            _ => 1.0,
        };
        let stretches = Vec::from_iter(space.axes.iter().zip(theta).map(stretch));
        let bounds = space.bounds().into_iter().zip(&stretches);
        let bounds =
            bounds.map(|(span, by)| (by * span.lower.ln(), by * span.upper.ln())).collect();
        Self { stretches, bounds }
    }

    /// The optimiser's point for a θ.
    pub fn stretched(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(&self.stretches).map(|(value, by)| value * by).collect()
    }

    /// Turns a gradient with respect to θ into the optimiser's.
    pub fn convert_gradient(&self, gradient: &mut [f64]) {
        gradient.iter_mut().zip(&self.stretches).for_each(|(slope, by)| *slope /= by);
    }

    /// The θ of one of the optimiser's points.
    pub fn shrunk(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(&self.stretches).map(|(value, by)| value / by).collect()
    }

    /// The largest entry of the projected gradient with respect to θ.
    pub fn gradient_norm(&self, progress: &Progress<'_>) -> f64 {
        let entries = progress.projected_gradient().zip(&self.stretches);
        entries.map(|(entry, by)| entry.abs() * by).max_by(f64::total_cmp).unwrap_or(0.0)
    }
}
