//! The first problems of the calibration benchmark.

#[path = "../../benches/calibration/comparison.rs"]
mod comparison;
#[path = "../../benches/calibration/problem.rs"]
mod problem;

use comparison::Comparison;

use crate::common::assert_near;
use crate::data::mean;

#[test]
fn random_problems_are_fitted_without_bias_and_hardly_ever_badly() {
    let seeds = (0..).filter(|&seed| problem::Problem::new(seed).kind.rows < 150).take(120);
    let all = Vec::from_iter(seeds.map(|seed| Comparison::new(seed).unwrap()));
    assert_near("the bias", mean(all.iter().map(|it| it.default.bias / it.default.rmse)), 0.0, 0.2);
    assert!(mean(all.iter().map(|it| (it.default.rmse / it.plain.rmse).ln())) < 0.0);
    let default = all.iter().filter(|it| it.default.is_overconfident()).count();
    let plain = all.iter().filter(|it| it.plain.is_overconfident()).count();
    assert!(default < plain, "{default} and {plain} are overconfident");
    let bad = all.iter().filter(|it| it.is_inaccurate() || it.default.is_overconfident());
    let bad = Vec::from_iter(bad.map(|it| format!("{}: {:?}", it.kind, it.default)));
    assert!(30 * bad.len() <= all.len(), "{bad:#?}");
}
