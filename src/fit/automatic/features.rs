//! Suspect rows that x tells apart from the others. They are signal, and no accidents.
//!
//! Accidents are independent, so they seldom share a level or lie next to each other. Suspects that
//! do so more than chance allows are a feature.

use super::context::{Context, SIGNIFICANT, SURROUNDING};
use super::local_terms::{self, Cluster};
use super::metric::Metric;
use super::rare;
use super::rows::{has, union, without};
use crate::data::{column, groups};
use crate::kernel::Kernel;
use crate::model::{Feature, Place};
use crate::numerics::statistics::log_choices;

/// A pattern is a feature if accidents would make fewer than this many like it in all the data.
const CHANCE: f64 = 0.05;
/// Significant errors agree if they are within this factor of each other. Beside a wild value, a small
/// one is noise.
const ALIKE: f64 = 10.0;

pub struct Found {
    pub feature: Feature,
    /// In order.
    pub rows: Vec<usize>,
    /// That in which its rows are adjacent, unless they share a level.
    metric: Option<Metric>,
}

impl Found {
    /// A term that can follow it. It was found among these suspects.
    pub fn term(&self, context: Context<'_>, suspects: &[usize]) -> Option<Box<dyn Kernel>> {
        let rows = &self.rows;
        match self.feature.place {
            Place::Level { column, .. } => local_terms::of_level(context, rows, column),
            Place::Near(_) => {
                Cluster { context, metric: self.metric.as_ref()?, rows, suspects }.term()
            }
        }
    }
}

