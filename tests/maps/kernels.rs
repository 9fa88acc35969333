//! `Spatial` against its formulas, and on each route.

use gaussian_process::kernel::{Constant, Kernel, Matern, Spatial, White, check};
use gaussian_process::{GaussianProcessRegressor, Solver};

use crate::common::{assert_all_near, assert_mentions, assert_near};
use crate::data::{Random, chosen, mean};
use crate::{climate, on_globe};

#[test]
fn a_rotated_kernel_is_the_plain_one_on_turned_points() {
    let points = Random::new(0).points(6, 3);
    for degrees in [0.0, 30.0, 90.0, 125.0] {
        let kernel = Spatial::rotated(1.5, [2, 0], [1.4, 0.3], degrees);
        let (sin, cos) = f64::to_radians(degrees).sin_cos();
        let turned = |p: &[f64]| [cos * p[2] + sin * p[0], cos * p[0] - sin * p[2]];
        for pair in points.windows(2) {
            let plain = Matern::ard(1.5, [1.4, 0.3]).value(&turned(&pair[0]), &turned(&pair[1]));
            assert_near("the kernel", kernel.value(&pair[0], &pair[1]), plain, 1e-13);
        }
        assert_eq!(check(&kernel, &points), Ok(()));
    }
    let kernel = Spatial::rotated(1.5, [2, 0], [1.4, 0.3], 125.0) + White::new(0.1);
    let builder = GaussianProcessRegressor::builder(kernel).column_names(&["north", "z", "east"]);
    let report = chosen(&builder.condition(&points, &[1.0; 6]).unwrap());
    assert_mentions(report, &["125° from east towards north", "is 1.4 in", "0.3 across"]);
}

#[test]
fn the_sphere_has_the_chord_of_the_haversine_formula() {
    let (kernel, points) =
        (Spatial::on_sphere(0.5, 0, 1, 4000.0), on_globe(&mut Random::new(1), 9));
    for pair in points.windows(2) {
        let [a, b] = [0, 1].map(|i| [pair[i][0].to_radians(), pair[i][1].to_radians()]);
        let haversine = |j: usize| (0.5 * (a[j] - b[j])).sin().powi(2);
        let chord =
            2.0 * 6371.0088 * (haversine(0) + a[0].cos() * b[0].cos() * haversine(1)).sqrt();
        assert_near("the kernel", kernel.value(&pair[0], &pair[1]), (-chord / 4000.0).exp(), 1e-13);
    }
    assert_near("the date line", kernel.value(&[20.0, 180.0], &[20.0, -180.0]), 1.0, 1e-13);
    assert_near("a pole", kernel.value(&[90.0, 10.0], &[90.0, -95.0]), 1.0, 1e-13);
    assert_eq!(check(&Spatial::on_sphere(2.5, 0, 1, 4000.0), &points), Ok(()));
}

/// The log likelihood that 15 neighbours lose, for each row.
fn loss_of_neighbors(kernel: impl Kernel + Clone, x: &[Vec<f64>]) -> f64 {
    let prior = gaussian_process::JointPrediction::prior(&kernel, x).unwrap();
    let y = prior.observation_draws(1, 0).unwrap();
    let [dense, near] = [Solver::Dense, Solver::Neighbors(15)].map(|solver| {
        GaussianProcessRegressor::builder(kernel.clone()).solver(solver).condition(x, &y).unwrap()
    });
    (dense.log_marginal_likelihood() - near.log_marginal_likelihood()) / x.len() as f64
}

#[test]
fn neighbours_follow_a_rotation_and_cross_the_pole() {
    let (mut random, noise) = (Random::new(2), White::new(1e-3));
    let thin = Spatial::rotated(1.5, [0, 1], [1.0, 0.02], 40.0) + noise.clone();
    let loss = loss_of_neighbors(thin, &random.points(700, 2));
    assert!(loss.abs() < 0.02, "{loss}");
    let cap =
        random.points(700, 2).into_iter().map(|u| vec![90.0 - 3.0 * u[0].sqrt(), 720.0 * u[1]]);
    let loss =
        loss_of_neighbors(Spatial::on_sphere(1.5, 0, 1, 100.0) + noise, &Vec::from_iter(cap));
    assert!(loss.abs() < 0.02, "{loss}");
}

#[test]
fn a_fit_finds_the_kilometres_that_made_the_data() {
    let x = on_globe(&mut Random::new(3), 300);
    let kernel =
        |length| Constant::new(1.0) * Spatial::on_sphere(1.5, 0, 1, length) + White::new(0.01);
    let prior = gaussian_process::JointPrediction::prior(&kernel(2500.0), &x).unwrap();
    let y = prior.observation_draws(1, 0).unwrap();
    let gp = GaussianProcessRegressor::builder(kernel(1.0)).fit(&x, &y).unwrap();
    let length = gp.hyperparameter("Spatial.length_scale").unwrap();
    assert!((1900.0..3300.0).contains(&length), "{length}");
    assert_mentions(gp.report(), &["on the sphere", " km"]);
}

#[test]
fn drawn_functions_have_the_posterior_and_their_own_gradient() {
    let mut random = Random::new(4);
    let x = on_globe(&mut random, 30);
    let table = random.observe(x, |x, _| climate(x));
    let kernel = Constant::new(1.0) * Spatial::on_sphere(2.5, 0, 1, 3000.0) + White::new(0.01);
    let gp = GaussianProcessRegressor::builder(kernel).condition(&table.x, &table.y).unwrap();
    let (at, functions) =
        ([35.0, 179.0], Vec::from_iter((0..200).map(|i| gp.draw_function(i).unwrap())));
    let expected = gp.predict_one(&at).unwrap();
    let errors = functions.iter().map(|f| (f.value(&at).unwrap() - expected.mean()).powi(2));
    assert_near("the variance", mean(errors) / expected.latent_variance(), 1.0, 0.3);
    let slope = |j: usize| {
        let value = |step: f64| {
            let mut moved = at;
            moved[j] += step;
            functions[0].value(&moved).unwrap()
        };
        (value(1e-4) - value(-1e-4)) / 2e-4
    };
    assert_all_near(
        "the gradient",
        &functions[0].gradient(&at).unwrap(),
        &[slope(0), slope(1)],
        1e-6,
    );
}
