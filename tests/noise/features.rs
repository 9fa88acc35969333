//! Rows far from the rest: kept where x tells them apart, and discounted where it does not.

use gaussian_process::kernel::{Rbf, White};
use gaussian_process::{GaussianProcessRegressor, Mean, Transform, surrogate};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, chosen, covers};

fn slope(x: &[f64]) -> f64 {
    (3.0 * x[0]).sin() + x[x.len() - 1]
}

fn noisy_slope(x: &[f64], random: &mut Random) -> f64 {
    slope(x) + 0.1 * random.normal()
}

#[test]
fn a_rare_level_is_kept_and_an_unseen_one_is_in_doubt() {
    let cases = [(300, 3, 50.0), (60, 2, -8.0), (150, 1, 20.0), (100, 4, 1e4), (2500, 2, 5.0)];
    for (seed, (rows, rare, offset)) in (0..).zip(cases) {
        let mut random = Random::new(seed);
        let level = |t: usize| if t < rare { 9.0 } else { (t % 3) as f64 };
        let x = (0..rows).map(|t| vec![random.uniform(), level(t)]).collect();
        let truth = |x: &[f64]| (6.0 * x[0]).sin() + offset * f64::from(x[1] == 9.0);
        let gp = random.observe(x, |x, random| truth(x) + 0.1 * random.normal());
        let gp = gp.fit_with_levels(&[1]);
        let [own, common, unseen] = [9.0, 0.0, 7.0].map(|it| gp.predict_one(&[0.5, it]).unwrap());
        let report = gp.report().to_string();
        assert!(gp.outliers().is_empty(), "{report}");
        assert_near(&report, own.mean(), truth(&[0.5, 9.0]), 0.4);
        assert_near(&report, common.mean(), truth(&[0.5, 0.0]), 0.1);
        assert!(unseen.latent_std() > 0.1 * offset.abs(), "{report}");
    }
}

/// The rows, the columns, the width and the height.
const PEAKS: [(usize, usize, f64, f64); 4] =
    [(2500, 2, 0.02, 3.0), (400, 2, 0.05, -6.0), (300, 1, 0.008, 3.0), (500, 3, 0.1, 20.0)];

#[test]
fn a_narrow_peak_is_kept_and_covered() {
    for (seed, (rows, columns, width, height)) in (0..).zip(PEAKS) {
        let centre = &[0.3, 0.7, 0.5][..columns];
        let truth = |x: &[f64]| {
            let squares: f64 = x.iter().zip(centre).map(|(x, at)| (x - at).powi(2)).sum();
            slope(x) + height * (-squares / (width * width)).exp()
        };
        let mut random = Random::new(seed);
        let gp = random.table(rows, columns, |x, random| truth(x) + 0.1 * random.normal()).fit();
        let (top, report) = (gp.predict_one(centre).unwrap(), gp.report().to_string());
        assert_near(&report, top.mean(), truth(centre), 0.25 * height.abs());
        assert!(covers(top.observation_interval(0.99).unwrap(), truth(centre)), "{top:?} {report}");
        let error = random.table(500, columns, |x, _| truth(x)).rmse(&gp);
        assert!(error < 0.02 * height.abs(), "{error} {report}");
    }
}

#[test]
fn a_plateau_is_no_noise() {
    for (seed, (rows, radius, height)) in
        (0..).zip([(500, 0.15, 50.0), (1000, 0.15, 5.0), (500, 0.15, -50.0)])
    {
        let truth =
            |x: &[f64]| slope(x) + height * f64::from((x[0] - 0.3).hypot(x[1] - 0.6) < radius);
        let gp =
            Random::new(seed).table(rows, 2, |x, random| truth(x) + 0.1 * random.normal()).fit();
        let middle = gp.predict_one(&[0.3, 0.6]).unwrap().mean();
        assert_near(&chosen(&gp), middle, truth(&[0.3, 0.6]), 0.15 * height.abs());
    }
}

