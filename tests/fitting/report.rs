//! Each finding appears when it should, and only then.

use gaussian_process::kernel::{Constant, Cosine, Rbf, White, bounded, fixed};
use gaussian_process::optimize::StopReason;
use gaussian_process::report::{Bound, Finding, Report};
use gaussian_process::{Builder, GaussianProcessRegressor, Inducing, Solver};

use crate::common::assert_mentions;
use crate::data::{Random, grid, long_sine, map, plain_kernel, surface, zero_mean};

fn sine_model(builder: Builder<'_>) -> GaussianProcessRegressor {
    let (x, y) = long_sine();
    builder.fit(&x, &y).unwrap()
}

#[track_caller]
fn assert_finds(report: &Report, finding: &Finding) {
    assert!(report.findings.contains(finding), "no {finding:?} in:\n{report}");
    assert_mentions(report, &[&finding.to_string()]);
}

#[test]
fn a_healthy_fit_has_no_findings() {
    for seed in 0..5 {
        let mut random = Random::new(seed);
        let x = random.points(60, 2);
        let y = random.observe(&x, 0.1, |point| surface(point));
        let report = GaussianProcessRegressor::fit(&x, &y).unwrap().report();
        assert_eq!(report.findings, [], "{report}");
    }
}

#[test]
fn the_summary_prints_its_fields() {
    let gp = sine_model(zero_mean(Rbf::new(1.0) + White::new(1.0)));
    let report = gp.report();
    let search = report.search.unwrap();
    assert_eq!((report.rows, search.starts, search.agreeing_starts), (100, 5, 5));
    assert_eq!(report.findings, []);
    let evaluations = format!("{} evaluations", gp.evaluations());
    let parts = ["95.6817", "Rbf.length_scale", "1.9799", "without priors", "5 of 5", &evaluations];
    assert_mentions(&report, &parts);
}

#[test]
fn a_conditioned_model_claims_no_search() {
    let (x, y) = long_sine();
    let report = zero_mean(plain_kernel()).condition(&x, &y).unwrap().report();
    assert_eq!((report.search, &report.findings[..]), (None, &[][..]));
    assert!(report.hyperparameters.iter().all(|p| p.standard_error.is_none()));
    assert_mentions(report, &["not fitted"]);
}

#[test]
fn a_value_at_a_bound() {
    for (lower, upper, bound) in [(0.1, 1.0, Bound::Upper), (3.0, 9.0, Bound::Lower)] {
        let kernel =
            Constant::new(fixed(1.0)) * Rbf::new(bounded(1.0, lower, upper)) + White::new(1.0);
        let report = sine_model(zero_mean(kernel)).report();
        assert_eq!(report.findings, [Finding::AtBound { name: "Rbf.length_scale".into(), bound }]);
        let errors = map(&report.hyperparameters, |p| p.standard_error.is_some());
        assert_eq!(errors, [false, false, true]);
    }
}

#[test]
fn two_factors_of_which_only_the_product_matters() {
    let kernel = Constant::new(1.0) * Constant::new(1.0) * Rbf::new(1.0) + White::new(1.0);
    let report = sine_model(zero_mean(kernel)).report();
    let names = ["Constant#1.variance", "Constant#2.variance"];
    assert_eq!(report.findings, names.map(|name| Finding::Undetermined { name: name.into() }));
    let errors = map(&report.hyperparameters, |p| p.standard_error.is_some());
    assert_eq!(errors, [false, false, true, true]);
}

#[test]
fn an_input_without_effect() {
    let mut random = Random::new(1);
    let x = random.points(100, 3);
    let y = random.observe(&x, 0.05, |point| surface(&[point[0], point[2]]));
    let mut report = GaussianProcessRegressor::fit(&x, &y).unwrap().report();
    report.findings.retain(|finding| matches!(finding, Finding::NoEffect { .. }));
    assert_eq!(report.findings, [Finding::NoEffect { column: 1 }]);
}

#[test]
fn an_input_that_matters_to_any_target_has_an_effect() {
    let x = Random::new(1).points(40, 3);
    // A constant first target gives no scale to judge the second by.
    let y = map(&x, |point| [1.0, 1e-3 * surface(point)]);
    let mut report = GaussianProcessRegressor::fit(&x, &y).unwrap().report();
    report.findings.retain(|finding| matches!(finding, Finding::NoEffect { .. }));
    assert_eq!(report.findings, [Finding::NoEffect { column: 2 }]);
}

#[test]
fn data_that_are_only_noise() {
    for seed in 0..5 {
        let mut random = Random::new(seed);
        let x = random.points(60, 2);
        let y = random.observe(&x, 1e3, |_| 5.0);
        assert_finds(&GaussianProcessRegressor::fit(&x, &y).unwrap().report(), &Finding::OnlyNoise);
    }
}

