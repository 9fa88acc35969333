//! A cosine and a sine for each of a band of harmonics of a period.

use std::f64::consts::TAU;

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};

use super::Family;
use crate::kernel::Points;
use crate::kernel::periodic::remove_whole_periods;
use crate::numerics::matrix::column_mut;
use crate::numerics::simd;

/// Their variances fall as 1/h. The harmonics up to half the steps of a period give each of its phases
/// an offset.
#[derive(Debug)]
pub struct Harmonics {
    pub column: usize,
    pub period: f64,
    pub first: usize,
    pub count: usize,
}

impl Harmonics {
    pub const NAME: &str = "Harmonics";

    fn number(&self, place: usize) -> f64 {
        self.first as f64 + place as f64
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        use super::whole_number;
        let &[column, period, first, count] = settings else { return None };
        let (column, first, count) =
            (whole_number(column)?, whole_number(first)?, whole_number(count)?);
        (period > 0.0 && period.is_normal() && first > 0).then_some(Self {
            column,
            period,
            first,
            count,
        })
    }
}

impl Family for Harmonics {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        self.count.saturating_mul(2)
    }

    fn columns(&self) -> Vec<usize> {
        vec![self.column]
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        let mut phases = points.coordinate(self.column).to_vec();
        remove_whole_periods(&mut phases, self.period);
        let total: f64 = (0..self.count).map(|k| 1.0 / self.number(k)).sum();
        for j in 0..self.len() {
            // A sine is the cosine a quarter of a turn before.
            let (frequency, lag) = (self.number(j / 2) / self.period, 0.25 * (j % 2) as f64);
            let height = (total * self.number(j / 2)).sqrt().recip();
            let values = column_mut(out.rb_mut(), j);
            values.copy_from_slice(&phases);
            simd::update(
                values,
                #[inline(always)]
                |phase, math| height * math.half_angle(frequency * phase - lag).whole_cos(),
            );
        }
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        let mut values = Mat::zeros(1, self.len());
        self.fill(Points::single(point), values.as_mut());
        for h in 0..self.count {
            let (cos, sin, frequency) = (2 * h, 2 * h + 1, TAU * self.number(h) / self.period);
            out[(self.column, cos)] = -frequency * values[(0, sin)];
            out[(self.column, sin)] = frequency * values[(0, cos)];
        }
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.column as f64, self.period, self.first as f64, self.count as f64]
    }
}
