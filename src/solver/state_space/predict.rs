//! Predictions at any times, and forecasts of the rows from those before them.

use faer::Mat;

use super::block::row_of;
use super::coupling::Propagated;
use super::dynamics::Term;
use super::interpolate::{Interpolation, Queries, Sides};
use super::lanes::{BLOCK, table};
use super::layout::Transition;
use super::series::{Keep, Series};
use super::smoother::Smoother;
use super::sweep::States;
use crate::kernel::{Points, tiles};
use crate::numerics::matrix::column_mut;
use crate::numerics::threads::pieces;
use crate::solver::factor::Forecast;
use crate::solver::order::Order;
use crate::solver::projection::{Covariance, Projection};
use crate::solver::summary::Gram;
use crate::solver::system::{Signal, System};

impl Queries {
    fn new(series: &Series, columns: usize) -> Self {
        Self {
            before: series.dynamics.tables(),
            after: series.dynamics.tables(),
            weighted: table(columns),
            reduction: [0.0; BLOCK],
            couplings: Vec::new(),
        }
    }

    /// Completes the tables from their times and gaps, for a kernel without these terms.
    fn fill(&mut self, series: &Series, without: &[&Term]) {
        series.dynamics.fill_transitions(&mut self.before);
        series.dynamics.fill_transitions(&mut self.after);
        series.dynamics.fill_features(&mut self.before);
        for term in without {
            self.before.features[term.spans.features.clone()].fill([0.0; BLOCK]);
        }
    }

