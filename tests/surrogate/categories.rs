//! Columns whose numbers are labels.

use std::f64::consts::{SQRT_2, TAU};

use gaussian_process::kernel::{Categorical, Constant, Coregion, Kernel, Rbf, White, check};
use gaussian_process::{GaussianProcessRegressor, Result};

use crate::common::assert_mentions;
use crate::data::{Random, map, rmse};

fn fit(x: &[[f64; 2]], y: &[f64]) -> Result<GaussianProcessRegressor> {
    GaussianProcessRegressor::automatic()
        .column_names(&["dose", "drug"])
        .categorical(&[1])
        .fit(x, y)
}

fn rows(count: usize, levels: usize, random: &mut Random) -> Vec<[f64; 2]> {
    random
        .uniform(count, 1.0)
        .into_iter()
        .enumerate()
        .map(|(i, x)| [x, (i % levels) as f64])
        .collect()
}

/// The even levels have one function, and the odd ones another.
fn two_families(&[x, level]: &[f64; 2]) -> f64 {
    if level % 2.0 == 0.0 { (9.0 * x).sin() } else { (6.0 * x).cos() }
}

#[test]
fn the_kernels_of_labels_have_the_right_derivatives() {
    let points = [[0.0, 0.0], [1.0, 3.0], [-0.4, 2.0], [0.7, 3.0], [0.2, 9.0], [0.3, 1.0]];
    let smooth = || Constant::new(2.0) * Rbf::new(0.8).on_columns(&[0]);
    let shares = || Coregion::new(1, &[(0.0, 1.0), (2.0, -0.5), (3.0, 2.0)]);
    for kernel in [
        Categorical::new(1).with_length_scale(0.7).boxed(),
        (smooth() * Categorical::new(1).with_levels(&[0.0, 1.0, 2.0, 3.0])).boxed(),
        (smooth() * shares() + White::new(0.1) * shares()).boxed(),
    ] {
        assert_eq!(check(&*kernel, &points), Ok(()), "{kernel}");
    }
}

#[test]
fn a_level_never_seen_is_within_three_deviations() {
    let row = |i: u32| {
        let (x, level) = ((f64::from(i) * SQRT_2).fract(), i as usize % 6);
        let truth = (TAU * x).sin() + [0.0, 5.0, -3.0, 4.0, -1.0, 2.0][level];
        ([x, level as f64], truth, truth + 0.1 * SQRT_2 * f64::from(i * i).sin())
    };
    for dropped in 0..6 {
        let (unseen, seen): (Vec<_>, Vec<_>) =
            (1..=48).map(row).partition(|row| row.0[1] == f64::from(dropped));
        let gp = fit(&map(&seen, |row| row.0), &map(&seen, |row| row.2)).unwrap();
        for (point, truth, _) in unseen {
            let found = gp.predict_one(&point).unwrap();
            assert!(
                (found.mean() - truth).abs() < 3.0 * found.latent_std(),
                "{point:?}: {}",
                gp.report()
            );
        }
    }
}

#[test]
fn the_numbering_of_levels_does_not_matter() {
    let mut random = Random::new(1);
    let x = rows(60, 6, &mut random);
    let y = random.observe(&x, 0.05, two_families);
    let renumbered = map(&x, |&[x, level]| [x, [7.0, -2.5, 1e6, 0.0, 3.0, 1e-3][level as usize]]);
    let [first, second] = [x, renumbered].map(|x| fit(&x, &y).unwrap().predict(&x).unwrap());
    assert!((first.mean() - second.mean()).amax() < 1e-9);
    let difference = (first.latent_std() - second.latent_std()).amax();
    assert!(difference < 1e-9, "{difference}");
}

#[test]
fn fifty_levels_that_behave_alike_share_their_rows() {
    let mut random = Random::new(2);
    let (x, queries) = (rows(250, 50, &mut random), rows(500, 50, &mut random));
    let gp = fit(&x, &random.observe(&x, 0.05, two_families)).unwrap();
    // Five rows alone leave an error of about 0.4.
    let error = rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, two_families));
    assert!(error < 0.1, "{error}");
    let report = gp.report();
    let named = |name| report.hyperparameters.iter().filter(|p| p.name.contains(name)).count();
    assert_eq!([named("drug"), report.to_string().matches("position").count()], [1, 0], "{report}");
    let scores =
        gp.predict(&queries).unwrap().score(&random.observe(&queries, 0.05, two_families)).unwrap();
    assert!(scores.coverage(0.95).unwrap() > 0.85, "{scores}");
}

#[test]
fn a_column_that_does_not_exist_is_named() {
    let result =
        GaussianProcessRegressor::automatic().categorical(&[7]).fit(&[1.0, 2.0], &[1.0, 2.0]);
    assert_mentions(result.unwrap_err(), &["column", "7"]);
}

#[test]
fn levels_with_three_rows_each_keep_honest_intervals() {
    let mut random = Random::new(3);
    let (x, queries) = (rows(100, 30, &mut random), rows(600, 30, &mut random));
    let gp = fit(&x, &random.observe(&x, 0.1, two_families)).unwrap();
    let fresh = random.observe(&queries, 0.1, two_families);
    let scores = gp.predict(&queries).unwrap().score(&fresh).unwrap();
    assert!(scores.coverage(0.95).unwrap() > 0.88, "{scores}");
}
