//! The ends of a search's runs, and the best of them.

use super::climb::{Landscape, Summit, Watcher};
use super::scales::Scales;
use super::second_look::SecondLook;
use crate::solver::Workspace;

const MOST_LOOKS: usize = 4;

/// Runs whose objectives differ by less than this found the same optimum, for any practical purpose.
pub const AGREEMENT: f64 = 0.1;

/// The runs that ended somewhere.
#[derive(Clone)]
pub struct Summits {
    pub all: Vec<Summit>,
    pub best: Option<usize>,
    pub agreeing: usize,
}

impl Summits {
    pub fn new(all: Vec<Summit>) -> Self {
        let best = (0..all.len()).rev().max_by(|&a, &b| all[a].score.total_cmp(&all[b].score));
        let agreeing = best.map_or(0, |best| {
            all.iter().filter(|summit| summit.score >= all[best].score - AGREEMENT).count()
        });
        Self { all, best, agreeing }
    }

    pub fn best(&self) -> Option<&Summit> {
        self.all.get(self.best?)
    }

    /// Adds a run if it beats the best by `margin`, and says whether it did.
    fn improve(&mut self, summit: Summit, margin: f64) -> bool {
        let is_better = self.best().is_none_or(|best| summit.score > best.score + margin);
        if is_better {
            (self.best, self.agreeing) = (Some(self.all.len()), 1);
            self.all.push(summit);
        }
        is_better
    }

    /// Climbs from a [`SecondLook`] at the best run, for as long as that gains.
    pub fn climb_higher(
        &mut self,
        landscape: Landscape<'_>,
        scales: &Scales,
        margin: f64,
        workspace: &mut Workspace,
        mut watcher: Option<&mut Watcher<'_>>,
    ) {
        let mut start = self.all.iter().map(Summit::start).max().unwrap_or(0);
        for _ in 0..MOST_LOOKS {
            let Some(best) = self.best() else { return };
            let mut gained = false;
            for theta in
                (SecondLook { landscape, scales, summit: &best.position }).starts(workspace)
            {
                start += 1;
                let summit = landscape.run(start, theta, workspace, watcher.as_deref_mut());
                gained |= summit.ok().flatten().is_some_and(|summit| self.improve(summit, margin));
            }
            if !gained {
                return;
            }
        }
    }
}
