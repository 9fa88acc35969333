//! The joint distribution of many queries.
//!
//! In order of time, the posterior covariance of queries j ≤ i is rᵢᵀΦlⱼ, where Φ carries a state
//! through the rows between them. The Cholesky factor of such a matrix has the same form, so draws
//! take linear time (Foreman-Mackey et al. 2017).

use faer::{Mat, MatMut};

use super::coupling::Propagated;
use super::dynamics::Tables;
use super::lanes::BLOCK;
use super::layout::Transition;
use super::order::Order;
use super::predict::{Couplings, project};
use super::smoother::{Reader, Smoother};
use crate::kernel::{Points, tiles};
use crate::numerics::matrix::{column, column_mut, set_product};
use crate::numerics::pivoted::ROUNDING;
use crate::numerics::simd;
use crate::solver::factor::Sampler;
use crate::solver::projection::{Covariance, Projection};
use crate::solver::system::Signal;

/// The queries in order of time.
pub struct Chain<'a> {
    reader: Reader<'a>,
    tables: Tables,
    points: Points<'a>,
    order: Order,
    couplings: Couplings,
    /// Of each query alone.
    projection: Projection,
}

/// The two vectors of one query.
struct Factors<'a> {
    left: &'a [f64],
    right: &'a [f64],
}

impl<'a> Chain<'a> {
    pub fn new(smoother: Smoother<'a>, points: Points<'a>) -> Self {
        let mut couplings = Couplings::default();
        let projection =
            project(smoother, Signal::Whole, points, Covariance::Diagonal, Some(&mut couplings));
        let (tables, order) = (smoother.series.dynamics.tables(), Order::of(points.coordinate(0)));
        Self { reader: smoother.reader(), tables, points, order, couplings, projection }
    }

    fn time(&self, i: usize) -> f64 {
        self.order.times(self.points.coordinate(0))[i]
    }

    fn factors(&self, i: usize) -> Factors<'_> {
        let series = self.reader.smoother.series;
        let (width, states) = (series.recursion.width(), series.states());
        let (left, right) = self.couplings.vectors[2 * i * width..].split_at(width);
        Factors { left: &left[..states], right: &right[..states] }
    }

    /// Carries the vectors from the previous query to query `i`.
    fn carry_to(&mut self, i: usize, vectors: &mut Propagated<'_>) {
        let Smoother { series, system, .. } = self.reader.smoother;
        let (times, nexts) = (series.times(system), &self.couplings.nexts);
        let (previous, time) = (self.time(i.saturating_sub(1)), self.time(i));
        let (from, next) = (nexts[i.saturating_sub(1)], nexts[i]);
        let has_rows_between = from < next;
        self.tables.gaps[0] = if has_rows_between { times[from] } else { time } - previous;
        self.tables.gaps[1] = if has_rows_between { time - times[next - 1] } else { 0.0 };
        series.dynamics.fill_transitions(&mut self.tables);
        vectors.advance(Transition::new(&self.tables.transitions, 0));
        if has_rows_between {
            vectors.update(self.reader.block(from / BLOCK, 1), from % BLOCK);
            vectors.carry(&mut self.reader, from + 1..next);
            vectors.advance(Transition::new(&self.tables.transitions, 1));
        }
    }

    /// The projection with the whole reduction.
    pub fn into_joint(mut self) -> Projection {
        let Smoother { series, system, .. } = self.reader.smoother;
        let mut reduction = tiles::matrix(system.kernel, self.points, self.points);
        let mut vectors = Propagated::with_room_for(self.points.len(), &series.dynamics.pattern);
        for i in 0..self.points.len() {
            self.carry_to(i, &mut vectors);
            let Factors { left, right } = self.factors(i);
            vectors.push(left);
            for (j, covariance) in vectors.products(right).iter().enumerate() {
                let (a, b) = (self.order.row(i), self.order.row(j));
                reduction[(a.max(b), a.min(b))] -= covariance;
            }
        }
        Projection { weighted: self.projection.weighted, reduction }
    }
}

impl Sampler for Chain<'_> {
    /// Each draw has a state x, with x·r the error that the earlier queries lead one to expect.
    fn correlate(mut self: Box<Self>, mut normals: MatMut<'_, f64>) -> Projection {
        let Smoother { series, system, .. } = self.reader.smoother;
        let (states, draws) = (series.states(), normals.nrows());
        let priors = tiles::diagonal(system.kernel, self.points);
        let mut across = Propagated::with_room_for(states, &series.dynamics.pattern);
        // The first rows hold the covariance of x, and the others x itself for each draw.
        let mut current = Mat::zeros(states + draws, states);
        let (mut moved, mut errors) = (current.clone(), vec![0.0; draws]);
        for i in 0..self.points.len() {
            let query = self.order.row(i);
            if i == 0 || self.time(i) > self.time(i - 1) {
                across.reset_to_identity();
                self.carry_to(i, &mut across);
                set_product(moved.as_mut(), 1.0, current.as_ref(), across.vectors());
                let (covariance, of_draws) = moved.split_at_row(states);
                set_product(
                    current.get_mut(..states, ..),
                    1.0,
                    across.vectors().transpose(),
                    covariance,
                );
                current.get_mut(states.., ..).copy_from(of_draws);
                // Queries that are very close would otherwise leave a pivot of rounding error.
                let nugget = ROUNDING * priors[query].signal;
                let normals = column(normals.as_ref(), query);
                observe(&mut current, self.factors(i), nugget, normals, &mut errors);
            }
            column_mut(normals.as_mut(), query).copy_from_slice(&errors);
        }
        self.projection
    }
}

/// Draws the error of one query given the earlier ones, and adds what it tells to the states.
fn observe(
    states: &mut Mat<f64>,
    Factors { left, right }: Factors<'_>,
    nugget: f64,
    normals: &[f64],
    errors: &mut [f64],
) {
    let mut products = vec![0.0; states.nrows()];
    for (k, &scale) in right.iter().enumerate() {
        simd::add_scaled(&mut products, scale, column(states.as_ref(), k));
    }
    let (explained, expected) = products.split_at_mut(right.len());
    errors.copy_from_slice(expected);
    let gains = explained;
    gains.iter_mut().zip(left).for_each(|(gain, left)| *gain = left - *gain);
    let deviation = (simd::dot(gains, right).max(0.0) + nugget).sqrt();
    if deviation == 0.0 {
        return;
    }
    gains.iter_mut().for_each(|gain| *gain /= deviation);
    simd::add_scaled(errors, deviation, normals);
    for (k, &gain) in gains.iter().enumerate() {
        let (covariance, of_draws) = column_mut(states.as_mut(), k).split_at_mut(gains.len());
        simd::add_scaled(covariance, gain, gains);
        simd::add_scaled(of_draws, gain, normals);
    }
}