/// The features among these suspects, which must be in order.
pub fn find(context: Context<'_>, suspects: &[usize]) -> Vec<Found> {
    let (mut found, shares) = (Vec::new(), &rare::shares_of_tail(context, suspects));
    let mut look = |among: &dyn Fn(&Suspects<'_>) -> Vec<Found>| {
        let rows =
            found.iter().fold(suspects.to_vec(), |left, it: &Found| without(&left, &it.rows));
        if !rows.is_empty() {
            found.extend(among(&Suspects::new(context, rows, shares)));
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
    /// These and the trusted rows. The others are codes, point masses and copies.
    informative: Vec<usize>,
    /// The sizes of their surprising errors, in increasing order.
    surprises: Vec<f64>,
    /// The probability of a tail's values at each row.
    shares: &'a [f64],
    /// Their sum.
    in_tail: f64,
}

impl<'a> Suspects<'a> {
    fn new(context: Context<'a>, rows: Vec<usize>, shares: &'a [f64]) -> Self {
        let informative = union(&context.residuals.trusted, &rows);
        let residuals = informative.iter().map(|&row| context.residuals.all[row]);
        let surprising = residuals.filter(|it| it.standardized().abs() > SIGNIFICANT);
        let mut surprises = Vec::from_iter(surprising.map(|it| it.error().abs()));
        surprises.sort_unstable_by(f64::total_cmp);
        Self { context, rows, informative, surprises, shares, in_tail: shares.iter().sum() }
    }

    /// Its error over that of the suspect if it is surprising, and otherwise 0.
    fn ratio(&self, row: usize, suspect: usize) -> f64 {
        let [own, other] = [row, suspect].map(|row| self.context.residuals.all[row]);
        if own.standardized().abs() > SIGNIFICANT { own.error() / other.error() } else { 0.0 }
    }

    fn agrees(&self, row: usize, suspect: usize) -> bool {
        (ALIKE.recip()..ALIKE).contains(&self.ratio(row, suspect))
    }

    /// How many rows have an error of about the suspect's size, on either side.
    fn alike(&self, suspect: usize) -> usize {
        let below = |size: f64| self.surprises.partition_point(|it| *it < size);
        let size = local_terms::size(self.context, suspect);
        below(ALIKE * size) - below(size / ALIKE)
    }

    /// How likely a row is to be among those by accident, if all but this many are accidents.
    fn rate(&self, suspect: usize, others: usize) -> f64 {
        (self.alike(suspect).saturating_sub(others) as f64 + 0.5) / self.informative.len() as f64
    }

    /// The values of a column at which most rows agree with a suspect.
    fn levels(&self, j: usize) -> Vec<Found> {
        let x = &self.context.data().x;
        let mut levels = groups(column(x, j));
        if 2 * levels.len() > x.nrows() {
            return Vec::new();
        }
        levels.iter_mut().for_each(|level| level.retain(|&row| has(&self.informative, row)));
        let of_level = |level: &Vec<usize>| {
            let mut own = Vec::from_iter(level.iter().copied().filter(|&row| has(&self.rows, row)));
            let error = |row: &usize| self.context.residuals.all[*row].error();
            own.sort_by(|a, b| error(a).total_cmp(&error(b)));
            let suspect = *own.get(own.len() / 2)?;
            let rows =
                Vec::from_iter(level.iter().copied().filter(|&row| self.agrees(row, suspect)));
            let tries = x.ncols() * levels.iter().filter(|it| it.len() <= level.len()).count();
            let by_chance =
                tries as f64 * chance(level.len(), rows.len(), self.rate(suspect, rows.len()));
            (2 * rows.len() > level.len() && by_chance < CHANCE).then(|| {
                let place = Place::Level { column: j, value: x[(suspect, j)] };
                Found { feature: Feature { rows: rows.len(), place }, rows, metric: None }
            })
        };
        levels.iter().filter_map(of_level).collect()
    }

    /// The suspects that lie together, with the surprising rows among them.
    fn clusters(&self, metric: &Metric) -> Vec<Found> {
        if metric.columns().is_empty() {
            return Vec::new();
        }
        let mut clusters: Vec<Vec<usize>> = Vec::new();
        let all = metric.surroundings(&self.context.data().x, &self.rows);
        for (&suspect, mut surroundings) in self.rows.iter().zip(all) {
            surroundings.retain(|&row| has(&self.informative, row));
            let Some(reach) = self.reach(suspect, &surroundings) else { continue };
            surroundings.truncate(reach);
            surroundings.retain(|&row| self.ratio(row, suspect) > 0.0);
            let own = union(&surroundings, &[suspect]);
            let joined = clusters.extract_if(.., |other| own.iter().any(|&row| has(other, row)));
            let rows = joined.fold(own.clone(), |rows, other| union(&rows, &other));
            clusters.push(rows);
        }
        let describe = |rows: Vec<usize>| {
            let cluster =
                Cluster { context: self.context, metric, rows: &rows, suspects: &self.rows };
            let feature = Feature { rows: rows.len(), place: Place::Near(cluster.centre()) };
            Found { feature, metric: Some(metric.clone()), rows }
        };
        clusters.into_iter().map(describe).collect()
    }

    /// The most of a suspect's nearest rows among which more agree with it than chance explains.
    fn reach(&self, suspect: usize, surroundings: &[usize]) -> Option<usize> {
        let ranks = (1..).zip(surroundings).filter(|&(_, &row)| self.agrees(row, suspect));
        let ranks = Vec::from_iter(ranks.map(|(rank, _)| rank));
        // A peak alone would pass for a tail with high odds there, so only the tail's other rows count.
        let of_others = 1.0 - ((ranks.len() + 1) as f64 / self.in_tail).powi(2);
        let of_tail = self.shares[suspect] * of_others.max(0.0);
        let is_significant = |&(count, &rank): &(usize, &usize)| {
            // Accidents may be more common here than elsewhere, as the rows further out would show.
            let further = (ranks.len() - count) as f64 / SURROUNDING as f64;
            let rate = self.rate(suspect, ranks.len() + 1).max(further).max(of_tail);
            let suspects = self.rows.len().min(self.alike(suspect)).saturating_sub(count).max(1);
            // Each of two metrics is tried around each suspect, out to each of these ranks.
            let tries = (2 * suspects * ranks.len()) as f64;
            // A thin feature may have ordinary rows beside it. A large one must hold half the rows.
            rank <= (SURROUNDING / 4).max(2 * count) && tries * chance(rank, count, rate) < CHANCE
        };
        (1..).zip(&ranks).filter(is_significant).last().map(|(_, &rank)| rank)
    }
}

/// A bound on the probability that `count` of these rows are accidents, which come at this rate.
fn chance(rows: usize, count: usize, rate: f64) -> f64 {
    (log_choices(rows, count) + count as f64 * rate.ln()).exp()
}
