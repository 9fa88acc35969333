//! Averages of the function: over a region, and over the rows of the data to show what each input does.

use std::fmt::{self, Display, Formatter};

use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::fitted::GaussianProcessRegressor;
use crate::data::{AsRows, column, require_filled};
use crate::error::{Result, require_computed, require_index};
use crate::numerics::statistics::{distinct_in_order, spread_about};
use crate::prediction::{Average, Batch, Interval};
use crate::solver::{Covariance, Route};
use crate::text::{Number, write_table};

/// The values along a column of numbers.
const VALUES: usize = 25;
/// The rows at each value. Many levels share the predictions that a column of numbers would take.
const MOST_ROWS: usize = 128;
const FEWEST_ROWS: usize = 12;
/// The rows whose mean prediction stands for that of all.
const ROWS_OF_MEAN: usize = 4000;
/// The pairs of rows that measure an importance, to within a few percent.
const MOST_PAIRS: usize = 1000;
/// More columns than this share the pairs that so many would get.
const WIDE: usize = 50;
const PAIRS_PER_ROW: usize = 8;
/// The points whose covariances are computed together.
const BATCH: usize = 1000;
/// The most batches, and how many there are where each variance takes a pass over a large factor.
const MOST_BATCHES: usize = 16;
const SLOW_BATCHES: usize = 4;

/// The average of E[y | x] over the rows of the data, if one input were set to each of some values in all
/// of them. It comes from [`effect`](GaussianProcessRegressor::effect), and prints as a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    name: String,
    values: Vec<f64>,
    /// What to print for each.
    labels: Vec<String>,
    is_categorical: bool,
    averages: Vec<Average>,
}

/// How much one input matters, from [`importance`](GaussianProcessRegressor::importance).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Importance {
    /// The column of x.
    pub column: usize,
    /// The standard deviation of E[y | x] as that input alone runs through its values in the data, as a
    /// root mean square over the rows. It is in the units of y.
    pub deviation: f64,
}

impl GaussianProcessRegressor {
    /// The partial dependence of the first target on one column, with its uncertainty: at 25 values of a
    /// column of numbers, or at each level. [The manual](crate::guide::effects) has more.
    ///
    /// # Errors
    /// If there is no such column, or as for [`predict_joint`](Self::predict_joint).
    pub fn effect(&self, column: usize) -> Result<Effect> {
        let x = self.x();
        require_index("column", column, x.ncols())?;
        let (own, is_categorical) = (x.column(column), self.has_levels(column));
        let values =
            if is_categorical { distinct_in_order(own.as_slice()) } else { self.grid(column) };
        // On few rows, the quadrature of a function that is not linear would take longer than the fit.
        let most = if self.first().response().is_linear() { MOST_ROWS } else { x.nrows() / 3 };
        let count = (VALUES * MOST_ROWS / values.len()).min(most).clamp(FEWEST_ROWS, MOST_ROWS);
        let sample = Sample::new(self, column, count)?;
        let average = |&value: &f64| {
            let mut rows = sample.x.clone();
            rows.column_mut(column).fill(value);
            sample.extended(Batch::new(&self.predict_joint(&rows)?))
        };
        // A time of day is shown only where the dates alone would repeat, and so are further digits.
        let has_dates = self.has_dates(column);
        let short = |value: f64| {
            self.value_name(
                column,
                if has_dates && !is_categorical { value.floor() } else { value },
            )
        };
        let is_fine =
            !is_categorical && values.windows(2).any(|pair| short(pair[0]) == short(pair[1]));
        let label = |&value: &f64| match is_fine {
            true if has_dates => self.value_name(column, value),
            true => value.to_string(),
            false => short(value),
        };
        Ok(Effect {
            labels: values.iter().map(label).collect(),
            name: self.choices.column_names.describe(column),
            averages: values.iter().map(average).collect::<Result<_>>()?,
            values,
            is_categorical,
        })
    }

