//! The generalised Cauchy point: the model's first minimum along the projected gradient path
//! (Byrd, Lu, Nocedal and Zhu, section 4).
//!
//! The path is straight between *breakpoints*, the times at which a variable meets its bound and
//! is held there. Passing one costs O(k²), whatever the number of variables.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bounds::Interval;
use super::linear::{Indefinite, dot, max_norm};
use super::memory::{CANCELLATION, Memory};
use super::outcome::Point;
use crate::numerics::simd::add_scaled;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Breakpoint {
    /// The bits of floats that are not negative sort as the floats do.
    time_bits: u64,
    variable: usize,
}

#[derive(Debug, Default)]
pub(super) struct CauchyPoint {
    /// The displacement z from the current point.
    pub step: Vec<f64>,
    pub held: Vec<bool>,
    /// The path's last direction d: the negative gradient over `steepness`, and 0 where held.
    pub descent: Vec<f64>,
    /// The largest entry of the projected gradient, in the model's units.
    pub steepness: f64,
    breakpoints: Vec<Reverse<Breakpoint>>,
    /// Wᵀd, MWᵀd and Wᵀz.
    short_descent: Vec<f64>,
    middle_descent: Vec<f64>,
    short_step: Vec<f64>,
}

impl CauchyPoint {
    /// The projected gradient at `point` must not be zero.
    pub fn find(
        &mut self,
        point: &Point,
        bounds: &[Interval],
        memory: &mut Memory,
    ) -> Result<(), Indefinite> {
        memory.factorize_middle()?;
        self.start_path(point, bounds, memory);
        let mut squared_speed = dot(&self.descent, &self.descent);
        let mut time = self.time_to_minimum(0.0, squared_speed, memory)?;

        // Most iterations end before the first breakpoint, and never need them in order.
        if self.meets_a_bound_by(time, point, bounds) {
            let mut breakpoints = self.ordered_breakpoints(point, bounds);
            let mut now = 0.0;
            let mut exact_squared_speed = squared_speed;
            while let Some(Reverse(Breakpoint { time_bits, variable })) = breakpoints.pop()
                && f64::from_bits(time_bits) <= time
            {
                let then = std::mem::replace(&mut now, f64::from_bits(time_bits));
                add_scaled(&mut self.short_step, now - then, &self.short_descent);

                let speed = std::mem::take(&mut self.descent[variable]);
                self.held[variable] = true;
                self.step[variable] = bounds[variable].end_towards(speed) - point.x[variable];
                memory.add_row(&mut self.short_descent, -speed, variable);
                squared_speed -= speed * speed;
                if squared_speed < CANCELLATION * exact_squared_speed {
                    squared_speed = dot(&self.descent, &self.descent);
                    exact_squared_speed = squared_speed;
                    memory.contract(&self.descent, &mut self.short_descent);
                }
                time = now + self.time_to_minimum(now, squared_speed, memory)?;
            }
            self.breakpoints = breakpoints.into_vec();
        }
        add_scaled(&mut self.step, time, &self.descent);
        Ok(())
    }

    fn start_path(&mut self, point: &Point, bounds: &[Interval], memory: &Memory) {
        let entries = bounds.iter().zip(&point.x).zip(&point.gradient);
        self.held.clear();
        self.held.extend(entries.map(|((bound, &x), &gradient)| bound.holds(x, gradient)));
        self.descent.clear();
        self.descent.extend(point.projected_gradient(bounds));
        let largest = max_norm(&self.descent);
        self.descent.iter_mut().for_each(|entry| *entry /= -largest);
        self.steepness = memory.in_model_units(largest);

        memory.contract(&self.descent, &mut self.short_descent);
        self.step.clear();
        self.step.resize(bounds.len(), 0.0);
        self.short_step.clear();
        self.short_step.resize(self.short_descent.len(), 0.0);
    }

    /// How much longer the model would fall if the path went straight on from the time `now`.
    fn time_to_minimum(
        &mut self,
        now: f64,
        squared_speed: f64,
        memory: &Memory,
    ) -> Result<f64, Indefinite> {
        if squared_speed < f64::MIN_POSITIVE {
            return Ok(0.0);
        }
        self.middle_descent.clone_from(&self.short_descent);
        memory.apply_middle(&mut self.middle_descent);
        // gᵀd + zᵀBd and dᵀBd, where z = now · d for every variable that still moves.
        let slope = (memory.theta() * now - self.steepness) * squared_speed
            - dot(&self.middle_descent, &self.short_step);
        let plain_curvature = memory.theta() * squared_speed;
        let curvature = plain_curvature - dot(&self.middle_descent, &self.short_descent);
        let time = -slope / curvature.max(f64::EPSILON * plain_curvature);
        if time.is_finite() && curvature.is_finite() { Ok(time.max(0.0)) } else { Err(Indefinite) }
    }

    fn meets_a_bound_by(&self, time: f64, point: &Point, bounds: &[Interval]) -> bool {
        let entries = bounds.iter().zip(&point.x).zip(&self.descent);
        entries.fold(false, |meets, ((bound, &x), &speed)| {
            let room = bound.around(x);
            meets | (time * speed < room.lower) | (time * speed > room.upper)
        })
    }

    fn ordered_breakpoints(
        &mut self,
        point: &Point,
        bounds: &[Interval],
    ) -> BinaryHeap<Reverse<Breakpoint>> {
        let mut breakpoints = std::mem::take(&mut self.breakpoints);
        breakpoints.clear();
        for (variable, &speed) in self.descent.iter().enumerate() {
            let time = (bounds[variable].end_towards(speed) - point.x[variable]) / speed;
            if time.is_finite() {
                breakpoints.push(Reverse(Breakpoint { time_bits: time.abs().to_bits(), variable }));
            }
        }
        breakpoints.into()
    }
}
