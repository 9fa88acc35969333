//! The rows on which starts and models are compared, where all the rows would be too slow for that.

use nalgebra::DMatrix;

use super::choices::KernelSource;
use super::fitter::{Fitter, Hypothesis};
use super::scales::InputScales;
use super::time::Time;
use crate::data::column;
use crate::kernel::{Group, Season, expression};
use crate::numerics::statistics::{deviation, spread_indices};
use crate::posterior::Posterior;
use crate::solver::{Backend, Held};

/// What one evaluation on the sample may cost: about 1,000 dense rows for the user's kernel, and 550
/// for the library's, which has more models to try and priors to guide it.
const FLOPS_OF_USER: f64 = 1.2e9;
const FLOPS_OF_LIBRARY: f64 = 2.4e8;
/// More rows than this would not change a choice, and each test passes over them all.
const MOST_ROWS: usize = 32_000;
/// A sample pays if all the rows would take this many times its budget.
const LEAST_SAVING_OF_USER: f64 = 7.3;
const LEAST_SAVING_OF_LIBRARY: f64 = 2.0;
/// A run on 20,000 dense rows takes minutes.
const MOST_FLOPS_OF_FURTHER_RUN: f64 = 8.75e12;
/// The places in the data from which a sample takes rows that are close together.
const PATCHES: usize = 10;

/// What each basis function adds to a row of a series.
const FLOPS_OF_FUNCTION: f64 = 2500.0;
/// For the sake of those functions a series keeps no fewer cycles of a season, and no fewer rows.
const CYCLES: f64 = 6.0;
const FEWEST_LATEST: usize = 400;

pub struct Sample {
    /// In order, and without any that the fit ignores.
    pub rows: Vec<usize>,
    pub backend: Backend,
    /// Whether a long run on all the rows takes minutes at most.
    pub leaves_time: bool,
}

/// Whether the default fit would try all its models on all the rows of this posterior.
pub fn is_small(posterior: &Posterior) -> bool {
    let cost =
        posterior.backend.cost(&*posterior.model.kernel_without_groups(), &posterior.data().x);
    cost.flops <= LEAST_SAVING_OF_LIBRARY * FLOPS_OF_LIBRARY
}

impl Sample {
    /// `None` if all the rows are cheap enough.
    pub fn new(all: &Fitter<'_, '_, '_>, first: &Hypothesis) -> Option<Self> {
        let Fitter { choices, ignored, backend, .. } = all;
        if let Some(time) = all.time.as_ref().filter(|_| first.is_series()) {
            return Self::latest(all, time, first);
        }
        let is_one_run =
            choices.search.restarts == Some(0) || first.model.kernel.theta().is_empty();
        let (flops, saving) = match choices.source() {
            KernelSource::User if is_one_run && !all.policies.allow_any() => return None,
            KernelSource::User => (FLOPS_OF_USER, LEAST_SAVING_OF_USER),
            KernelSource::Library => (FLOPS_OF_LIBRARY, LEAST_SAVING_OF_LIBRARY),
        };
        let (kernel, data) = (&*first.model.kernel_without_groups(), all.trusted(&[]));
        let (cost, count) = (
            backend.cost(kernel, &data.x),
            Backend::exact_rows(kernel, &data.x, flops).min(MOST_ROWS),
        );
        // Neighbours must be found again for each start, which their cost leaves out.
        let is_cheap = cost.flops <= saving * flops
            && !matches!(cost.held, Held::Neighbors { .. } if data.len() > 2 * count);
        if (is_cheap && data.len() <= 2 * MOST_ROWS) || count >= data.len() {
            return None;
        }
        let (kept, rows) = (
            all.data.rows_except(ignored.iter().copied()),
            rows(&data.x, &all.inputs, count.max(2 * PATCHES)),
        );
        Some(Self {
            rows: data.sample(&rows, choices.outputs).into_iter().map(|row| kept[row]).collect(),
            backend: if choices.source() == KernelSource::User {
                backend.within(2.0 * flops)
            } else {
                backend.clone()
            },
            leaves_time: cost.flops <= MOST_FLOPS_OF_FURTHER_RUN,
        })
    }

    /// The latest rows of as few series as fill the budget of this model. `None` if that is most rows.
    pub fn latest(all: &Fitter<'_, '_, '_>, time: &Time, model: &Hypothesis) -> Option<Self> {
        let (kernel, x) = (&*model.model.kernel_without_groups(), &*all.data.x);
        let groups = expression::terms(&*model.model.kernel).into_iter().filter_map(Group::of);
        let functions = groups.map(|group| group.functions().len()).sum::<usize>() as f64;
        let periods = Season::all_in(kernel).into_iter().map(|it| it.period.value() / time.step);
        let for_seasons = CYCLES * periods.fold(0.0, f64::max);
        let for_functions = (FLOPS_OF_LIBRARY / (functions * FLOPS_OF_FUNCTION)).max(for_seasons);
        let count = Backend::exact_rows(kernel, x, FLOPS_OF_LIBRARY).min(for_functions as usize);
        let count = count.clamp(FEWEST_LATEST, MOST_ROWS);
        let kept = all.data.rows_except(all.ignored.iter().copied());
        (kept.len() as f64 > LEAST_SAVING_OF_LIBRARY.sqrt() * count as f64).then_some(())?;
        let (total, mut series) = (kept.len(), time.series(x, kept));
        // Every output needs rows. Of other series, a few long stretches show most.
        if all.choices.outputs.is_none() {
            let spread = |rows: &Vec<usize>| deviation(all.data.y.select_rows(rows).as_slice());
            series.sort_by_cached_key(|rows| spread(rows).to_bits());
            let (each, needed) = (series.len(), (count * series.len()).div_ceil(total).max(3));
            let places = (0..needed.min(each)).map(|k| (2 * k + 1) * each / (2 * needed.min(each)));
            series = places.map(|place| series[place].clone()).collect();
        }
        let share = count.div_ceil(series.len());
        let mut rows =
            Vec::from_iter(series.iter().flat_map(|it| it.iter().rev().take(share)).copied());
        rows.sort_unstable();
        Some(Self { rows, backend: all.backend.clone(), leaves_time: true })
    }
}

/// Rows that show both the large and the small scales: half from all over, half close together.
fn rows(x: &DMatrix<f64>, inputs: &InputScales, count: usize) -> Vec<usize> {
    let n = x.nrows();
    // One long stretch of a series holds whole cycles.
    let patches = if x.ncols() > 1 { PATCHES } else { 1 };
    let (mut rows, patch) = (spread_indices(n, count / 2), count / 2 / patches);
    for centre in (0..patches).map(|k| (2 * k + 1) * n / (2 * patches)) {
        let mut distances = Vec::from_iter((0..n).map(|row| (0.0, row)));
        for (j, scale) in inputs.columns.iter().enumerate() {
            let values = column(x, j);
            for (entry, value) in distances.iter_mut().zip(values) {
                let gap = value - values[centre];
                entry.0 += scale.map_or(f64::from(gap != 0.0), |it| (gap / it.deviation).powi(2));
            }
        }
        distances.select_nth_unstable_by(patch, |a, b| f64::total_cmp(&a.0, &b.0));
        rows.extend(distances[..patch].iter().map(|entry| entry.1));
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}