    /// Every input, the one that matters most to the first target first. Interactions count for each
    /// input that takes part, and an input gains nothing from being correlated with one that matters.
    ///
    /// # Errors
    /// If the model cannot predict where one row has another's value of an input.
    pub fn importance(&self) -> Result<Vec<Importance>> {
        let (x, rows) = (self.x(), self.x().nrows());
        let most = (MOST_PAIRS * WIDE / x.ncols()).clamp(MOST_PAIRS / 32, MOST_PAIRS);
        let (order, pairs) = (shuffled(rows), most.min(rows * PAIRS_PER_ROW.min(rows - 1)));
        let sample = x.select_rows(&Vec::from_iter((0..pairs.max(1)).map(|k| order[k % rows])));
        let usual = self.predict_mean(&sample)?;
        let importance = |column: usize| {
            let mut swapped = sample.clone();
            (0..pairs)
                .for_each(|k| swapped[(k, column)] = x[(order[(k + 1 + k / rows) % rows], column)]);
            let changes = self.predict_mean(&swapped)? - &usual;
            // The difference of two independent values has twice the variance of one (Jansen 1999).
            let deviation = spread_about(0.0, changes.as_slice()) * 0.5f64.sqrt();
            require_computed("the importance", &[deviation])?;
            Ok(Importance { column, deviation })
        };
        let mut all: Vec<_> = (0..x.ncols()).map(importance).collect::<Result<_>>()?;
        all.sort_by(|a, b| b.deviation.total_cmp(&a.deviation));
        Ok(all)
    }

    /// Whether a column's numbers name levels or outputs.
    pub(crate) fn has_levels(&self, column: usize) -> bool {
        self.categorical_columns().contains(&column) || self.mean().output_column() == Some(column)
    }

    /// Values from the least to the greatest. They are closer where the rows are, but leave no gap out.
    fn grid(&self, j: usize) -> Vec<f64> {
        let known = distinct_in_order(column(self.x(), j));
        if known.len() <= VALUES {
            return known;
        }
        let (last, range) = (known.len() - 1, known[known.len() - 1] - known[0]);
        let share = |i: usize| 0.5 * (i as f64 / last as f64 + (known[i] - known[0]) / range);
        let shares = Vec::from_iter((0..=last).map(share));
        // A number of trials must stay whole.
        let may_interpolate = self.choices.exposure != Some(j);
        let at = |step: usize| {
            let wanted = step as f64 / (VALUES - 1) as f64;
            let i = shares.partition_point(|&share| share <= wanted).max(1) - 1;
            if i == last || !may_interpolate {
                return known[i];
            }
            known[i]
                + (known[i + 1] - known[i]) * (wanted - shares[i]) / (shares[i + 1] - shares[i])
        };
        distinct_in_order(&Vec::from_iter((0..VALUES).map(at)))
    }

    /// The average of the first target's function E[y | x] over the rows of `x`, with its uncertainty.
    /// For a region, pass an even grid over it.
    ///
    /// The mean is that of all the points. The variance counts every covariance of up to 1,000 points,
    /// and is estimated from a fixed sample of the pairs beyond that, so time and memory are linear.
    ///
    /// # Errors
    /// As for [`predict_joint`](Self::predict_joint), or if there are no points.
    pub fn predict_average(&self, x: &(impl AsRows + ?Sized)) -> Result<Average> {
        let x = self.cells(&self.encoding, "the query", "columns of the query", x)?;
        require_filled("the query", &x)?;
        let count = x.nrows();
        let is_quick = self.first().predicts_quickly(Covariance::Diagonal)
            && !matches!(self.route(), Route::Neighbors { .. });
        let batch = |rows: &[usize]| {
            let mut rows = rows.to_vec();
            rows.sort_unstable();
            Ok(Batch::new(&self.predict_joint(&x.select_rows(&rows))?))
        };
        let order = shuffled(count);
        let batches = order.chunks_exact(count / count.div_ceil(BATCH));
        let batches = batches.take(if is_quick { MOST_BATCHES } else { SLOW_BATCHES }).map(batch);
        Average::new(self.predict_mean(&x)?.mean(), count, batches.collect::<Result<_>>()?)
    }
}

/// Some rows that stand for all, in the order of one column.
struct Sample {
    x: DMatrix<f64>,
    /// `None` if no row is left out.
    control: Option<Control>,
}

