//! Terms that follow one feature, so that the rest of the kernel need not.

use nalgebra::DMatrix;

use super::context::Context;
use super::metric::Metric;
use super::rows::has;
use crate::data::{column, groups, point};
use crate::fit::recipe::priors::{SIGNAL_SCALE, around};
use crate::kernel::{BasisFunctions, Extent, Group, Kernel, Shift, fixed, time_column};

/// The bumps that make a feature's shape. Each makes every evaluation slower.
const MOST_BUMPS: usize = 12;
/// Their lengths, over those of the best single bump.
const DETAIL_WIDTH: f64 = 0.6;
/// Their least deviation, over the largest error.
const DETAIL_SHARE: f64 = 0.15;
/// The steps of the compass search for that bump, in lengths and in the logarithm of a length.
const STEPS: [f64; 8] = [0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.1, 0.1];
/// A feature is only roughly a bump, so one may miss a row by this share of its error. An exact fit to
/// a few rows could peak far above them all.
const MISFIT: f64 = 0.2;
/// A bump's length over the distance to a row that is to see none of it.
const REACH: f64 = 0.15;
/// Of this many levels, one that is far out belongs in the 95% interval of an unseen level.
const FEW_LEVELS: usize = 20;

/// Of a row's error.
pub fn size(context: Context<'_>, row: usize) -> f64 {
    context.residuals.all[row].error().abs()
}

/// An offset for the value that these rows share in column j.
pub fn of_level(context: Context<'_>, rows: &[usize], j: usize) -> Option<Box<dyn Kernel>> {
    let x = &*context.data().x;
    let variance = rows.iter().map(|&row| size(context, row).powi(2) / rows.len() as f64).sum();
    let (values, is_number) = (column(x, j), context.inputs.columns[j].is_some());
    let functions = if is_number || groups(values).len() > FEW_LEVELS {
        let gaps = values.iter().map(|value| (value - values[rows[0]]).abs());
        let length = REACH * gaps.filter(|gap| *gap > 0.0).reduce(f64::min)?;
        let mut extents = vec![Extent::Ignored; x.ncols()];
        extents[j] =
            if is_number && length.is_normal() { Extent::Length(length) } else { Extent::Label };
        BasisFunctions::bumps(&x.select_rows(&rows[..1]), &extents)
    } else {
        BasisFunctions::offsets(x, j)
    };
    f64::is_normal(variance).then(|| Group::new(functions, around(variance, SIGNAL_SCALE)).boxed())
}

struct Bump {
    centre: Vec<f64>,
    lengths: Metric,
    evidence: f64,
}

/// Adjacent rows that lie far from the function, on one side.
pub struct Cluster<'a> {
    pub context: Context<'a>,
    pub metric: &'a Metric,
    /// The largest error first.
    pub rows: &'a [usize],
    /// The rows that lie around them.
    pub others: &'a [usize],
}

