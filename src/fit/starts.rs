//! Starts that come from the data: many are drawn, and the most likely kept.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::objective::Objective;
use super::periodogram::best_peaks;
use super::space::Space;
use crate::numerics::matrix::column;
use crate::solver::Workspace;

/// Proposals evaluated for each start that is kept.
const PROPOSALS_PER_START: usize = 8;

/// The `count` best of a larger number of proposals, best first.
pub fn best_proposals(
    objective: Objective<'_>,
    count: usize,
    seed: u64,
    workspace: &mut Workspace,
) -> Vec<Vec<f64>> {
    if count == 0 || !objective.budget.allows_more() {
        return Vec::new();
    }
    let Objective { problem, space, .. } = objective;
    let residuals = problem.trend.winsorized_residuals(problem.transformed_data());
    let peaks = best_peaks(objective, column(residuals.as_ref(), 0));
    let periods =
        peaks.iter().map(|peaks| peaks.iter().map(|peak| peak.period).collect()).collect();
    let mut proposals =
        Proposals { space, periods, random: Xoshiro256PlusPlus::seed_from_u64(seed) };
    let drawn = (0..count * PROPOSALS_PER_START).map(|index| proposals.draw(index));
    objective.rank(drawn, workspace).into_iter().take(count).collect()
}

/// Draws values of θ where the data make them likely.
struct Proposals<'a> {
    space: &'a Space,
    /// For each axis, the periods to try, best first. Most axes have none.
    periods: Vec<Vec<f64>>,
    random: Xoshiro256PlusPlus,
}

impl Proposals<'_> {
    /// Proposal 0 is the middle of every likely range. The others are random.
    fn draw(&mut self, index: usize) -> Vec<f64> {
        let mut taken: Vec<f64> = Vec::new();
        let entries = self.space.axes.iter().zip(&self.periods).map(|(axis, periods)| {
            let share: f64 = if index == 0 { 0.5 } else { self.random.random() };
            // Two periods of one kernel should not chase the same peak.
            let unused = Vec::from_iter(periods.iter().filter(|period| !taken.contains(period)));
            // Every second proposal takes the strongest. The others favour the strong ones.
            let rank = if index.is_multiple_of(2) {
                0
            } else {
                (share * share * unused.len() as f64) as usize
            };
            let Some(&&period) = unused.get(rank) else { return axis.range.likely.theta_at(share) };
            taken.push(period);
            // The strongest peak can be an overtone, so a few of its proposals take a multiple.
            let multiple = match index % (2 * PROPOSALS_PER_START) {
                4 | 12 => 2.0,
                6 => 3.0,
                _ => 1.0,
            };
            axis.range.bounds.clamp(multiple * period).ln()
        });
        entries.collect()
    }
}
