//! Starts that come from the data: many are drawn, and the most likely kept.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::objective::Objective;
use super::periodogram::best_peaks;
use super::scales::Scales;
use super::space::Space;
use crate::data::column;
use crate::numerics::{matrix, statistics};
use crate::posterior::Problem;
use crate::solver::Workspace;

/// Candidates screened for each start that is kept.
const CANDIDATES_PER_START: usize = 8;

/// The rows that stand in for a large data set.
pub const SAMPLE_ROWS: usize = 1000;

/// Draws values of θ where the data make them likely.
pub struct Proposals<'a> {
    space: &'a Space,
    /// For each axis, the periods to try, best first. Most axes have none.
    periods: Vec<Vec<f64>>,
    random: Xoshiro256PlusPlus,
}

impl<'a> Proposals<'a> {
    pub fn new(objective: Objective<'a>, scales: &Scales, seed: u64) -> Self {
        let Objective { problem, space, .. } = objective;
        let residuals = problem.trend.winsorized(&problem.data).residuals;
        let y = matrix::column(residuals.as_ref(), 0);
        let peaks = best_peaks(objective, scales, y);
        let periods =
            peaks.iter().map(|peaks| peaks.iter().map(|peak| peak.period).collect()).collect();
        Self { space, periods, random: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    /// The `count` best of a larger number of candidates, best first.
    pub fn best(
        &mut self,
        count: usize,
        objective: Objective<'_>,
        workspace: &mut Workspace,
    ) -> Vec<Vec<f64>> {
        let drawn = (0..count.saturating_mul(CANDIDATES_PER_START)).map(|index| self.draw(index));
        objective.rank(drawn, workspace).into_iter().take(count).collect()
    }

    /// Candidate 0 is the middle of every likely range. The others are random.
    fn draw(&mut self, index: usize) -> Vec<f64> {
        let mut taken: Vec<f64> = Vec::new();
        let entries = self.space.axes.iter().zip(&self.periods).map(|(axis, periods)| {
            let share: f64 = if index == 0 { 0.5 } else { self.random.random() };
            // Two periods of one kernel should not chase the same peak.
            let unused = Vec::from_iter(periods.iter().filter(|period| !taken.contains(period)));
            let rank = if index.is_multiple_of(2) {
                0
            } else {
                (share * share * unused.len() as f64) as usize
            };
            let Some(&&period) = unused.get(rank) else { return axis.range.likely.theta_at(share) };
            taken.push(period);
            // The strongest peak can be an overtone of the true period.
            let multiple = match index % 8 {
                4 => 2.0,
                6 if index % 16 == 6 => 3.0,
                _ => 1.0,
            };
            axis.range.bounds.clamp(multiple * period).ln()
        });
        entries.collect()
    }
}

/// Rows that show both the large and the small scales: half from all over, half close together.
pub fn sample_rows(problem: &Problem, scales: &Scales) -> Vec<usize> {
    let (x, half) = (&problem.data.x, SAMPLE_ROWS / 2);
    let mut distances = vec![0.0; x.nrows()];
    for (j, layout) in
        scales.columns.iter().enumerate().filter_map(|(j, layout)| Some((j, (*layout)?)))
    {
        let (values, centre) = (column(x, j), x[(x.nrows() / 2, j)]);
        distances
            .iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += ((value - centre) / layout.deviation).powi(2));
    }
    let mut rows = Vec::from_iter(0..x.nrows());
    rows.select_nth_unstable_by(half, |&a, &b| distances[a].total_cmp(&distances[b]));
    rows.truncate(half);
    rows.extend(statistics::spread_indices(x.nrows(), half));
    rows.sort_unstable();
    rows.dedup();
    rows
}