/// Three high readings among ordinary ones, none of which is nearer to their middle than `clearance`.
fn release(seed: u64, clearance: f64) -> GaussianProcessRegressor {
    let mut random = Random::new(seed);
    let mut stations = random.points(200, 2);
    stations.retain(|x| (x[0] - 0.3).hypot(x[1] - 0.49) > clearance);
    let mut table =
        random.observe(stations, |x, random| 100.0 + 20.0 * x[0] + 10.0 * random.normal());
    for (x, y) in [([0.3, 0.5], 1500.0), ([0.33, 0.51], 1100.0), ([0.27, 0.47], 400.0)] {
        table.x.push(x.to_vec());
        table.y.push(y);
    }
    table.fit()
}

#[test]
fn adjacent_high_readings_are_a_release_that_the_report_names() {
    for gp in (0..3).map(|seed| release(seed, 0.05)) {
        let [inside, outside] = [[0.31, 0.505], [0.8, 0.2]].map(|it| gp.predict_one(&it).unwrap());
        assert_near(&chosen(&gp), inside.mean(), 1400.0, 300.0);
        assert_near(&chosen(&gp), outside.mean(), 116.0, 8.0);
        assert_mentions(chosen(&gp), &["feature near", "kept"]);
    }
}

#[test]
fn a_release_is_kept_with_ordinary_readings_inside_it_and_through_a_refit() {
    for mut gp in (0..3).map(|seed| release(seed, 0.0)) {
        let check = |gp: &GaussianProcessRegressor| {
            assert_near(&chosen(gp), gp.predict_one(&[0.3, 0.5]).unwrap().mean(), 1500.0, 100.0);
            assert_eq!(chosen(gp).matches("feature near").count(), 1, "{}", chosen(gp));
        };
        check(&gp);
        gp.refit().unwrap();
        check(&gp);
    }
}

#[test]
fn the_intervals_cover_both_a_lone_suspect_and_the_function_without_it() {
    for (seed, (rows, columns, height)) in (0..).zip([(40, 1, 3.0), (200, 2, -5.0), (80, 3, 8.0)]) {
        let mut table = Random::new(seed).table(rows, columns, noisy_slope);
        table.y[7] += height;
        let gp = table.fit();
        let interval = |row: usize| gp.predict_one(&table.x[row]).unwrap().latent_interval(0.95);
        assert_eq!(gp.outliers(), [7]);
        assert!(covers(interval(7).unwrap(), table.y[7]), "{}", gp.report());
        assert!(covers(interval(7).unwrap(), slope(&table.x[7])), "{}", gp.report());
        assert!(!covers(interval(8).unwrap(), slope(&table.x[8]) + 0.2 * height));
        assert_mentions(chosen(&gp), &["outliers", "cover both"]);
    }
}

#[test]
fn a_replicate_settles_that_a_suspect_is_an_accident() {
    let mut table = Random::new(0).table(60, 2, noisy_slope);
    (table.x[8], table.y[8]) = (table.x[7].clone(), slope(&table.x[7]));
    table.y[7] += 4.0;
    let gp = table.fit();
    assert_eq!(gp.outliers(), [7]);
    assert!(gp.predict_one(&table.x[7]).unwrap().latent_std() < 0.1);
}

#[test]
fn wild_values_barely_change_the_fit() {
    for (seed, (rows, columns)) in (0..).zip([(100, 1), (200, 3), (900, 2)]) {
        let mut random = Random::new(seed);
        let mut table = random.table(rows, columns, noisy_slope);
        let test = random.table(500, columns, |x, _| slope(x));
        let wild = Vec::from_iter((0..rows).step_by(20));
        let others = (0..rows).filter(|row| !wild.contains(row));
        let (x, y) = others.map(|row| (table.x[row].clone(), table.y[row])).unzip();
        let clean = test.rmse(&Table { x, y }.fit());
        for (&row, side) in wild.iter().zip([1.0, -1.0].into_iter().cycle()) {
            table.y[row] += side * (1.5 + 4.0 * random.uniform());
        }
        let gp = table.fit();
        assert_eq!(gp.outliers(), wild);
        assert!(test.rmse(&gp) < 1.25 * clean, "{} against {clean}", test.rmse(&gp));
    }
}

#[test]
fn codes_stay_discounted_even_in_a_run() {
    for (code, run) in [(-9999.0, 40..52), (999.0, 0..35), (-99.9, 98..100)] {
        let x = (0..100).map(|t| vec![f64::from(t) / 100.0]).collect();
        let mut table = Random::new(0).observe(x, noisy_slope);
        table.y[run.clone()].fill(code);
        let (gp, x) = (table.fit(), &table.x[run.end - 1]);
        assert_eq!(gp.outliers(), Vec::from_iter(run));
        assert_near("the mean", gp.predict_one(x).unwrap().mean(), slope(x), 0.15);
        assert_mentions(chosen(&gp), &[&code.to_string(), "code"]);
    }
}

