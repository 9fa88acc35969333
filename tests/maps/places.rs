//! The default fit on maps.

use gaussian_process::kernel::{Rbf, Spatial, check};
use gaussian_process::{Builder, GaussianProcessRegressor, Likelihood, Route, Solver};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, chosen};
use crate::{climate, on_globe};

fn automatic<'a>() -> Builder<'a> {
    GaussianProcessRegressor::automatic()
}

/// Sharp ridges that run at 30° to the first column.
fn ridges(x: &[f64]) -> f64 {
    let (sin, cos) = 30f64.to_radians().sin_cos();
    (9.0 * (cos * x[1] - sin * x[0])).sin().abs() + 0.3 * (cos * x[0] + sin * x[1])
}

fn direction(gp: &GaussianProcessRegressor) -> Option<f64> {
    chosen(gp).split_once("Features run at ")?.1.split_once('°')?.0.parse().ok()
}

fn globe(seed: u64, rows: usize, noise: f64) -> Table {
    let mut random = Random::new(seed);
    let x = on_globe(&mut random, rows);
    random.observe(x, |x, random| climate(x) + noise * random.normal())
}

#[test]
fn a_rotation_is_found_whether_or_not_the_columns_are_named() {
    let mut random = Random::new(0);
    let train = random.table(120, 2, |x, random| ridges(x) + 0.03 * random.normal());
    let test = random.table(500, 2, |x, _| ridges(x));
    let upright = test.rmse(&automatic().structure(false).fit(&train.x, &train.y).unwrap());
    for builder in [automatic(), automatic().coordinates(&[0, 1])] {
        let gp = builder.fit(&train.x, &train.y).unwrap();
        assert_near("the direction", direction(&gp).unwrap(), 30.0, 3.0);
        assert!(test.rmse(&gp) < 0.6 * upright, "{} {upright}", test.rmse(&gp));
    }
}

#[test]
fn a_field_that_follows_its_columns_is_not_rotated() {
    let field = |x: &[f64]| (6.0 * x[0]).sin() * (4.0 * x[1]).cos();
    let table = Random::new(1).table(100, 2, |x, random| field(x) + 0.1 * random.normal());
    assert_eq!(direction(&table.fit()), None);
}

#[test]
fn skewed_coordinates_are_not_warped() {
    let mut random = Random::new(2);
    let x = random.points(100, 2).iter().map(|u| vec![(5.0 * u[0]).exp(), 100.0 * u[1]]).collect();
    let table = random.observe(x, |x, random| {
        (2.0 * x[0].ln()).sin() * (0.04 * x[1]).cos() + 0.05 * random.normal()
    });
    assert_mentions(chosen(&table.fit()), &["warped"]);
    let gp = automatic().coordinates(&[0, 1]).fit(&table.x, &table.y).unwrap();
    assert!(!chosen(&gp).contains("warped"));
    assert_eq!(check(gp.kernel(), &table.x[..6]), Ok(()));
}

#[test]
fn the_globe_has_no_seam_on_either_route() {
    let (train, test) = (globe(3, 300, 0.05), globe(4, 400, 0.0));
    let flat = test.rmse(&train.fit());
    for solver in [Solver::Auto, Solver::Neighbors(20)] {
        let gp =
            automatic().latitude_longitude(0, 1).solver(solver).fit(&train.x, &train.y).unwrap();
        assert!(test.rmse(&gp) < 0.8 * flat, "{} {flat}", test.rmse(&gp));
        assert_mentions(gp.report(), &["on the sphere", "km from north to south"]);
        let same =
            [[12.0, 180.0, 12.0, -180.0], [90.0, 0.0, 90.0, 77.0], [-5.0, -40.0, -5.0, 320.0]];
        for pair in same {
            let [a, b] = [&pair[..2], &pair[2..]].map(|it| gp.predict_one(it).unwrap());
            assert_near("the mean", a.mean(), b.mean(), 1e-7);
            assert_near("the deviation", a.observation_std(), b.observation_std(), 1e-7);
        }
    }
}

#[test]
fn wild_values_on_the_globe_are_discounted() {
    let (Table { x, mut y }, test) = (globe(3, 300, 0.05), globe(4, 400, 0.0));
    let fit = |y: &[f64]| automatic().latitude_longitude(0, 1).fit(&x, y).unwrap();
    let clean = test.rmse(&fit(&y));
    (y[5], y[50], y[200]) = (-9999.0, y[50] + 5.0, y[200] - 4.0);
    let gp = fit(&y);
    assert_eq!(gp.outliers(), [5, 50, 200]);
    assert!(test.rmse(&gp) < 1.25 * clean);
}

#[test]
fn a_place_works_beside_a_covariate_and_time() {
    let mut random = Random::new(5);
    let stations = on_globe(&mut random, 160);
    let truth = |x: &[f64]| climate(&x[2..]) + 2.0 * x[1] + (0.4 * x[0]).sin();
    let mut table = |rows: usize, first: usize, noise: f64| {
        let row = |i: usize| {
            [&[(i % 20) as f64, random.uniform()], &stations[first + i % 79][..]].concat()
        };
        let x = (0..rows).map(row).collect();
        random.observe(x, |x, random| truth(x) + noise * random.normal())
    };
    let (train, test) = (table(320, 0, 0.1), table(200, 80, 0.1));
    let builder = automatic().time(0).latitude_longitude(2, 3).solver(Solver::Neighbors(30));
    let gp = builder.fit(&train.x, &train.y).unwrap();
    assert!(matches!(gp.route(), Route::Neighbors { .. }));
    // The field alone has a deviation of 1.
    assert!(test.rmse(&gp) < 0.3 && test.coverage(&gp) > 0.88, "{}", test.rmse(&gp));
}

