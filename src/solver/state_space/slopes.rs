//! How a projection changes with the time of its query.
//!
//! With A₁ the transition from the previous row and A₂ that to the next, the projection depends on
//! the time through e = A₁ᵀu and l = A₂(Πu − A₁Se), as in `interpolate`. Since A′ = FA and A₂A₁ is
//! constant, e′ = A₁ᵀ(Fᵀu + u′) and l′ = A₂(Πu′ − FΠu − A₁Se′).

use faer::{Col, Mat, MatRef};

use super::dynamics::Tables;
use super::interpolate::Sides;
use super::lanes::BLOCK;
use super::layout::{Pattern, SparseEntry};
use super::smoother::Smoother;
use crate::solver::projection::Sensitivity;

pub fn sensitivity(smoother: Smoother<'_>, time: f64) -> Sensitivity<'static> {
    let times = smoother.series.times(smoother.system);
    let (first, next) =
        (times.partition_point(|&t| t < time), times.partition_point(|&t| t <= time));
    let mut result = before_position(smoother, time, next);
    // A rough function has a kink at each row. There its slope counts as the mean of the two sides.
    if first < next {
        let left = before_position(smoother, time, first);
        result.of_columns = 0.5 * (result.of_columns + left.of_columns);
        result.of_reduction = 0.5 * (result.of_reduction + left.of_reduction);
    }
    let (column, columns) = (smoother.series.dynamics.column, smoother.system.x.ncols());
    for slopes in [&mut result.of_columns, &mut result.of_reduction] {
        let along_time = |j, k| if j == column { slopes[(0, k)] } else { 0.0 };
        *slopes = Mat::from_fn(columns, slopes.ncols(), along_time);
    }
    result
}

/// For a query that comes just before the row at position `next`.
fn before_position(smoother: Smoother<'_>, time: f64, next: usize) -> Sensitivity<'static> {
    let Smoother { series, system, .. } = smoother;
    let (dynamics, times) = (&series.dynamics, series.times(system));
    let (pattern, width) = (&dynamics.pattern, series.recursion.width());
    let mut values = dynamics.tables();
    values.times[0] = time;
    values.gaps[0] = next.checked_sub(1).map_or(0.0, |previous| time - times[previous]);
    values.gaps[1] = times.get(next).map_or(0.0, |later| later - time);
    let mut slopes = values.clone();
    dynamics.fill_transitions(&mut values);
    dynamics.fill_features(&mut values);
    dynamics.fill_slopes(&mut slopes);
    let [from_previous, to_next] = [0, 1].map(|lane| matrix(pattern, &values, lane));
    let (drift, u, u_slope) =
        (matrix(pattern, &slopes, 0), features(pattern, &values), features(pattern, &slopes));

    let (mut reader, end) = (smoother.reader(), smoother.at_end());
    let Sides { past, future } = if next < times.len() {
        Sides::before(reader.block(next / BLOCK, 1), next)
    } else {
        end.sides()
    };
    let [stationary, past, future] = [&series.stationary, past, future].map(|state| {
        MatRef::from_column_major_slice(state, width, state.len() / width).get(..pattern.states, ..)
    });
    let (explained, means) = past.split_at_col(pattern.states);
    let (information, scores) = future.split_at_col(pattern.states);

    let earlier = from_previous.transpose() * &u;
    let earlier_slope = from_previous.transpose() * (drift.transpose() * &u + &u_slope);
    let (prior, reduced) = (stationary * &u, explained * &earlier);
    let later = &to_next * (&prior - &from_previous * &reduced);
    let later_slope = &to_next
        * (stationary * u_slope - drift * prior - from_previous * (explained * &earlier_slope));
    let weighted = |earlier: &Col<f64>, later: &Col<f64>| {
        (earlier.transpose() * means + later.transpose() * scores).as_mat().to_owned()
    };
    let half_slope =
        earlier_slope.transpose() * reduced + later_slope.transpose() * (information * &later);
    Sensitivity {
        weighted: weighted(&earlier, &later),
        of_columns: weighted(&earlier_slope, &later_slope),
        of_reduction: Mat::full(1, 1, half_slope),
        points: None,
    }
}

fn matrix(pattern: &Pattern, tables: &Tables, lane: usize) -> Mat<f64> {
    let mut matrix = Mat::zeros(pattern.states, pattern.states);
    for &SparseEntry { row, column, entry } in &pattern.transitions {
        matrix[(row, column)] = tables.transitions[entry][lane];
    }
    matrix
}

fn features(pattern: &Pattern, tables: &Tables) -> Col<f64> {
    let mut features = Col::zeros(pattern.states);
    pattern.observed.iter().zip(&tables.features).for_each(|(&state, it)| features[state] = it[0]);
    features
}
