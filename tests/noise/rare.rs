//! Point masses, and what a model with any kind of event does once it is fitted.

use gaussian_process::GaussianProcessRegressor;

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, chosen, covers, mean};

fn bowl(x: &[f64]) -> f64 {
    (x[0] - 0.5).powi(2) + (x[1] - 0.4).powi(2)
}

fn with_failures(value: f64, limit: f64, seed: u64) -> GaussianProcessRegressor {
    let y = |x: &[f64], random: &mut Random| {
        if x[0] + x[1] > limit { value } else { bowl(x) + 0.01 * random.normal() }
    };
    Random::new(seed).table(120, 2, y).fit()
}

fn with_claims() -> GaussianProcessRegressor {
    let y = |x: &[f64], random: &mut Random| {
        let claim = f64::from(random.uniform() < 0.1) * 100.0 * random.normal().exp();
        bowl(x) + 0.01 * random.normal() + claim
    };
    Random::new(0).table(120, 2, y).fit()
}

#[test]
fn failed_runs_do_not_bend_the_function_and_are_predicted() {
    for (seed, (value, limit)) in (0..).zip([(1e3, 1.5), (1e30, 1.2), (-0.5, 1.1), (1.0, 1.3)]) {
        let gp = with_failures(value, limit, seed);
        let [safe, failing] = [[0.3, 0.4], [0.95, 0.9]].map(|it| gp.predict_one(&it).unwrap());
        assert_mentions(chosen(&gp), &["point mass", "depends on x"]);
        assert_near(&chosen(&gp), safe.median(), bowl(&[0.3, 0.4]), 0.01);
        assert_near(&chosen(&gp), safe.mean(), bowl(&[0.3, 0.4]), 0.02 * value.abs());
        assert_eq!(failing.median(), value);
        assert_near(&chosen(&gp), failing.mean() / value, 1.0, 0.1);
    }
}

#[test]
fn closed_days_are_a_point_mass() {
    for (closed, deviation) in [(1.0, 3.0), (2.0, 12.0)] {
        let x = (0..140).map(|t| vec![f64::from(t), f64::from(t % 7)]).collect();
        let sales = |x: &[f64], random: &mut Random| {
            f64::from(x[1] >= closed) * (100.0 + 0.2 * x[0] + deviation * random.normal())
        };
        let gp = Random::new(0).observe(x, sales).fit_with_levels(&[1]);
        let [shut, open] = [0.0, 4.0].map(|day| gp.predict_one(&[70.0, day]).unwrap());
        assert_mentions(chosen(&gp), &["point mass"]);
        assert_eq!((shut.quantile(0.1), shut.quantile(0.9)), (Ok(0.0), Ok(0.0)));
        assert_near("the mean when closed", shut.mean(), 0.0, 4.0);
        assert_near("the mean when open", open.mean(), 114.0, 4.0);
    }
}

#[test]
fn a_repeated_far_value_that_x_does_not_predict_is_a_code() {
    let mut table = Random::new(0).table(120, 2, |x, random| bowl(x) + 0.01 * random.normal());
    table.y[..8].fill(-1.0);
    let gp = table.fit();
    assert_eq!(gp.outliers(), Vec::from_iter(0..8));
    assert_mentions(chosen(&gp), &["-1 is taken for a code"]);
}

#[test]
fn added_rare_values_do_not_bend_the_function_before_or_after_a_refit() {
    for (mut gp, value) in [(with_failures(1.0, 1.3, 0), 1.0), (with_claims(), 3.0)] {
        let (point, rare) = ([0.6, 0.6], chosen(&gp));
        let median =
            |gp: &GaussianProcessRegressor| gp.predict_one(&[0.55, 0.55]).unwrap().median();
        let before = median(&gp);
        gp.add_observations(&[point, [0.5, 0.6], [0.1, 0.1]], &[value, -9999.0, 0.25]).unwrap();
        assert_ne!(chosen(&gp), rare);
        assert_eq!(gp.outliers(), [121]);
        assert_near("the median", median(&gp), before, 0.002);
        gp.refit().unwrap();
        assert_eq!(gp.outliers(), [121]);
        assert_near("the median after a refit", median(&gp), before, 0.005);
    }
}

