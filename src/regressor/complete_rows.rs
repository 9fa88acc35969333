//! A second model for data with gaps, which is chosen on the complete rows alone.
//!
//! A search learns late that filled rows are noisier, and by then their errors may have shaped the
//! transform and the kernel. So the model of the complete rows gets the others too, with as much noise as
//! their errors show, and whichever model predicts held-out rows better is kept.

use nalgebra::DMatrix;

use super::inputs::imputer;
use super::missingness::left_out_density;
use super::queries::{Missingness, Queries};
use crate::data::{Dataset, Discount, Encoding};
use crate::error::Result;
use crate::fit::{Callback, Choices, Fitted, Task, fit_all};
use crate::kernel::BasisFunctions;
use crate::model::{Surface, SurfaceBasis, SurfaceTerm};
use crate::numerics::statistics::mean;
use crate::posterior::{Component, Normals, Posterior};
use crate::solver::Covariance;

/// Fewer complete rows than this cannot choose a model.
const FEWEST_ROWS: usize = 20;
/// Beyond this many rows, a second search and a second factor cost too much.
const MOST_ROWS: usize = 5000;

/// The level of a column of x that marks a gap, and the rows that have it.
struct Mark {
    column: usize,
    level: f64,
    rows: Vec<usize>,
}

/// Fits each task. A search that the user watches or limits stays the only one.
pub(super) fn fit(
    choices: &Choices,
    encoding: &Encoding,
    tasks: Vec<Task<'_>>,
    callback: Option<&mut Callback<'_>>,
) -> Result<Vec<Fitted>> {
    let is_limited =
        choices.search.time_limit.is_some() || choices.search.max_evaluations.is_some();
    let has_rival = encoding.takes_gaps
        && callback.is_none()
        && !is_limited
        && choices.varying_noise != Some(false);
    let mut parts = fit_all(tasks, callback)?;
    let count = parts.len();
    for part in parts.iter_mut().filter(|_| has_rival) {
        if let Some(rival) = rival(choices, encoding, &part.posterior, count)
            && gain(&rival.posterior, &part.posterior).is_ok_and(|gain| gain > 0.0)
        {
            *part = rival;
        }
    }
    Ok(parts)
}

/// Of the `first` model, which is one of this many. Whole numbers and censored values have none.
fn rival(
    choices: &Choices,
    encoding: &Encoding,
    first: &Posterior,
    parts: usize,
) -> Option<Fitted> {
    (first.data().len() <= MOST_ROWS && first.data().sites.is_empty()).then_some(())?;
    let mut data = Dataset { discounts: Vec::new(), ..first.data().clone() };
    let cells = encoding.with_gaps(&data.x);
    let (gappy, complete): (Vec<_>, Vec<_>) =
        (0..data.len()).partition(|&row| cells.row(row).iter().any(|cell| cell.is_nan()));
    (!gappy.is_empty() && complete.len() >= FEWEST_ROWS.max(data.len() / 4)).then_some(())?;
    let task = Task::new(choices, data.select(&complete), parts).ok()?;
    let Fitted { posterior, record, changes } = fit_all(vec![task], None).ok()?.pop()?;
    posterior.data().sites.is_empty().then_some(())?;
    posterior.require_valid((&*data.x).into()).ok()?;

    let (imputer, random) = (imputer(choices, &cells), vec![Missingness::Random; encoding.inputs]);
    let expected = Queries::with_gaps(&cells.select_rows(&gappy), encoding, &imputer, &random)
        .predict(&posterior, Component::Whole, Covariance::Diagonal);
    posterior.data().discounted().for_each(|(row, it)| data.set_discount(complete[row], it));
    let trusted = &posterior.transformed_data().y;
    let trusted = trusted.min()..trusted.max();
    for (i, &row) in gappy.iter().enumerate() {
        if let Some(Discount { cause, .. }) = first.data().discount(row) {
            data.set_discount(row, Discount::new(expected.means[(i, 0)], &trusted, cause));
        }
    }
    let (mut model, columns) = (posterior.model.clone(), data.x.ncols());
    drop(posterior);
    let even = Surface { constant: 0.0, terms: Vec::new(), columns };
    let terms = noise_of_gaps(encoding, &data.select(&gappy), &expected);
    model.observation.noise.get_or_insert(even).terms.extend(terms);
    let backend = choices.backend(columns, choices.memory_limit.share(parts)).ok()?;
    Some(Fitted { posterior: Posterior::of(model, data, &backend).ok()?, record, changes })
}

/// For each column with gaps, the logarithm of the factor on the noise that its rows still need.
fn noise_of_gaps(encoding: &Encoding, gappy: &Dataset, expected: &Normals) -> Vec<SurfaceTerm> {
    let factor = |Mark { rows, .. }: &Mark, noise: &[f64]| {
        let over_noise = |of: &dyn Fn(usize) -> f64| {
            mean(&Vec::from_iter(rows.iter().map(|&i| of(i) / noise[i])))
        };
        let error = |i| expected.response.transform.forward(gappy.y[i]) - expected.means[(i, 0)];
        let variance = |i: usize| expected.variances[i].signal + expected.variances[i].noise;
        over_noise(&variance).max(over_noise(&|i| error(i).powi(2)))
    };
    let mark = |(column, level): (usize, f64)| {
        let has_gap = |&i: &usize| gappy.x[(i, column)] == level && gappy.discount(i).is_none();
        Mark { column, level, rows: (0..gappy.len()).filter(has_gap).collect() }
    };
    let indicators = (encoding.inputs..encoding.width()).map(|j| (j, 1.0));
    let mut marks = Vec::from_iter(indicators.chain(encoding.gap_levels.clone()).map(mark));
    let mut noise = Vec::from_iter(expected.variances.iter().map(|it| it.noise));
    // The error of a row with several gaps belongs to the one that matters most.
    marks.sort_by(|a, b| factor(b, &noise).total_cmp(&factor(a, &noise)));
    let term = |mark: &Mark| {
        let factor = Some(factor(mark, &noise)).filter(|it| *it > 1.0 && it.is_finite())?;
        mark.rows.iter().for_each(|&i| noise[i] *= factor);
        let marked = DMatrix::from_element(1, gappy.x.ncols(), mark.level);
        let basis = SurfaceBasis::Functions(BasisFunctions::offsets(&marked, mark.column));
        Some(SurfaceTerm { basis, coefficients: vec![factor.ln()] })
    };
    marks.iter().filter_map(term).collect()
}

/// In the log density of held-out rows that both trust.
fn gain(rival: &Posterior, first: &Posterior) -> Result<f64> {
    let discounted = [rival, first].map(|it| it.data().discounted_rows()).concat();
    let rows = first.data().rows_except(discounted);
    let density = |part: &Posterior| left_out_density(part, &rows, &part.leave_one_out()?);
    Ok(density(rival)? - density(first)?)
}
