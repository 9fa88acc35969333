//! How much of the variation of y each term of the default model carries.

use super::terms::name;
use crate::data::ColumnNames;
use crate::kernel::smooth::Smooth;
use crate::kernel::{Group, Kernel, Points, Trend, expression, tiles};
use crate::numerics::matrix::column;
use crate::numerics::statistics::{deviation, mean, spread_indices};
use crate::posterior::{Component, Posterior};
use crate::solver::Covariance;
use crate::text::list;

/// Enough rows for each share to within a few percent of itself.
const ROWS: usize = 200;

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

/// `None` if there is no variation to divide.
pub fn sentence(posterior: &Posterior, names: &ColumnNames) -> Option<String> {
    let (model, x) = (&posterior.model, &posterior.data().x);
    let sample = x.select_rows(&spread_indices(x.nrows(), ROWS));
    let (points, mut shares) = (Points::from(&sample), Vec::new());
    // The terms of local features are added after the noise.
    let mut is_before_noise = true;
    let terms = expression::terms(&*model.kernel).into_iter().enumerate();
    for (index, term) in terms.filter(|&(_, term)| !Group::is_doubt(term)) {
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