#[cfg(feature = "serde")]
#[test]
fn every_kind_of_event_survives_saving() {
    let mut peaked =
        Random::new(0).table(120, 2, |x, random| bowl(x) - 0.02 * random.uniform().ln());
    peaked.x[..3].clone_from_slice(&[vec![0.3, 0.3], vec![0.31, 0.3], vec![0.3, 0.31]]);
    peaked.y[..5].copy_from_slice(&[9.0, 8.0, 7.5, -9999.0, -2.0]);
    let peaked = peaked.fit();
    assert_mentions(chosen(&peaked), &["feature", "code", "cover both"]);
    for gp in [with_failures(1e3, 1.3, 0), with_claims(), peaked] {
        let loaded: GaussianProcessRegressor =
            postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
        assert_eq!(loaded.predict(gp.x()), gp.predict(gp.x()));
        assert_eq!(loaded.report(), gp.report());
    }
}

#[test]
fn claims_that_are_capped_at_a_limit_count_in_the_mean() {
    let table = Random::new(0).table(400, 1, |_, random| {
        let claim = f64::from(random.uniform() < 0.1) * 1000.0 * random.normal().exp();
        (50.0 + 5.0 * random.normal() + claim).min(1550.0)
    });
    let capped = table.y.iter().filter(|&&y| y == 1550.0).count();
    let gp = table.fit();
    let ratio = gp.predict_mean(&table.x).unwrap().sum() / table.y.iter().sum::<f64>();
    assert!(capped >= 5 && (ratio - 1.0).abs() < 0.15, "{capped}, {ratio}: {}", chosen(&gp));
}

#[test]
fn the_intervals_hold_beside_the_edge_of_failure() {
    let truth = |x: &[f64]| if x[0] + x[1] > 1.3 { 1e3 } else { bowl(x) };
    let coverages = Vec::from_iter((0..4).map(|seed| {
        let (gp, mut random) = (with_failures(1e3, 1.3, seed), Random::new(9));
        let mut points = random.points(3000, 2);
        points.retain(|x| (x[0] + x[1] - 1.3).abs() < 0.08);
        let of_point = |x: &Vec<f64>| {
            let (at, noise) = (gp.predict_one(x).unwrap(), f64::from(truth(x) < 1e3) * 0.01);
            let latent = at.latent_interval(0.95).unwrap();
            assert!(-0.1 < latent.lower && latent.upper < 1e3 + 1e-6, "{latent:?}");
            let y = truth(x) + noise * random.normal();
            [covers(latent, truth(x)), covers(at.observation_interval(0.95).unwrap(), y)]
        };
        Vec::from_iter(points.iter().map(of_point))
    }));
    let coverages = [0, 1].map(|i| mean(coverages.iter().flatten().map(|it| f64::from(it[i]))));
    assert!(coverages.iter().all(|&it| it > 0.92), "{coverages:?}");
}

#[test]
fn a_level_that_is_always_999_is_no_code_beside_values_of_that_size() {
    for (others, is_code) in [(800.0, false), (1200.0, false), (8.0, true)] {
        let mut random = Random::new(0);
        let x = (0..200).map(|t| vec![random.uniform(), f64::from(t % 5)]).collect();
        let y = |x: &[f64], random: &mut Random| {
            if x[1] == 4.0 { 999.0 } else { others + 3.0 * x[1] + random.normal() }
        };
        let mut gp = random.observe(x, y).fit_with_levels(&[1]);
        gp.add_observations(&[[0.5, 4.0]], &[999.0]).unwrap();
        let [own, other] = [4.0, 0.0].map(|level| gp.predict_one(&[0.5, level]).unwrap());
        assert_eq!(gp.outliers().len(), if is_code { 41 } else { 0 });
        assert_eq!(own.median() == 999.0, !is_code);
        assert_near(&chosen(&gp), other.mean(), others, 2.0);
    }
}
