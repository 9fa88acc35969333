//! The terms of the default model in plain words, and their shares of the variation.

use nalgebra::DMatrix;

use crate::data::{ColumnNames, point};
use crate::kernel::smooth::Smooth;
use crate::kernel::{Dimension, Group, Kernel, Kind, Points, Trend, expression, tiles};
use crate::numerics::matrix::column;
use crate::numerics::statistics::{deviation, mean, spread_indices};
use crate::posterior::{Component, Posterior};
use crate::solver::Covariance;
use crate::text::{Number, list};

/// More columns than this are only counted.
const MOST_NAMED: usize = 8;
const SMOOTH: &str = "a smooth function";
/// Enough rows for each share to within a few percent of itself.
const ROWS: usize = 200;

fn name(term: &dyn Kernel, names: &ColumnNames, columns: usize, is_before_noise: bool) -> String {
    let kinds = Vec::from_iter(term.hyperparameters().iter().map(|p| (p.kind(), p.value())));
    let period = kinds.iter().find(|(kind, _)| matches!(kind, Kind::Period { .. }));
    let has_length = kinds.iter().any(|(kind, _)| matches!(kind, Kind::Length { .. }));
    match (term.name(), period, &expression::label_columns(term, columns)[..]) {
        ("Slopes", ..) => "a linear trend".to_owned(),
        ("Splines", ..) => "curves of single columns".to_owned(),
        ("Bumps", ..) if is_before_noise => "columns acting together".to_owned(),
        _ if expression::postfix(term).iter().any(|it| it.name() == "Bumps")
            && !is_before_noise =>
        {
            "a local feature".to_owned()
        }
        ("Shift", ..) => "shifts in the level".to_owned(),
        ("Harmonics", ..) => "sharp detail of the seasons".to_owned(),
        _ if Trend::is_in(term) => "the wandering level".to_owned(),
        (_, Some(&(_, period)), _) => format!("the season of {}", Number(period)),
        (_, _, &[column]) if !has_length => format!("the levels of {}", names.describe(column)),
        ("Offsets", ..) => "offsets at repeated values".to_owned(),
        _ if expression::contains(term, "Matern", &[0.5]) => "rough detail".to_owned(),
        _ => SMOOTH.to_owned(),
    }
}

/// Whether a term of the default kernel only widens the intervals. A fixed shift does more.
fn only_widens(term: &dyn Kernel) -> bool {
    Group::is_doubt(term) || (term.theta().is_empty() && Group::of(term).is_none())
}

/// Such as `a smooth function of age and sex + the levels of sex + noise`.
pub fn describe(kernel: &dyn Kernel, x: &DMatrix<f64>, names: &ColumnNames) -> String {
    let (mut phrases, mut is_before_noise) = (Vec::new(), true);
    for term in expression::terms(kernel).into_iter().filter(|&term| !only_widens(term)) {
        let is_noise = expression::contains(term, "White", &[]);
        is_before_noise &= !is_noise;
        let phrase = match name(term, names, x.ncols(), is_before_noise) {
            _ if is_noise => "noise".to_owned(),
            name if name == SMOOTH => format!("{name} of {}", inputs(term, x, names)),
            name => name,
        };
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases.join(" + ")
}

/// The columns that a term depends on.
fn inputs(term: &dyn Kernel, x: &DMatrix<f64>, names: &ColumnNames) -> String {
    let dimensions = term.geometry(&point(x, 0)).dimensions;
    let varies = |j: usize| x.column(j).min() < x.column(j).max();
    let seen = (0..x.ncols())
        .filter(|&j| !matches!(dimensions[j], Dimension::Unseen | Dimension::Output) && varies(j));
    match Vec::from_iter(seen.map(|j| names.describe(j))) {
        all if (1..=MOST_NAMED).contains(&all.len()) => list(&all),
        all => format!("{} columns", all.len()),
    }
}

struct Share {
    name: String,
    variance: f64,
}

/// The variance among these points that a function from this kernel is expected to have.
fn variation(kernel: &dyn Kernel, points: Points<'_>) -> f64 {
    let (matrix, count) = (tiles::matrix(kernel, points, points), points.len() as f64);
    let of_diagonal: f64 = matrix.diagonal().column_vector().iter().sum();
    ((of_diagonal - matrix.sum() / count) / (count - 1.0)).max(0.0)
}

/// A sentence on how much of the variation of y each term carries. `None` if there is none.
pub fn shares(posterior: &Posterior, names: &ColumnNames) -> Option<String> {
    let (model, x) = (&posterior.model, &posterior.data().x);
    let sample = x.select_rows(&spread_indices(x.nrows(), ROWS));
    let (points, mut shares) = (Points::from(&sample), Vec::new());
    // The terms of local features are added after the noise.
    let mut is_before_noise = true;
    let terms = expression::terms(&*model.kernel).into_iter().enumerate();
    for (index, term) in terms.filter(|&(_, term)| !only_widens(term)) {
        let without_rough = |leaf: &dyn Kernel| match Smooth::of(leaf) {
            Some(smooth) => Smooth { rough: None, ..smooth.clone() }.boxed(),
            None => leaf.boxed(),
        };
        // The priors of a series allow for far more drift than it has shown.
        let variance = match Trend::is_in(&*model.kernel) {
            true => {
                let means =
                    posterior.predict(Component::Term(index), points, Covariance::None).means;
                deviation(column(means.as_ref(), 0)).powi(2)
            }
            false => variation(&*expression::map_leaves(term, &without_rough), points),
        };
        shares.push(Share { name: name(term, names, x.ncols(), is_before_noise), variance });
        is_before_noise &= term.name() != "White";
        if expression::postfix(term).into_iter().any(|part| Smooth::of(part).is_some()) {
            let variance = variation(term, points) - variance;
            shares.push(Share { name: "rough detail".to_owned(), variance });
        }
    }
    let noise = Vec::from_iter(model.variances_at(points).iter().map(|it| it.noise));
    shares.push(Share { name: "noise".to_owned(), variance: mean(&noise) });
    let total =
        Some(shares.iter().map(|it| it.variance).sum::<f64>()).filter(|it| it.is_normal())?;
    // Terms of one kind count as one.
    shares.sort_by(|a, b| a.name.cmp(&b.name));
    shares.dedup_by(|next, kept| {
        (next.name == kept.name).then(|| kept.variance += next.variance).is_some()
    });
    shares.sort_by(|a, b| b.variance.total_cmp(&a.variance));
    let percent = |share: &Share| (100.0 * share.variance / total).round();
    let shown = shares.iter().filter(|share| percent(share) >= 1.0);
    let shown =
        Vec::from_iter(shown.map(|share| format!("{}% from {}", percent(share), share.name)));
    Some(format!("The variation comes {}.", list(&shown)))
}