#[test]
fn counts_may_lie_on_the_globe() {
    let Table { x, y } = globe(6, 150, 0.0);
    let counts = Vec::from_iter(y.iter().map(|y| (2.0 + y).exp().round()));
    let builder = automatic().latitude_longitude(0, 1).likelihood(Likelihood::Poisson);
    let gp = builder.fit(&x, &counts).unwrap();
    let rate = gp.predict_one(&[0.0, 180.0]).unwrap().mean();
    assert_near("the log rate", rate.ln(), 2.0 + climate(&[0.0, 180.0]), 0.4);
}

#[test]
fn wrong_places_are_named() {
    let Table { x, y } = globe(7, 20, 0.1);
    let error = |builder: Builder<'_>| builder.fit(&x, &y).unwrap_err();
    assert_mentions(error(automatic().latitude_longitude(1, 0)), &["latitude", "-90 and 90"]);
    assert_mentions(error(automatic().latitude_longitude(0, 0)), &["named once"]);
    assert_mentions(error(automatic().coordinates(&[0, 2])), &["no column 2"]);
    assert_mentions(error(automatic().coordinates(&[])), &["2 or 3"]);
    assert_mentions(error(automatic().coordinates(&[0, 1]).categorical(&[1])), &["labels"]);
    assert_mentions(
        error(GaussianProcessRegressor::builder(Rbf::new(1.0)).coordinates(&[0, 1])),
        &["Spatial"],
    );
    let own = |kernel| error(GaussianProcessRegressor::builder(kernel));
    assert_mentions(own(Spatial::on_sphere(1.5, 1, 0, 1.0)), &["latitude"]);
    assert_mentions(own(Spatial::rotated(1.5, [0, 1], [1.0, -1.0], 0.0)), &["length_scale"]);
    let mut gp = automatic().latitude_longitude(0, 1).fit(&x, &y).unwrap();
    assert_mentions(gp.predict_one(&[91.0, 0.0]).unwrap_err(), &["latitude"]);
    assert_mentions(gp.add_observations(&[[-120.0, 0.0]], &[1.0]).unwrap_err(), &["latitude"]);
}

#[test]
fn a_single_place_or_a_single_parallel_is_no_error() {
    for step in [0.0, 30.0] {
        let x = Vec::from_iter((0..12).map(|i| [45.0, step * f64::from(i)]));
        let y = Vec::from_iter((0..12).map(|i| (0.5 * f64::from(i)).sin()));
        for builder in [automatic().latitude_longitude(0, 1), automatic().coordinates(&[0, 1])] {
            assert!(
                builder.fit(&x, &y).unwrap().predict_one(&[40.0, 5.0]).unwrap().mean().abs() < 1.0
            );
        }
    }
}

#[cfg(feature = "serde")]
#[test]
fn places_are_saved() {
    use gaussian_process::kernel::White;
    let Table { x, y } = globe(8, 80, 0.1);
    let own = |kernel| GaussianProcessRegressor::builder(kernel + White::new(0.1));
    for builder in [
        automatic().coordinates(&[1, 0]),
        automatic().latitude_longitude(0, 1).solver(Solver::Neighbors(8)),
        own(Spatial::on_sphere(1.5, 0, 1, 900.0)),
        own(Spatial::rotated(0.5, [1, 0], [50.0, 20.0], 10.0)),
    ] {
        let gp = builder.fit(&x, &y).unwrap();
        let loaded: GaussianProcessRegressor =
            serde_json::from_str(&serde_json::to_string(&gp).unwrap()).unwrap();
        assert_eq!(loaded.predict_one(&[3.0, 170.0]), gp.predict_one(&[3.0, 170.0]));
        let again = loaded.to_builder().fit(&x, &y).unwrap();
        assert_eq!(again.kernel().settings(), gp.kernel().settings());
        assert_eq!(again.kernel().theta_names(), gp.kernel().theta_names());
    }
}

#[test]
fn the_report_names_columns_and_hides_what_is_internal() {
    let mut random = Random::new(9);
    let x = (0..60).map(|i| vec![random.uniform(), f64::from(i % 3)]).collect();
    let table =
        random.observe(x, |x, random| (3.0 * x[0]).sin() + x[1] * x[1] + 0.01 * random.normal());
    for builder in [automatic(), automatic().structure(false)] {
        let builder = builder.categorical(&[1]).column_names(&["dose", "drug"]);
        let report = builder.fit(&table.x, &table.y).unwrap().report().to_string();
        assert_mentions(&report, &["a smooth function of dose and drug", "the levels of drug"]);
        for internal in ["1e200", "[0]", "[1]", "column=", "column 1", "fixed"] {
            assert!(!report.contains(internal), "{report}");
        }
    }
}
