//! The column that holds time, and the series that the rows make along it.

use nalgebra::DMatrix;

use super::choices::Choices;
use super::scales::InputScales;
use crate::data::column;
use crate::numerics::statistics::{correlation, gaps, mean};

/// Gaps within this factor of a short one are one step, as the months are.
pub const STEP_LEEWAY: f64 = 1.15;
/// Of the gaps in a column that is evenly stepped, at least this share is one step.
const LEAST_SHARE_OF_STEPS: f64 = 0.25;
/// Fewer steps than this come about by chance among the gaps of a random design.
const FEWEST_STEPS: usize = 8;
/// Fewer times than this are the settings of an experiment sooner than a series.
const FEWEST_TIMES: usize = 12;
/// No gap in a column of a Latin hypercube is as wide as this many mean gaps.
const WIDEST_GAP_OF_DESIGN: f64 = 2.5;
/// Columns with this rank correlation move together, as no two of a design do.
const LEAST_AGREEMENT: f64 = 0.9;

#[derive(Debug, Clone)]
pub struct Time {
    pub column: usize,
    pub step: f64,
    pub first: f64,
    pub extent: f64,
    /// The columns whose labels tell several series apart.
    pub labels: Vec<usize>,
    /// Whether periods may be whole numbers of steps.
    pub is_even: bool,
    /// Whether the rows may be a series. If not, they are a function that may have seasons.
    pub may_be_series: bool,
}

impl Time {
    /// The column that the user named, or else the one that is evenly stepped and has one row of each
    /// series at each time. Of several, a sorted one is preferred, and then the most regular. Failing that,
    /// it is the only column that varies, or the first that rises, or the first that falls.
    pub fn find(x: &DMatrix<f64>, inputs: &InputScales, choices: &Choices) -> Option<Self> {
        let along = |j| Self::along(x, j, inputs, choices);
        if let Some(named) = choices.time {
            return Some(Self { may_be_series: choices.location.is_none(), ..along(named)? });
        }
        let varying = (0..x.ncols()).filter(|&j| inputs.columns[j].is_some());
        let rises = |j: usize| column(x, j).is_sorted_by(|a, b| a < b);
        let is_ordered = |j: usize| rises(j) || column(x, j).is_sorted_by(|a, b| a > b);
        let mut series = Vec::from_iter(varying.clone().filter_map(along));
        series.retain(|it| it.may_be_series);
        // Every column of a design is evenly spread, and none is time. Two clocks agree.
        if let Some(first) = series.first().map(|it| it.column).filter(|&j| !is_ordered(j)) {
            let clock = ranks(column(x, first));
            let agrees = |j| correlation(&clock, &ranks(column(x, j))).abs() > LEAST_AGREEMENT;
            let spread = varying.clone().filter(|&j| is_evenly_spread(column(x, j)));
            if !series.iter().map(|it| it.column).chain(spread).all(agrees) {
                series.retain(|it| is_ordered(it.column));
            }
        }
        let other = || {
            let columns = varying.filter(|&j| inputs.varying == 1 || is_ordered(j));
            columns.filter_map(along).min_by_key(|it| !rises(it.column))
        };
        // A quantity that drifts with time is less regular than time itself.
        series
            .into_iter()
            .min_by_key(|it| (!is_ordered(it.column), it.stray_times(x)))
            .or_else(other)
    }

    fn along(x: &DMatrix<f64>, j: usize, inputs: &InputScales, choices: &Choices) -> Option<Self> {
        let (scale, times) = (inputs.columns[j]?, x.column(j));
        let mut gaps = gaps(column(x, j));
        // A stray row between two steps must not set the step.
        let place = gaps.len().checked_sub(1)? / 8;
        let short = *gaps.select_nth_unstable_by(place, f64::total_cmp).1;
        let is_step = |gap: &f64| (short / STEP_LEEWAY..STEP_LEEWAY * short).contains(gap);
        let steps = Vec::from_iter(gaps.iter().copied().filter(is_step));
        let is_even = steps.len() as f64 >= LEAST_SHARE_OF_STEPS * gaps.len() as f64;
        let (step, first) = (if is_even { mean(&steps) } else { scale.gap }, times.min());
        let (extent, labels) = (times.max() - first, Vec::from_iter(choices.outputs));
        let time = Self { column: j, step, first, extent, labels, is_even, may_be_series: false };
        // A series has no term for a place.
        if choices.location.is_some() {
            return (!choices.is_of_place(j)).then_some(time);
        }
        let is_long = is_even && steps.len() >= FEWEST_STEPS && gaps.len() + 1 >= FEWEST_TIMES;
        if gaps.len() + 1 == x.nrows() || !(is_long || choices.time.is_some()) {
            return Some(Self { may_be_series: is_long, ..time });
        }
        // The fewest labels that leave no two rows of a series at one time.
        let with = |categorical: &[usize]| {
            let labels = choices.outputs.iter().chain(categorical).copied().collect();
            Self { labels, may_be_series: true, ..time.clone() }
        };
        let options = [&[][..]].into_iter().chain(choices.categorical.chunks(1));
        let mut options = options.chain([&choices.categorical[..]]).map(with);
        let found = options.find(|it| !it.labels.is_empty() && it.has_distinct_times(x));
        Some(found.unwrap_or_else(|| Self { may_be_series: false, ..with(&choices.categorical) }))
    }

    /// The number of times that lie off an even grid. Months stay on it, but a slow drift adds up.
    fn stray_times(&self, x: &DMatrix<f64>) -> usize {
        let times = column(x, self.column);
        let whole_steps: f64 = gaps(times).iter().map(|gap| (gap / self.step).round()).sum();
        let places = times.iter().map(|time| whole_steps * (time - self.first) / self.extent);
        places.filter(|place| (place - place.round()).abs() > STEP_LEEWAY - 1.0).count()
    }

    fn has_distinct_times(&self, x: &DMatrix<f64>) -> bool {
        let (times, series) = (column(x, self.column), self.series(x, (0..x.nrows()).collect()));
        series.len() * FEWEST_TIMES <= 2 * x.nrows()
            && series.iter().all(|rows| rows.is_sorted_by(|&a, &b| times[a] < times[b]))
    }

    /// Those of these rows that each series has, in order of time.
    pub fn series(&self, x: &DMatrix<f64>, mut rows: Vec<usize>) -> Vec<Vec<usize>> {
        let labels = |row: usize| self.labels.iter().map(move |&j| x[(row, j)]);
        let key = |row: usize| labels(row).chain([x[(row, self.column)]]);
        rows.sort_by(|&a, &b| key(a).partial_cmp(key(b)).unwrap_or(std::cmp::Ordering::Equal));
        rows.chunk_by(|&a, &b| labels(a).eq(labels(b))).map(<[usize]>::to_vec).collect()
    }

    /// That of some of the rows.
    pub fn of_sample(&self, x: &DMatrix<f64>) -> Self {
        let (first, last) = (x.column(self.column).min(), x.column(self.column).max());
        Self { first, extent: (last - first).max(self.step), ..self.clone() }
    }

    /// The length of the series, in steps.
    pub fn steps(&self) -> f64 {
        self.extent / self.step
    }
}

/// Whether the values all differ and leave no wide gap, as in a design that fills a space.
fn is_evenly_spread(values: &[f64]) -> bool {
    let gaps = gaps(values);
    let widest = WIDEST_GAP_OF_DESIGN * mean(&gaps);
    gaps.len() + 1 == values.len() && gaps.iter().all(|&gap| gap < widest)
}

/// How many of the values are below each one.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    values.iter().map(|value| sorted.partition_point(|it| it < value) as f64).collect()
}
