//! Kernel values and gradients from scikit-learn and mpmath.

use std::f64::consts::TAU;

use gaussian_process::kernel::{
    Constant, Kernel, Linear, Matern, Periodic, Polynomial, RationalQuadratic, Rbf,
    SpectralComponent, spectral_mixture,
};

use crate::common::{assert_all_near, assert_near, number, numbers, reference, rows};

fn family(name: &str) -> Box<dyn Kernel> {
    match name {
        "rbf" => Rbf::new(1.3).into(),
        "rbf_ard" => Rbf::ard([0.7, 2.0]).into(),
        "rational_quadratic" => RationalQuadratic::new(1.3, 0.6).into(),
        "periodic" => Periodic::new(0.8, 1.7).into(),
        "constant" => Constant::new(2.5).into(),
        "linear" => Linear::new(0.4).into(),
        "polynomial" => Polynomial::new(3, 0.7).into(),
        "power" => {
            (Constant::new(2.0) * Rbf::new(1.3) + RationalQuadratic::new(0.9, 2.0)).pow(2.0).into()
        }
        _ => match name.rsplit_once('_').unwrap() {
            ("matern", nu) => Matern::new(nu.parse().unwrap(), 1.3).into(),
            ("matern_ard", nu) => Matern::ard(nu.parse().unwrap(), [0.7, 2.0]).into(),
            _ => panic!("no kernel for {name}"),
        },
    }
}

#[test]
fn each_family_agrees_with_scikit_learn() {
    for (name, record) in reference("families").as_object().unwrap() {
        let (kernel, x) = (family(name), rows(&record["x"]));
        for (i, a) in x.iter().enumerate() {
            for (j, b) in x.iter().enumerate() {
                let value = number(&record["values"][i][j]);
                let tolerance = 1e-14 * value.abs().max(1.0);
                assert_near(name, kernel.value(a, b), value, tolerance);
                let gradient = numbers(&record["gradients"][i][j]);
                assert_all_near(name, &kernel.gradient(a, b), &gradient, 10.0 * tolerance);
            }
        }
    }
}

#[test]
fn matern_of_any_smoothness_agrees_with_mpmath() {
    let mut wrong = Vec::new();
    for row in reference("matern").as_object().unwrap().values().flat_map(rows) {
        let [nu, distance, value, derivative] = row[..] else { panic!("{row:?}") };
        let kernel = Matern::new(nu, 1.0);
        let found = [kernel.value(&[0.0], &[distance]), kernel.gradient(&[0.0], &[distance])[0]];
        for (found, expected) in found.into_iter().zip([value, derivative]) {
            let near = (found - expected).abs() <= 1e-12 * expected + 1e-280;
            if !near {
                wrong.push(format!("ν = {nu}, r = {distance}: {found:e}, not {expected:e}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_spectral_mixture_is_its_formula() {
    let wave = |gap: f64, length: f64, period: f64| {
        (-0.5 * (gap / length).powi(2)).exp() * (TAU * gap / period).cos()
    };
    let line = spectral_mixture([
        SpectralComponent::new(2.0, 3.0, 0.7),
        SpectralComponent::new(0.5, 1.0, 4.0),
    ]);
    let expected = 2.0 * wave(1.2, 3.0, 0.7) + 0.5 * wave(1.2, 1.0, 4.0);
    assert_near("one column", line.value(&[0.3], &[1.5]), expected, 1e-14);

    let plane = spectral_mixture([SpectralComponent::ard(2.0, [3.0, 1.0], [0.7, 4.0])]);
    let expected = 2.0 * wave(1.2, 3.0, 0.7) * wave(0.4, 1.0, 4.0);
    assert_near("two columns", plane.value(&[0.3, 1.0], &[1.5, 0.6]), expected, 1e-14);
}
