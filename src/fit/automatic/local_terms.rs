//! Terms that follow one feature, so that the rest of the kernel need not.

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::context::Context;
use super::metric::Metric;
use super::rows::has;
use crate::data::{column, groups, point};
use crate::fit::recipe::priors::{
    LENGTH_SCALE, SHORT_LENGTH_SCALE, SIGNAL_SCALE, around, minor_around,
};
use crate::kernel::{BasisFunctions, Bump, Extent, Group, Kernel, Matern, Product};
use crate::kernel::{Shift, Sum, Trend, fixed, time_column};
use crate::numerics::statistics::spread_subset;

/// The bumps that are drawn for a feature. Each makes every evaluation slower.
const DRAWS: usize = 16;
/// The rows around a feature that confine its bumps.
const NEAREST: usize = 200;
/// A feature is only roughly a bump, so one may miss a row by this share of its error. An exact fit to
/// a few rows could peak far above them all.
const MISFIT: f64 = 0.1;
/// Fewer rows cannot show a shape that is no bump.
const FEWEST_FOR_DETAIL: usize = 8;
/// The length of the window around a feature, over its radius. A narrower one would not reach its edge.
const WINDOW: f64 = 1.7;
/// A bump's length over the distance to a row that is to see none of it.
pub const REACH: f64 = 0.15;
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

/// Adjacent rows that lie far from the function, on one side.
pub struct Cluster<'a> {
    pub context: Context<'a>,
    pub metric: &'a Metric,
    pub rows: &'a [usize],
    /// Those of every cluster, and the accidents.
    pub suspects: &'a [usize],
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
        self.shift().or_else(|| self.peak())
    }

    /// `None` unless these are the last rows in time, where nothing shows that the level comes back.
    fn shift(&self) -> Option<Box<dyn Kernel>> {
        let j = time_column(&*self.context.model().kernel)?;
        let times = column(&self.context.data().x, j);
        let after = self.rows.iter().map(|&row| times[row]).reduce(f64::min)?;
        let before = times.iter().copied().filter(|&time| time < after).reduce(f64::max)?;
        let are_last = times.iter().filter(|&&time| time >= after).count() == self.rows.len();
        let variance = self.height().powi(2);
        let shift = BasisFunctions::shift(Shift { column: j, before, after, label: None });
        (are_last && variance.is_normal())
            .then(|| Group::new(shift, around(variance, SIGNAL_SCALE)).boxed())
    }

    /// Its largest error.
    fn height(&self) -> f64 {
        self.rows.iter().map(|&row| size(self.context, row)).fold(0.0, f64::max)
    }

    /// A few rows leave the place, the width and the height of a peak open. So the term is a group of
    /// bumps that are drawn from their posterior, which spans every shape that the rows allow.
    fn peak(&self) -> Option<Box<dyn Kernel>> {
        let (x, centre) = (&*self.context.data().x, self.centre());
        let distance = |row: &usize| self.metric.distance(x, *row, &centre);
        let ordinary = self.context.residuals.trusted.iter().filter(|&&row| {
            !has(self.suspects, row)
                && !has(self.rows, row)
                && self.metric.has_labels_of(x, row, &centre)
        });
        let mut around_it = Vec::from_iter(ordinary.map(|row| (distance(row), *row)));
        around_it.sort_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = Vec::from_iter(around_it.iter().take(NEAREST).map(|it| it.1));
        // It reaches at least halfway to the nearest row that is not part of it.
        let squares: f64 = self.rows.iter().map(|row| distance(row).powi(2)).sum();
        let radius = (squares / self.rows.len() as f64).sqrt().max(0.5 * around_it.first()?.0);
        let usual = Bump::new(centre, &self.metric.scaled(radius)?.0);
        let detail = self.detail(&usual.centre, radius);
        let mut bumps = BumpPosterior::new(self, &nearest, usual).draws();
        // Narrower bumps at the rows take up the misfit.
        let narrow = self.metric.scaled(0.5 * radius)?;
        bumps.extend(spread_subset(self.rows, DRAWS).into_iter().map(|row| Bump {
            height: 2.0 * MISFIT * size(self.context, row) / self.height(),
            ..Bump::new(point(x, row), &narrow.0)
        }));
        let variance = Some(self.height().powi(2) / DRAWS as f64).filter(|it| it.is_normal())?;
        // With far more, they would follow the rows by cancelling each other, and overshoot between them.
        let prior = around(variance, SIGNAL_SCALE).with_bounds(1e-6 * variance, 4.0 * variance);
        let peak = Group::new(BasisFunctions::of_bumps(bumps), prior).boxed();
        Some(Sum::new([peak].into_iter().chain(detail)).into())
    }

    /// A rough function that fades away from the centre, for a shape that is no bump, such as a plateau.
    /// Along a single column or in a series, shifts follow such shapes and keep the filter usable.
    fn detail(&self, centre: &[f64], radius: f64) -> Option<Box<dyn Kernel>> {
        let is_field =
            self.metric.columns().len() > 1 && !Trend::is_in(&*self.context.model().kernel);
        let metric = self
            .metric
            .scaled(WINDOW * radius)
            .filter(|_| is_field && self.rows.len() >= FEWEST_FOR_DETAIL)?;
        let window = BasisFunctions::of_bumps(vec![Bump::new(centre.to_vec(), &metric.0)]);
        let window = Group::new(window, minor_around(self.height().powi(2)));
        let rough = Matern::ard(0.5, metric.lengths().map(fixed));
        Some(Product::new([window.boxed(), rough.boxed()]).into())
    }
}