#[test]
fn an_output_that_is_left_with_only_its_outlier_can_be_refitted() {
    let x = (0..50).map(|t| vec![f64::from(t) / 50.0, f64::from(t % 5 == 0)]).collect();
    let mut table = Random::new(0).observe(x, noisy_slope);
    table.y[20] = 500.0;
    let builder = GaussianProcessRegressor::automatic().outputs(1).robust(true);
    let mut gp = builder.fit(&table.x, &table.y).unwrap();
    assert_eq!(gp.outliers(), [20]);
    gp.remove_observations(&[0, 5, 10, 15, 25, 30, 35, 40, 45]).unwrap();
    gp.refit().unwrap();
    assert_near("the other output", gp.predict_one(&[0.5, 0.0]).unwrap().mean(), 1.0, 0.1);
}

#[test]
fn a_zero_mean_is_in_the_units_of_y_under_a_fitted_transform() {
    let skewed = |x: &[f64], random: &mut Random| (2.0 * noisy_slope(x, random)).exp() - 20.0;
    let Table { x, y } = Random::new(0).table(40, 1, skewed);
    let [zero, fixed] = [Mean::Zero, Mean::Fixed(0.0)].map(|mean| {
        let builder = GaussianProcessRegressor::builder(Rbf::new(0.3) + White::new(0.1));
        let gp = builder.mean(mean).transform(Transform::Fitted).fit(&x, &y).unwrap();
        gp.predict(&[0.5, 1e6]).unwrap().median()
    });
    assert_eq!(zero, fixed);
    assert_near("the median far away", zero[1], 0.0, 1e-9);
}

#[test]
fn a_code_among_cheap_rows_does_not_narrow_the_intervals_of_a_costly_output() {
    let truth = |x: &[f64]| (1.0 + x[2]) * ((6.0 * x[0]).sin() + x[1]) + x[2] * x[0] * x[0];
    let mut random = Random::new(0);
    let mut x = random.points(64, 2);
    x.iter_mut().enumerate().for_each(|(row, x)| x.push(f64::from(row >= 60)));
    let Table { x, mut y } = random.observe(x, |x, _| truth(x));
    y[0] = -9999.0;
    let [with_code, without] = [0, 1].map(|first| {
        let builder = GaussianProcessRegressor::automatic().outputs(2);
        let gp = builder.fit(&x[first..], &y[first..]).unwrap();
        let interval = gp.predict_one(&[0.5, 0.5, 1.0]).unwrap().latent_interval(0.95).unwrap();
        interval.upper - interval.lower
    });
    assert_near("the ratio of the widths", with_code / without, 1.0, 0.1);
}

#[test]
fn a_refit_keeps_the_exact_rows_of_a_costly_output() {
    let truth = |x: &[f64]| match x[2] {
        0.0 => (5.0 * x[0]).sin() + x[1] * x[1],
        _ => 100.0 + 10.0 * (4.0 * x[1] + 2.0 * x[0]).cos(),
    };
    for (seed, new) in [(5, [0.583, 0.609, 1.0]), (10, [0.634, 0.411, 1.0])] {
        let mut random = Random::new(seed);
        let cheap = random.points(30, 2).into_iter().map(|x| vec![x[0], x[1], 0.0]);
        let design = surrogate::space_filling(&[(0.0, 1.0); 2][..], 8, seed).unwrap();
        let mut x = Vec::from_iter(cheap.chain(design.iter().map(|x| vec![x[0], x[1], 1.0])));
        x.push(new.to_vec());
        let Table { x, y } = random.observe(x, |x, _| truth(x));
        let builder = GaussianProcessRegressor::automatic().outputs(2);
        let mut gp = builder.fit(&x[..38], &y[..38]).unwrap();
        gp.add_observations(&x[38..], &y[38..]).unwrap();
        gp.refit().unwrap();
        assert!(gp.outliers().is_empty(), "{}", gp.report());
    }
}