impl Cluster<'_> {
    /// The mean of its rows, weighted by their errors.
    pub fn centre(&self) -> Vec<f64> {
        let (x, size) = (&*self.context.data().x, |row: &usize| size(self.context, *row));
        let (total, mut centre) = (self.rows.iter().map(size).sum::<f64>(), point(x, self.rows[0]));
        for j in self.metric.columns() {
            let shifts = self.rows.iter().map(|row| size(row) / total * (x[(*row, j)] - centre[j]));
            centre[j] += shifts.sum::<f64>();
        }
        centre
    }

    pub fn term(&self) -> Option<Box<dyn Kernel>> {
        self.shift().or_else(|| self.bumps())
    }

    /// `None` unless these are the last rows in time, where nothing shows that the level comes back.
    fn shift(&self) -> Option<Box<dyn Kernel>> {
        let j = time_column(&*self.context.model().kernel)?;
        let times = column(&self.context.data().x, j);
        let after = self.rows.iter().map(|&row| times[row]).reduce(f64::min)?;
        let before = times.iter().copied().filter(|&time| time < after).reduce(f64::max)?;
        let are_last = times.iter().filter(|&&time| time >= after).count() == self.rows.len();
        let variance = size(self.context, self.rows[0]).powi(2);
        let shift = BasisFunctions::shift(Shift { column: j, before, after, label: None });
        (are_last && variance.is_normal())
            .then(|| Group::new(shift, around(variance, SIGNAL_SCALE)).boxed())
    }

    /// The best single bump, and a narrower one at each of its rows for what that leaves.
    fn bumps(&self) -> Option<Box<dyn Kernel>> {
        let (x, Bump { centre, lengths, .. }) = (&*self.context.data().x, self.best_bump()?);
        let strongest = &self.rows[..self.rows.len().min(MOST_BUMPS - 1)];
        let mut centres = x.select_rows(strongest).insert_row(0, 0.0);
        centres.row_mut(0).copy_from_slice(&centre);
        let variance =
            Some(size(self.context, self.rows[0]).powi(2)).filter(|it| it.is_normal())?;
        let narrower = lengths.scaled(&lengths.columns(), DETAIL_WIDTH)?;
        let main = BasisFunctions::bumps(&centres.rows(0, 1).into(), &lengths.0);
        let detail = BasisFunctions::bumps(&centres, &narrower.0);
        // A few rows leave the shape open, so the detail keeps some variance.
        let least = DETAIL_SHARE.powi(2) * variance;
        let detail = Group::new(detail, around(least, SIGNAL_SCALE).with_bounds(least, variance));
        Some((Group::new(main, around(variance, SIGNAL_SCALE)) + detail).into())
    }

    /// A single bump must explain all the rows, so it cannot shrink to a spike as several could.
    fn best_bump(&self) -> Option<Bump> {
        let (centre, columns) = (self.centre(), self.metric.columns());
        let lengths = self.metric.scaled(&columns, self.radius(&centre))?;
        let mut best = self.bump(centre, lengths)?;
        for (step, &j) in STEPS.into_iter().flat_map(|step| columns.iter().map(move |j| (step, j)))
        {
            let Extent::Length(length) = best.lengths.0[j] else { continue };
            let tried = [-step, step].map(|step| {
                let mut moved = best.centre.clone();
                moved[j] += step * length;
                let scaled = best.lengths.scaled(&[j], step.exp());
                let scaled = scaled.and_then(|lengths| self.bump(best.centre.clone(), lengths));
                [self.bump(moved, best.lengths.clone()), scaled]
            });
            let tried = tried.into_iter().flatten().flatten();
            best = tried.fold(best, |best, it| if it.evidence > best.evidence { it } else { best });
        }
        Some(best)
    }

    fn bump(&self, centre: Vec<f64>, lengths: Metric) -> Option<Bump> {
        Some(Bump { evidence: self.evidence(&centre, &lengths)?, centre, lengths })
    }

    /// It reaches at least halfway to the nearest row that is not part of it.
    fn radius(&self, centre: &[f64]) -> f64 {
        let distance = |row: &usize| self.metric.distance(&self.context.data().x, *row, centre);
        let gap = self.others.iter().map(distance).reduce(f64::min).unwrap_or(0.0);
        let squares: f64 = self.rows.iter().map(|row| distance(row).powi(2)).sum();
        (squares / self.rows.len() as f64).sqrt().max(0.5 * gap)
    }

    /// The log density of the errors, up to a constant, if they are independent but for this bump.
    fn evidence(&self, centre: &[f64], lengths: &Metric) -> Option<f64> {
        let rows = [self.rows, self.others].concat();
        let bump =
            BasisFunctions::bumps(&DMatrix::from_row_slice(1, centre.len(), centre), &lengths.0);
        let heights = bump.at((&self.context.data().x.select_rows(&rows)).into());
        let (unit, mut precision, mut pull) = (size(self.context, self.rows[0]), 1.0, 0.0);
        for (&row, height) in rows.iter().zip(heights.col(0).iter()) {
            let residual = self.context.residuals.all[row];
            let deviation = residual.total_variance().sqrt().hypot(MISFIT * residual.error());
            let weight = height * unit / deviation;
            precision += weight * weight;
            pull += weight * residual.error() / deviation;
        }
        Some(0.5 * (pull * pull / precision - precision.ln())).filter(|it| it.is_finite())
    }
}

/// A term for an accident that may be a feature too narrow for any other row to show. No row informs
/// the term, so it only widens the intervals there to cover both. A replicate leaves no room for one.
pub fn of_doubt(context: Context<'_>, row: usize) -> Option<Group> {
    /// The error is then 1.6 deviations, which a 90% interval holds.
    const SHARE_OF_SQUARE: f64 = 0.4;
    let (x, metric) = (&*context.data().x, Metric::of_kernel(context));
    let trusted = &context.residuals.trusted;
    let is_alone = |&j: &usize| trusted.iter().all(|&other| x[(other, j)] != x[(row, j)]);
    let lengths = if let Some(j) = context.choices.categorical.iter().copied().find(is_alone) {
        // No trusted row has its level, so the whole level may lie there.
        let extent = |k| if k == j { Extent::Label } else { Extent::Ignored };
        Metric((0..x.ncols()).map(extent).collect())
    } else {
        let mut others = metric.surroundings(x, &[row]).remove(0).into_iter();
        let nearest = others.find(|&other| !has(context.ignored, other));
        let distance = nearest.map_or(1.0, |other| metric.distance(x, other, &point(x, row)));
        metric.scaled(&metric.columns(), REACH * distance).filter(|_| distance > 0.0)?
    };
    let variance =
        Some(SHARE_OF_SQUARE * size(context, row).powi(2)).filter(|it| it.is_normal())?;
    Some(Group::new(BasisFunctions::bumps(&x.select_rows(&[row]), &lengths.0), fixed(variance)))
}