    /// Answers those from lane `first` on, one for each of `sides`.
    fn answer(&mut self, series: &Series, first: usize, sides: &[Sides<'_>]) {
        let stationary = &series.stationary;
        series.recursion.interpolate(Interpolation { stationary, queries: self, first, sides });
    }

    /// Copies the answers from lane `first` on to these rows.
    fn write(&self, first: usize, rows: impl Iterator<Item = usize> + Clone, out: &mut Projection) {
        let copy = |from: &[f64], to: &mut [f64]| {
            rows.clone().zip(&from[first..]).for_each(|(row, &value)| to[row] = value);
        };
        for (j, weighted) in self.weighted.iter().enumerate() {
            copy(weighted, column_mut(out.weighted.as_mut(), j));
        }
        if out.reduction.ncols() == 1 {
            copy(&self.reduction, column_mut(out.reduction.as_mut(), 0));
        }
    }
}

/// The number of `times` up to `time`, which is known to be at least `from` and likely near it.
fn count_up_to(times: &[f64], time: f64, from: usize) -> usize {
    const NEAR: usize = 8;
    match times.get(from..from + NEAR) {
        Some(near) if near[NEAR - 1] > time => from + near.iter().filter(|&&t| t <= time).count(),
        _ => times.partition_point(|&t| t <= time),
    }
}

/// See [`Factor::project`](crate::solver::Factor::project). The filter's last state alone
/// answers queries after the last row.
pub fn project(
    smoother: Smoother<'_>,
    signal: Signal,
    points: Points<'_>,
    covariance: Covariance,
    mut couplings: Option<&mut Couplings>,
) -> Projection {
    let Smoother { series, system, .. } = smoother;
    let (columns, times) = (system.columns.ncols(), series.times(system));
    let mut projection = Projection::zeros(points.len(), columns, covariance);
    let without = series.dynamics.terms_outside(system.kernel, signal);
    if without.len() == series.dynamics.terms.len() {
        return projection;
    }
    let ends = smoother.at_end();
    let at_end = ends.sides();

    let order = Order::of(series.dynamics.times(points));
    let wanted = order.times(series.dynamics.times(points));
    let mut queries = Queries::new(series, columns);
    if couplings.is_some() {
        queries.couplings.resize(2 * BLOCK * series.recursion.width(), 0.0);
    }
    let (mut reader, mut next) = (smoother.reader(), 0);
    for piece in pieces(0..wanted.len(), BLOCK) {
        // For each query, the position of the first row after it.
        let mut nexts = [0; BLOCK];
        for (lane, &time) in wanted[piece.clone()].iter().enumerate() {
            next = count_up_to(times, time, next);
            nexts[lane] = next;
            queries.before.times[lane] = time;
            queries.before.gaps[lane] = if next > 0 { time - times[next - 1] } else { 0.0 };
            queries.after.gaps[lane] = times.get(next).map_or(0.0, |later| later - time);
        }
        queries.fill(series, &without);
        let block_of = |next: usize| (next < times.len()).then_some(next / BLOCK);
        let mut first = 0;
        for run in nexts[..piece.len()].chunk_by(|&a, &b| block_of(a) == block_of(b)) {
            let mut sides = [at_end; BLOCK];
            if let Some(index) = block_of(run[0]) {
                let blocks = (nexts[piece.len() - 1] - nexts[0]) / BLOCK + 1;
                let block = reader.block(index, piece.len() / blocks);
                sides.iter_mut().zip(run).for_each(|(it, &next)| *it = Sides::before(block, next));
            }
            queries.answer(series, first, &sides[..run.len()]);
            first += run.len();
        }
        queries.write(0, piece.clone().map(|i| order.row(i)), &mut projection);
        if let Some(Couplings { nexts: all, vectors }) = &mut couplings {
            all.extend(&nexts[..piece.len()]);
            vectors.extend(&queries.couplings);
        }
    }
    projection
}

/// What a joint prediction needs of each query, in order of time.
#[derive(Default)]
pub struct Couplings {
    /// The position of the first row after each.
    pub nexts: Vec<usize>,
    /// As in [`Queries`].
    pub vectors: Vec<f64>,
}

/// See [`Factor::forecast`](crate::solver::Factor::forecast). It leaves out any block whose rows
/// are not in order of time, or do not follow all the rows before them.
pub fn forecast(
    series: &Series,
    system: &System<'_>,
    filtered: &States,
    first: usize,
    horizon: usize,
    visit: &mut dyn FnMut(Forecast<'_>),
) {
    let (columns, times) = (system.columns.ncols(), series.times(system));
    let mut queries = Queries::new(series, columns);
    let (mut block, future) = (series.block(columns, Keep::Past), series.zero_state(columns));
    let mut past = Gram::zeros(columns, system.targets);
    let (mut counted, mut loaded, mut tabulated) = (0, None, None);
    let (mut checked, mut latest_row) = (0, 0);
    for rows in pieces(first..system.len(), horizon) {
        latest_row =
            (checked..rows.start).map(|it| series.order.row(it)).fold(latest_row, usize::max);
        checked = rows.start;
        if latest_row >= rows.start || rows.clone().any(|row| series.order.row(row) != row) {
            continue;
        }
        // Brings the Gram matrix up to the origin, and leaves the origin's block filtered.
        for index in counted / BLOCK..=rows.start / BLOCK {
            if loaded.replace(index) != Some(index) {
                series.refilter(system, index, filtered.get(index), &mut block);
            }
            let lanes = counted - index * BLOCK..BLOCK.min(rows.start - index * BLOCK);
            let whitened = Mat::from_fn(lanes.len(), columns, |i, j| {
                block.columns[j][lanes.start + i]
                    / block.innovation_variances[lanes.start + i].sqrt()
            });
            past.add_scaled(1.0, &Gram::of(whitened.as_ref(), system.targets));
            counted += lanes.len();
        }
        let sides =
            [Sides { past: row_of(&block.past, rows.start % BLOCK), future: &future }; BLOCK];
        let mut projection = Projection::zeros(rows.len(), columns, Covariance::Diagonal);
        for index in rows.start / BLOCK..rows.end.div_ceil(BLOCK) {
            let start = index * BLOCK;
            if tabulated.replace(index) != Some(index) {
                for row in start.max(first)..system.len().min(start + BLOCK) {
                    let origin = row - (row - first) % horizon;
                    queries.before.times[row - start] = times[row];
                    queries.before.gaps[row - start] = times[row] - times[origin - 1];
                }
                queries.fill(series, &[]);
            }
            let own = rows.start.max(start)..rows.end.min(start + BLOCK);
            let lane = own.start - start;
            queries.answer(series, lane, &sides[..own.len()]);
            queries.write(lane, own.map(|row| row - rows.start), &mut projection);
        }
        visit(Forecast { rows, past: &past, projection });
    }
}

/// The projection with the whole reduction.
///
/// In order of time, the posterior covariance of queries j ≤ i is rᵢᵀΦlⱼ, where Φ carries a state
/// through the rows between them.
pub fn project_jointly(smoother: Smoother<'_>, points: Points<'_>) -> Projection {
    let (Smoother { series, system, .. }, mut couplings) = (smoother, Couplings::default());
    let Projection { weighted, .. } =
        project(smoother, Signal::Whole, points, Covariance::None, Some(&mut couplings));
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