/// Of one bump, given errors that are independent but for it. Heights are relative to the largest error.
struct BumpPosterior {
    x: DMatrix<f64>,
    errors: Vec<f64>,
    deviations: Vec<f64>,
    /// How many of the rows, from the first, are the cluster's own.
    own: usize,
    /// The centre of the prior.
    usual: Bump,
}

/// The log density of Student's t with four degrees of freedom, up to a constant.
fn student(score: f64) -> f64 {
    -2.5 * (0.25 * score * score).ln_1p()
}

impl BumpPosterior {
    fn new(cluster: &Cluster<'_>, others: &[usize], usual: Bump) -> Self {
        let rows = [&spread_subset(cluster.rows, NEAREST), others].concat();
        let (residuals, unit) = (&cluster.context.residuals.all, cluster.height());
        let deviation = |&row: &usize| {
            residuals[row].total_variance().sqrt().hypot(MISFIT * residuals[row].error()) / unit
        };
        Self {
            x: cluster.context.data().x.select_rows(&rows),
            errors: rows.iter().map(|&row| residuals[row].error() / unit).collect(),
            deviations: rows.iter().map(deviation).collect(),
            own: rows.len() - others.len(),
            usual,
        }
    }

    /// Gives the bump the height that suits the cluster, and returns its log density. The errors have
    /// heavy tails, as one row that no bump suits must not decide the shape.
    fn fit_height(&self, bump: &mut Bump) -> f64 {
        let mut values = vec![0.0; self.errors.len()];
        bump.height = 1.0;
        bump.fill((&self.x).into(), &mut values);
        let rows = || values.iter().zip(&self.errors).zip(&self.deviations);
        let (mut pull, mut square) = (0.0, 0.0);
        for ((value, error), _) in rows().take(self.own) {
            (pull, square) = (pull + value * error, square + value * value);
        }
        bump.height = pull / square;
        let of_row =
            |((value, error), deviation)| student((error - bump.height * value) / deviation);
        // A peak far above all its rows is unlikely.
        rows().map(of_row).sum::<f64>() - 3.0 * bump.height.powi(2) + self.log_prior(bump)
    }

    /// On the distance of the centre in lengths, and on the logarithm of each length.
    fn log_prior(&self, bump: &Bump) -> f64 {
        let of_column = |j: usize| match (bump.extents[j], self.usual.extents[j]) {
            (Extent::Length(length), Extent::Length(usual)) => {
                let scale = if length < usual { SHORT_LENGTH_SCALE } else { LENGTH_SCALE };
                student((bump.centre[j] - self.usual.centre[j]) / usual)
                    + student((length / usual).ln() / scale)
            }
            _ => 0.0,
        };
        (0..bump.centre.len()).map(of_column).sum()
    }

    /// By the Metropolis algorithm, one column at a time. The first draws still depend on the start.
    fn draws(&self) -> Vec<Bump> {
        let (mut bump, mut random) = (self.usual.clone(), Xoshiro256PlusPlus::seed_from_u64(0));
        let (mut density, columns) = (self.fit_height(&mut bump), bump.centre.len());
        let next = || {
            for j in (0..2 * DRAWS).flat_map(|_| 0..columns) {
                let Extent::Length(length) = bump.extents[j] else { continue };
                let (mut other, step) = (bump.clone(), random.random_range(-1.0..1.0f64).powi(3));
                if random.random() {
                    other.centre[j] += step * length;
                } else {
                    other.extents[j] = Extent::Length(length * step.exp());
                }
                let of_other = self.fit_height(&mut other);
                if of_other - density > random.random::<f64>().ln() {
                    (bump, density) = (other, of_other);
                }
            }
            bump.clone()
        };
        std::iter::repeat_with(next).skip(DRAWS / 4).take(DRAWS).collect()
    }
}
