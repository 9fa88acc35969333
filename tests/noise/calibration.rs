//! The first problems of the calibration benchmark.

#[path = "../../benches/calibration/comparison.rs"]
mod comparison;
#[path = "../../benches/calibration/problem.rs"]
mod problem;

use comparison::Comparison;

use crate::common::assert_near;
use crate::data::mean;

#[test]
fn random_problems_are_fitted_accurately_honestly_and_without_bias() {
    let seeds = (0..).filter(|&seed| problem::Problem::new(seed).kind.rows < 150).take(30);
    let all = Vec::from_iter(seeds.map(|seed| Comparison::new(seed).unwrap()));
    let bad = all.iter().filter(|it| it.is_inaccurate() || it.default.is_overconfident());
    let bad = Vec::from_iter(bad.map(|it| format!("{}: {:?}", it.kind, it.default)));
    assert!(bad.len() <= 1, "{bad:#?}");
    assert_near("the bias", mean(all.iter().map(|it| it.default.bias / it.default.rmse)), 0.0, 0.2);
}
