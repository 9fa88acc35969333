//! The search direction: towards the model's minimum over the variables that the Cauchy point
//! leaves free (Byrd, Lu, Nocedal and Zhu, section 5.1; Morales and Nocedal).

use super::bounds::Interval;
use super::cauchy::CauchyPoint;
use super::linear::{Indefinite, dot, max_norm, norm};
use super::memory::Memory;
use super::outcome::Point;

/// A step shorter than this fraction of x changes f by little more than rounding x does.
const RESOLVABLE_STEP: f64 = 1024.0 * f64::EPSILON;

#[derive(Debug, Default)]
pub(super) struct Direction {
    /// A displacement that stays within the bounds.
    pub step: Vec<f64>,
    /// The derivative of f along `step`.
    pub slope: f64,
    /// The decrease that the model expects; infinite when there is no model.
    pub predicted_decrease: f64,
    cauchy: CauchyPoint,
    unprojected: Vec<f64>,
    short: Vec<f64>,
}

impl Direction {
    /// The projection of a steepest-descent step of the given length, for want of a model.
    pub fn follow_gradient(&mut self, point: &Point, bounds: &[Interval], length: f64) {
        self.step.clear();
        self.step.extend(point.projected_gradient(bounds));
        // Two divisions, as the length of a finite gradient can overflow.
        let largest = max_norm(&self.step);
        self.step.iter_mut().for_each(|entry| *entry /= largest);
        let scale = -norm(&self.step).recip();
        let resolvable = |(step, x): (&f64, &f64)| (RESOLVABLE_STEP * scale * step * x).abs();
        let length = length.max(self.step.iter().zip(&point.x).map(resolvable).sum());
        for ((step, bound), &x) in self.step.iter_mut().zip(bounds).zip(&point.x) {
            *step = bound.around(x).clamp(*step * scale * length);
        }
        self.slope = dot(&self.step, &point.gradient);
        self.predicted_decrease = f64::INFINITY;
    }

    /// The quasi-Newton step. On success, `slope` is negative and finite.
    pub fn follow_model(
        &mut self,
        point: &Point,
        bounds: &[Interval],
        memory: &mut Memory,
    ) -> Result<(), Indefinite> {
        self.cauchy.find(point, bounds, memory)?;
        self.minimize_over_free_variables(memory)?;
        self.project(point, bounds);
        // A quadratic falls by half its slope on the way to its minimum. A step that a bound has
        // cut short is no sign of convergence, so the uncut one counts too.
        self.predicted_decrease = -0.5 * self.slope.min(dot(&self.unprojected, &point.gradient));
        // Morales and Nocedal keep any projection that is downhill, but one that is barely so can
        // stall the run. Every point that the model likes as much as the Cauchy point passes this.
        if self.slope >= 0.5 * dot(&self.cauchy.step, &point.gradient) {
            self.retreat_towards_cauchy_point(point, bounds);
            self.project(point, bounds);
        }
        if self.slope < 0.0 && self.slope.is_finite() { Ok(()) } else { Err(Indefinite) }
    }

    /// The step p has p_H = z_H and (Bp + g)_F = 0. Writing u = MWᵀp, and v for z where held and
    /// −g/θ where free, these become p_F = (v + Wu/θ)_F and Ku = Wᵀv.
    fn minimize_over_free_variables(&mut self, memory: &mut Memory) -> Result<(), Indefinite> {
        let CauchyPoint { step, held, descent, steepness, .. } = &self.cauchy;
        let scale = steepness / memory.theta();
        let entries = held.iter().zip(step).zip(descent);
        self.unprojected.clear();
        self.unprojected.extend(entries.map(|((&held, &z), &d)| if held { z } else { scale * d }));

        memory.hold(held);
        memory.contract(&self.unprojected, &mut self.short);
        memory.solve_reduced(&mut self.short)?;
        memory.expand(&self.short, &mut self.unprojected);
        for ((entry, &held), &z) in self.unprojected.iter_mut().zip(held).zip(step) {
            *entry = if held { z } else { *entry };
        }
        Ok(())
    }

    fn project(&mut self, point: &Point, bounds: &[Interval]) {
        let entries = self.unprojected.iter().zip(bounds).zip(&point.x);
        self.step.clear();
        self.step.extend(entries.map(|((&step, bound), &x)| bound.around(x).clamp(step)));
        self.slope = dot(&self.step, &point.gradient);
    }

    /// Projection can turn a step uphill. The line from the Cauchy point, up to the first bound
    /// that it meets, is always downhill.
    fn retreat_towards_cauchy_point(&mut self, point: &Point, bounds: &[Interval]) {
        let mut fraction = 1.0_f64;
        for (variable, (&from, &to)) in self.cauchy.step.iter().zip(&self.unprojected).enumerate() {
            let reachable = bounds[variable].around(point.x[variable]).clamp(to);
            if reachable != to {
                fraction = fraction.min((reachable - from) / (to - from)).max(0.0);
            }
        }
        for (to, from) in self.unprojected.iter_mut().zip(&self.cauchy.step) {
            *to = from + fraction * (*to - from);
        }
    }

    /// The largest multiple of `step` that stays within the bounds: at least 1.
    pub fn max_multiple(&self, point: &Point, bounds: &[Interval]) -> f64 {
        let mut multiple = f64::MAX;
        for ((&step, bound), &x) in self.step.iter().zip(bounds).zip(&point.x) {
            let room = (bound.end_towards(step) - x).abs();
            if room < multiple * step.abs() {
                multiple = room / step.abs();
            }
        }
        // Rounded up, so that the variable that sets the limit does reach its bound.
        if multiple > 1.0 { multiple.next_up().min(f64::MAX) } else { 1.0 }
    }
}