#[test]
fn the_best_period_of_pure_noise_is_only_noise() {
    for seed in 0..5 {
        let mut random = Random::new(seed);
        let x = random.uniform(100, 10.0);
        let y = random.observe(&x, 1.0, |_| 0.0);
        let kernel = Constant::new(1.0) * Cosine::new(1.0) + White::new(1.0);
        let gp = GaussianProcessRegressor::builder(kernel).fit(&x, &y).unwrap();
        assert_finds(&gp.report(), &Finding::OnlyNoise);
    }
}

#[test]
fn jitter() {
    let x = grid(40, 0.01);
    let gp = zero_mean(Rbf::new(1.0)).condition(&x, &map(&x, |x| x.sin())).unwrap();
    assert!(gp.jitter() > 0.0);
    assert_finds(&gp.report(), &Finding::Jitter { variance: gp.jitter() });
}

#[test]
fn a_search_that_was_cut_short() {
    let report = sine_model(zero_mean(plain_kernel()).max_evaluations(3)).report();
    assert_finds(&report, &Finding::NotConverged { reason: StopReason::EvaluationLimit });
}

#[test]
fn starts_that_disagree() {
    // Pure noise has a hill at every period, and the likelihood of each differs.
    let mut disagreements = 0;
    for seed in 0..6 {
        let mut random = Random::new(seed);
        let x = random.uniform(40, 10.0);
        let y = random.observe(&x, 1.0, |_| 0.0);
        let kernel = Cosine::new(1.0) + White::new(1.0);
        let gp = zero_mean(kernel).restarts(2).fit(&x, &y).unwrap();
        let gaps =
            map(gp.runs(), |run| gp.log_marginal_likelihood() - run.log_marginal_likelihood());
        let alone = gaps.iter().filter(|&&gap| gap < 0.1).count() == 1;
        assert_eq!(gp.report().findings.contains(&Finding::StartsDisagree), alone);
        disagreements += usize::from(alone);
    }
    assert!(disagreements > 0);
}

#[test]
fn data_that_changed_after_the_search() {
    let mut gp = sine_model(zero_mean(plain_kernel()));
    gp.add_observations(&[10.1], &[10.1f64.sin()]).unwrap();
    assert_eq!(gp.report().findings, [Finding::DataChanged]);
}

#[test]
fn a_search_that_is_short_of_memory() {
    // Each shorter length scale fits more of the chirp, until its rank is beyond the limit.
    let x = grid(1000, 0.01);
    let y = Random::new(1).observe(&x, 0.01, |x| (6.0 * x * x).sin());
    let kernel = Rbf::new(0.5) + White::new(fixed(1e-2));
    let gp = zero_mean(kernel).restarts(0).memory_limit(2 << 20).fit(&x, &y).unwrap();
    assert_finds(&gp.report(), &Finding::ShortOfMemory);
}

#[test]
fn a_sparse_model_brackets_the_exact_likelihood() {
    let (x, y) = long_sine();
    let sparse =
        zero_mean(Rbf::new(1.0) + White::new(1.0)).solver(Solver::Sparse(Inducing::Count(8)));
    let report = sparse.condition(&x, &y).unwrap().report();
    let [Finding::Approximate { lower, upper }] = report.findings[..] else { panic!("{report}") };
    assert!((lower..upper).contains(&-104.10333093017), "{report}");
}

#[test]
fn a_weak_input_that_the_likelihood_needs_is_not_called_idle() {
    let mut random = Random::new(0);
    let x = random.points(20_000, 2);
    let y = random.observe(&x, 1.0, |p| 3.0 * (5.0 * p[0]).sin() + 0.2 * p[1]);
    let kernel = Constant::new(10.0) * Rbf::ard([0.45, 30.0]) + White::new(1.0);
    let report = GaussianProcessRegressor::builder(kernel).condition(&x, &y).unwrap().report();
    assert_eq!(report.findings, []);
}

#[test]
fn a_good_model_of_wide_data_is_not_called_noise() {
    let mut random = Random::new(0);
    let x = random.points(60, 150);
    let y = random.observe(&x, 0.1, |p| (4.0 * p[0]).sin() + 2.0 * p[1]);
    let lengths = (0..150).map(|j| [0.4, 3.0].get(j).copied().unwrap_or(1e3));
    let kernel = Constant::new(2.0) * Rbf::ard(lengths) + White::new(0.01);
    let gp = GaussianProcessRegressor::builder(kernel).max_evaluations(3).fit(&x, &y).unwrap();
    assert!(!gp.report().findings.contains(&Finding::OnlyNoise));
}

#[test]
fn the_default_fit_gets_no_advice_on_a_kernel_that_it_cannot_edit() {
    let x = grid(30, 0.2);
    let report = GaussianProcessRegressor::fit(&x, &map(&x, |x| x.sin())).unwrap().report();
    assert!(report.hyperparameters.iter().any(|p| p.at_bound.is_some()), "{report}");
    assert!(!report.to_string().contains("`bounded`"), "{report}");
}
