//! Suspect rows that x tells apart from the others. They are signal, and no accidents.
//!
//! Accidents are independent, so they seldom share a level or lie next to each other. Suspects that
//! do so more than chance allows are a feature.

use super::context::Context;
use super::local_terms::{self, Cluster};
use super::metric::{Metric, SURROUNDING};
use super::rows::{has, union, without};
use crate::data::{column, groups};
use crate::kernel::Kernel;
use crate::model::{Feature, Place};
use crate::numerics::statistics::log_choices;

/// A pattern is a feature if accidents would make fewer than this many like it in all the data.
const CHANCE: f64 = 0.05;
/// A row beside a suspect supports it if its standardised error is beyond this, on the same side.
const SURPRISING: f64 = 3.0;

/// A thin feature may have ordinary rows beside it among this many. Beyond, it must hold half the rows.
const NEAREST: usize = SURROUNDING / 4;

pub struct Found {
    pub feature: Feature,
    /// In order.
    pub rows: Vec<usize>,
    /// A term that can follow it.
    pub term: Option<Box<dyn Kernel>>,
}

/// The features among these suspects, which must be in order.
pub fn find(context: Context<'_>, suspects: &[usize]) -> Vec<Found> {
    let (mut found, shares) = (Vec::new(), &super::rare::shares_of_tail(context, suspects));
    let mut look = |among: &dyn Fn(&Suspects<'_>) -> Vec<Found>| {
        let rows =
            found.iter().fold(suspects.to_vec(), |left, it: &Found| without(&left, &it.rows));
        if !rows.is_empty() {
            found.extend(among(&Suspects { context, rows, shares }));
        }
    };
    (0..context.data().x.ncols()).for_each(|j| look(&|suspects| suspects.levels(j)));
    // A column that the function ignores elsewhere may matter here, and one that it ignores here may not.
    for metric in [Metric::of_deviations, Metric::of_kernel] {
        look(&|suspects| suspects.clusters(&metric(context)));
    }
    found
}

struct Suspects<'a> {
    context: Context<'a>,
    rows: Vec<usize>,
    /// The probability of a tail's values at each row.
    shares: &'a [f64],
}

impl Suspects<'_> {
    fn score(&self, row: usize) -> f64 {
        self.context.residuals.all[row].standardized()
    }

    /// Whether it is neither a code, a point mass nor a copy.
    fn is_informative(&self, row: usize) -> bool {
        has(&self.rows, row) || has(&self.context.residuals.trusted, row)
    }

    /// `side` is 1 or −1.
    fn side(&self, side: f64) -> Side {
        let is_far = |&row: &usize| side * self.score(row) > SURPRISING && self.is_informative(row);
        let total = self.context.data().len();
        Side { rows: (0..total).filter(is_far).collect(), total, tries: self.rows.len() }
    }

    /// The values of a column at which most rows are suspects on one side.
    fn levels(&self, j: usize) -> Vec<Found> {
        let (x, mut found) = (&self.context.data().x, Vec::new());
        let mut levels = groups(column(x, j));
        if 2 * levels.len() > x.nrows() {
            return found;
        }
        levels.iter_mut().for_each(|level| level.retain(|&row| self.is_informative(row)));
        for side in [1.0, -1.0].map(|side| self.side(side)) {
            for level in &levels {
                let rows =
                    Vec::from_iter(level.iter().copied().filter(|&row| has(&side.rows, row)));
                if 2 * rows.len() <= level.len() || !rows.iter().any(|&row| has(&self.rows, row)) {
                    continue;
                }
                let tries = x.ncols() * levels.iter().filter(|it| it.len() <= level.len()).count();
                if tries as f64 * chance(level.len(), rows.len(), side.rate(rows.len())) < CHANCE {
                    let place = Place::Level { column: j, value: x[(rows[0], j)] };
                    let term = local_terms::of_level(self.context, &rows, j);
                    found.push(Found { feature: Feature { rows: rows.len(), place }, rows, term });
                }
            }
        }
        found
    }

    /// The suspects that lie together, with the surprising rows among them.
    fn clusters(&self, metric: &Metric) -> Vec<Found> {
        if metric.columns().is_empty() {
            return Vec::new();
        }
        let mut surroundings = metric.surroundings(&self.context.data().x, &self.rows);
        surroundings.iter_mut().for_each(|rows| rows.retain(|&row| self.is_informative(row)));
        let ([above, below], mut clusters) = ([1.0, -1.0].map(|side| self.side(side)), Vec::new());
        for (&row, surroundings) in self.rows.iter().zip(&surroundings) {
            let side = if self.score(row) > 0.0 { &above } else { &below };
            let Some(support) = side.support(surroundings, self.shares[row]) else { continue };
            let mut rows = union(&support, &[row]);
            let overlaps =
                |other: &mut Vec<usize>| support.iter().chain([&row]).any(|&it| has(other, it));
            clusters.extract_if(.., overlaps).for_each(|other| rows = union(&rows, &other));
            clusters.push(rows);
        }
        let describe = |rows: Vec<usize>| {
            let own = rows.iter().filter_map(|row| self.rows.binary_search(row).ok());
            let around = Vec::from_iter(own.flat_map(|i| surroundings[i].iter().copied()));
            let others = without(&without(&union(&around, &[]), &rows), &self.rows);
            self.cluster(metric, rows, &others)
        };
        clusters.into_iter().map(describe).collect()
    }

    fn cluster(&self, metric: &Metric, rows: Vec<usize>, others: &[usize]) -> Found {
        let size = |row: &usize| local_terms::size(self.context, *row);
        let mut by_size = rows.clone();
        by_size.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let cluster = Cluster { context: self.context, metric, rows: &by_size, others };
        let feature = Feature { rows: rows.len(), place: Place::Near(cluster.centre()) };
        Found { feature, rows, term: cluster.term() }
    }
}

/// The surprising rows on one side of the function.
struct Side {
    rows: Vec<usize>,
    total: usize,
    /// The suspects around which a cluster is sought.
    tries: usize,
}

impl Side {
    /// How likely a row is to be among them by accident, if all but this many are accidents.
    fn rate(&self, others: usize) -> f64 {
        (self.rows.len().saturating_sub(others) as f64 + 0.5) / self.total as f64
    }

    /// Those among a suspect's nearest rows, if chance does not explain them.
    fn support(&self, surroundings: &[usize], share: f64) -> Option<Vec<usize>> {
        let ranks = (1..).zip(surroundings).filter(|(_, row)| has(&self.rows, **row));
        let ranks = Vec::from_iter(ranks.map(|(rank, _)| rank));
        let is_significant = |&(count, &rank): &(usize, &usize)| {
            // Accidents may be more common here than elsewhere, as the rows further out would show.
            let further = (ranks.len() - count) as f64 / SURROUNDING as f64;
            let rate = self.rate(ranks.len() + 1).max(further).max(share);
            let tries = 2.0 * self.tries.saturating_sub(count).max(1) as f64;
            rank <= NEAREST.max(2 * count) && tries * chance(rank, count, rate) < CHANCE
        };
        let (count, _) = (1..).zip(&ranks).filter(is_significant).last()?;
        Some(ranks[..count].iter().map(|rank| surroundings[rank - 1]).collect())
    }
}

/// A bound on the probability that `count` of these rows are accidents, which come at this rate.
fn chance(rows: usize, count: usize, rate: f64) -> f64 {
    (log_choices(rows, count) + count as f64 * rate.ln()).exp()
}
