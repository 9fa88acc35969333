//! The joint covariance of many queries.
//!
//! In order of time, the posterior covariance of queries j ≤ i is rᵢᵀΦlⱼ, where Φ carries a state
//! through the rows between them.

use super::coupling::Propagated;
use super::lanes::BLOCK;
use super::layout::Transition;
use super::predict::{self, Couplings};
use super::smoother::Smoother;
use crate::kernel::{Points, tiles};
use crate::solver::order::Order;
use crate::solver::projection::{Covariance, Projection};
use crate::solver::system::Signal;

/// The projection with the whole reduction.
pub fn project(smoother: Smoother<'_>, points: Points<'_>) -> Projection {
    let (Smoother { series, system, .. }, mut couplings) = (smoother, Couplings::default());
    let Projection { weighted, .. } =
        predict::project(smoother, Signal::Whole, points, Covariance::None, Some(&mut couplings));
    let order = Order::of(series.dynamics.times(points));
    let (times, wanted) = (series.times(system), order.times(series.dynamics.times(points)));
    let (mut reader, mut tables) = (smoother.reader(), series.dynamics.tables());
    let mut vectors = Propagated::with_room_for(points.len(), &series.dynamics.pattern);
    let mut reduction = tiles::matrix(system.kernel, points, points);
    let (nexts, width) = (&couplings.nexts, series.recursion.width());
    for (i, &next) in nexts.iter().enumerate() {
        let (previous, from) = (wanted[i.saturating_sub(1)], nexts[i.saturating_sub(1)]);
        let has_rows_between = from < next;
        tables.gaps[0] = if has_rows_between { times[from] } else { wanted[i] } - previous;
        tables.gaps[1] = if has_rows_between { wanted[i] - times[next - 1] } else { 0.0 };
        series.dynamics.fill_transitions(&mut tables);
        vectors.advance(Transition::new(&tables.transitions, 0));
        if has_rows_between {
            vectors.update(reader.block(from / BLOCK, 1), from % BLOCK);
            vectors.carry(&mut reader, from + 1..next);
            vectors.advance(Transition::new(&tables.transitions, 1));
        }
        let (left, right) = couplings.vectors[2 * i * width..].split_at(width);
        vectors.push(left);
        for (j, covariance) in vectors.products(right).iter().enumerate() {
            let (a, b) = (order.row(i), order.row(j));
            reduction[(a.max(b), a.min(b))] -= covariance;
        }
    }
    Projection { weighted, reduction }
}
