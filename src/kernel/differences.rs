//! Central differences with respect to a query.

use super::{Hyperparameter, Kernel, Kind, Points};

/// A step that is small against the kernel's own lengths, or else against the points' distances.
pub fn difference_step(
    hyperparameters: &[&Hyperparameter],
    a: Points<'_>,
    query: &[f64],
    along: usize,
) -> f64 {
    let lengths = hyperparameters.iter().filter_map(|p| match p.kind() {
        Kind::Length { column } | Kind::Period { column } => {
            column.is_none_or(|c| c == along).then(|| p.value())
        }
        _ => None,
    });
    let reach = a.coordinate(along).iter().map(|a| (a - query[along]).abs()).fold(0.0, f64::max);
    let fallback =
        [reach, query[along].abs()].into_iter().find(|scale| *scale > 0.0).unwrap_or(1.0);
    let scale = lengths.reduce(f64::min).unwrap_or(fallback);
    (1e-5 * scale).max(4.0 * f64::EPSILON * query[along].abs())
}

/// Σᵢ wᵢ ∂k(aᵢ, query)/∂query along one column.
pub fn query_difference(
    kernel: &(impl Kernel + ?Sized),
    a: Points<'_>,
    query: &[f64],
    weights: &[f64],
    along: usize,
    step: f64,
) -> f64 {
    let (mut below, mut above) = (query.to_vec(), query.to_vec());
    below[along] -= step;
    above[along] += step;
    let mut rise = 0.0;
    a.for_each(|i, a| rise += weights[i] * (kernel.value(a, &above) - kernel.value(a, &below)));
    rise / (above[along] - below[along])
}
