//! The optimiser's coordinates: θ, scaled so that the objective curves about as much along each.
//!
//! A change of period adds up over all the cycles that stay in phase. Unscaled, it keeps all steps so
//! small that a run seems to have converged before the other hyperparameters have moved.

use std::f64::consts::PI;

use super::scales::AxisScale;
use super::space::{Axis, Space};
use crate::optimize::Progress;
use crate::parameter::Kind;

pub struct Coordinates {
    /// Powers of two, which multiply exactly.
    factors: Vec<f64>,
    pub bounds: Vec<(f64, f64)>,
}

impl Coordinates {
    /// For a run that starts at `theta`.
    pub fn new(space: &Space, theta: &[f64]) -> Self {
        let model = space.model_at(theta);
        let all = model.hyperparameters();
        let free = (0..all.len()).filter(|&i| all[i].is_free());
        let factor = |(axis, i): (&Axis, usize)| {
            let AxisScale::Period { extent, .. } = axis.range.detail else { return 1.0 };
            let quality = all.get(i + 1).filter(|next| next.kind() == Kind::Quality);
            let in_phase = quality.map_or(f64::INFINITY, |quality| quality.value() / PI);
            2f64.powi((extent / all[i].value()).min(in_phase).log2().clamp(0.0, 40.0) as i32)
        };
        let factors = Vec::from_iter(space.axes.iter().zip(free).map(factor));
        let bounds = space.bounds().into_iter().zip(&factors);
        let bounds =
            bounds.map(|(span, by)| (by * span.lower.ln(), by * span.upper.ln())).collect();
        Self { factors, bounds }
    }

    /// The optimiser's point for a θ.
    pub fn point_of(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(&self.factors).map(|(value, by)| value * by).collect()
    }

    /// Turns a gradient with respect to θ into the optimiser's.
    pub fn convert_gradient(&self, gradient: &mut [f64]) {
        gradient.iter_mut().zip(&self.factors).for_each(|(slope, by)| *slope /= by);
    }

    /// The θ of one of the optimiser's points.
    pub fn theta_of(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(&self.factors).map(|(value, by)| value / by).collect()
    }

    /// The largest entry of the projected gradient with respect to θ.
    pub fn gradient_norm(&self, progress: &Progress<'_>) -> f64 {
        let entries = progress.projected_gradient().zip(&self.factors);
        entries.map(|(entry, by)| entry.abs() * by).max_by(f64::total_cmp).unwrap_or(0.0)
    }
}
