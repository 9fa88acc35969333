//! The joint covariance of many queries.
//!
//! In order of time, the posterior covariance of queries j ≤ i is rᵢᵀΦlⱼ, where Φ carries a state
//! through the rows between them.

use super::coupling::Propagated;
use super::dynamics::Tables;
use super::lanes::BLOCK;
use super::layout::Transition;
use super::order::Order;
use super::predict::{Couplings, project};
use super::smoother::{Reader, Smoother};
use crate::kernel::{Points, tiles};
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