/// The predictions at the rows as they are, which show how the sample differs from all the rows.
struct Control {
    /// From each row of the sample to the next, so that the column's own effect drops out.
    steps: DVector<f64>,
    /// Their mean over all the rows, less that over the sample.
    shortfall: f64,
    share_left_out: f64,
}

/// Up to `count` rows, one from each of that many equal strata of these values.
fn stratified(values: &[f64], count: usize) -> Vec<usize> {
    let (mut rows, count) = (shuffled(values.len()), count.min(values.len()));
    rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let middle = |stratum: usize| (stratum as f64 + 0.5) * rows.len() as f64 / count as f64;
    (0..count).map(|stratum| rows[middle(stratum) as usize]).collect()
}

fn steps(values: &DVector<f64>) -> DVector<f64> {
    values.rows(1, values.len() - 1) - values.rows(0, values.len() - 1)
}

impl Sample {
    fn new(gp: &GaussianProcessRegressor, j: usize, count: usize) -> Result<Self> {
        let all = gp.x();
        // With one column, the rows all become the same.
        if all.ncols() == 1 {
            return Ok(Self { x: all.select_rows(&[0]), control: None });
        }
        let x = all.select_rows(&stratified(column(all, j), count));
        if x.nrows() == all.nrows() {
            return Ok(Self { x, control: None });
        }
        let of_mean = all.select_rows(&stratified(column(gp.y(), 0), ROWS_OF_MEAN));
        let own = gp.predict_mean(&x)?;
        let control = Control {
            steps: steps(&own),
            shortfall: gp.predict_mean(&of_mean)?.mean() - own.mean(),
            share_left_out: 1.0 - x.nrows() as f64 / all.nrows() as f64,
        };
        Ok(Self { x, control: Some(control) })
    }

    /// The average over all the rows, by the regression estimator of survey sampling. Its sampling error
    /// is 0 where the column acts additively, and otherwise joins the model's.
    fn extended(&self, batch: Batch) -> Result<Average> {
        let (means, count) = (batch.means.clone(), self.x.nrows());
        let Some(control) = &self.control else {
            return Average::new(means.mean(), count, vec![batch]);
        };
        let own = steps(&means);
        let slope = own.dot(&control.steps) / control.steps.norm_squared();
        let slope = if slope.is_finite() { slope } else { 0.0 };
        let mean = (means.mean() + slope * control.shortfall).max(means.min()).min(means.max());
        let scatter = 0.5 * (&own - slope * &control.steps).norm_squared() / own.len() as f64;
        // The sample may lack a few rows that move the mean of all.
        let unexplained = means.mean() + control.shortfall - mean;
        let error = control.share_left_out * scatter / count as f64 + unexplained * unexplained;
        Average::new(mean, count, vec![batch])?.with_error(error)
    }
}

impl Effect {
    /// The values of the input, in increasing order.
    #[must_use]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Whether those values are levels, which have nothing between them.
    #[must_use]
    pub fn is_categorical(&self) -> bool {
        self.is_categorical
    }

    /// The average at each value, in the units of y.
    #[must_use]
    pub fn mean(&self) -> DVector<f64> {
        DVector::from_vec(self.averages.iter().map(Average::mean).collect())
    }

    /// Its standard deviation at each value.
    #[must_use]
    pub fn latent_std(&self) -> DVector<f64> {
        DVector::from_vec(self.averages.iter().map(Average::latent_std).collect())
    }

    /// Where the average lies with probability `level`, value by value.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval> {
        Interval::of_points(self.averages.iter().map(|average| average.latent_interval(level)))
    }
}

impl Display for Effect {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let header = [&*self.name, "mean", "2.5%", "97.5%"].map(str::to_owned).to_vec();
        let rows = self.labels.iter().zip(&self.averages).map(|(label, average)| {
            let ends =
                average.latent_interval(0.95).into_iter().flat_map(|it| [it.lower, it.upper]);
            let numbers = [average.mean()].into_iter().chain(ends).map(|it| Number(it).to_string());
            [label.clone()].into_iter().chain(numbers).collect()
        });
        write_table(f, &Vec::from_iter([header].into_iter().chain(rows)))
    }
}

/// The numbers below `count` in a random order, which is always the same.
fn shuffled(count: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(0));
    order
}
