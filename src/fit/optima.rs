//! The ends of a search's runs, and the best of them.

use super::edits::Edits;
use super::objective::{Objective, Optimum, Watcher};
use super::scales::Scales;
use crate::solver::Workspace;

const MOST_LOOKS: usize = 4;

/// Runs whose objectives differ by less than this found the same optimum, for any practical purpose.
pub const AGREEMENT: f64 = 0.1;

/// The runs that ended somewhere.
#[derive(Clone)]
pub struct Optima {
    pub all: Vec<Optimum>,
    pub best: Option<usize>,
    pub agreeing: usize,
}

impl Optima {
    pub fn new(all: Vec<Optimum>) -> Self {
        let best = (0..all.len()).rev().max_by(|&a, &b| all[a].score.total_cmp(&all[b].score));
        let agreeing = best.map_or(0, |best| {
            all.iter().filter(|optimum| optimum.score >= all[best].score - AGREEMENT).count()
        });
        Self { all, best, agreeing }
    }

    pub fn best(&self) -> Option<&Optimum> {
        self.all.get(self.best?)
    }

    /// Adds a run if it beats the best by `margin`, and says whether it did.
    fn improve(&mut self, optimum: Optimum, margin: f64) -> bool {
        let is_better = self.best().is_none_or(|best| optimum.score > best.score + margin);
        if is_better {
            (self.best, self.agreeing) = (Some(self.all.len()), 1);
            self.all.push(optimum);
        }
        is_better
    }

    /// Climbs from a [`Edits`] at the best run, for as long as that gains.
    pub fn climb_higher(
        &mut self,
        objective: Objective<'_>,
        scales: &Scales,
        margin: f64,
        workspace: &mut Workspace,
        mut watcher: Option<&mut Watcher<'_>>,
    ) {
        let mut start = self.all.iter().map(Optimum::start).max().unwrap_or(0);
        for _ in 0..MOST_LOOKS {
            let Some(best) = self.best() else { return };
            let mut gained = false;
            for theta in (Edits { objective, scales, optimum: &best.position }).starts(workspace) {
                start += 1;
                let optimum = objective.run(start, theta, workspace, watcher.as_deref_mut());
                gained |=
                    optimum.ok().flatten().is_some_and(|optimum| self.improve(optimum, margin));
            }
            if !gained {
                return;
            }
        }
    }
}
