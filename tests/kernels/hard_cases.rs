//! Small inputs on which kernels tend to go wrong.

use gaussian_process::kernel::{
    Constant, Cosine, Kernel, Matern, Oscillator, Periodic, Polynomial, RationalQuadratic, Rbf,
    White,
};

use crate::common::{assert_all_relative, assert_near};

const SMOOTHNESSES: [f64; 9] = [0.01, 0.5, 0.8, 1.0, 1.5, 2.5, 3.5, 200.0, 1e5];

#[test]
fn periodic_repeats_along_every_column() {
    let points = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    for a in &points {
        assert_eq!(points.map(|b| Periodic::new(1.0, 1.0).value(a, &b)), [1.0; 3]);
    }
}

#[test]
fn matern_gradients_are_finite_at_and_near_distance_zero() {
    for nu in SMOOTHNESSES {
        for kernel in [Matern::new(nu, 1.0), Matern::ard(nu, [1.0, 2.0])] {
            let origin = [0.0, 0.0];
            assert_eq!(kernel.value(&origin, &origin), 1.0);
            assert!(kernel.gradient(&origin, &origin).iter().all(|&slope| slope == 0.0));
            for b in [[1e-9, 0.0], [1.0, 2.0], [1e-120, 0.0], [1e-160, 0.0]] {
                let (value, gradient) = (kernel.value(&origin, &b), kernel.gradient(&origin, &b));
                assert!((0.0..=1.0).contains(&value), "{kernel} is {value} at {b:?}");
                assert!(gradient.iter().all(|slope| slope.is_finite()), "{kernel} at {b:?}");
            }
        }
    }
}

#[test]
fn matern_has_its_known_values_at_one_length_scale() {
    for (nu, value, derivative) in [
        (0.8, 0.4208190649015, 0.4446720153015),
        (3.5, 0.5449424471129, 0.5939194423857),
        (30.0, 0.5989473329723, 0.6085729054651),
        (200.0, 0.6053932407903, 0.6068990716876),
    ] {
        let kernel = Matern::new(nu, 1.0);
        assert_near("the value", kernel.value(&[0.0], &[1.0]), value, 1e-13);
        assert_near("the derivative", kernel.gradient(&[0.0], &[1.0])[0], derivative, 1e-13);
    }
}

#[test]
fn a_huge_shape_or_smoothness_gives_the_rbf() {
    for huge in [1e14, 1e100, 1e300] {
        for kernel in [RationalQuadratic::new(1.0, huge).boxed(), Matern::new(huge, 1.0).boxed()] {
            assert_near(&kernel.to_string(), kernel.value(&[0.0], &[1.0]), 0.6065306597126, 1e-13);
        }
    }
}

#[test]
fn a_factor_that_underflows_has_a_gradient_of_zero() {
    let mut kernels = vec![
        (Constant::new(2.0) * Rbf::new(1.0)).boxed(),
        Rbf::new(1.0).pow(0.5).boxed(),
        (Rbf::new(1.0) * Periodic::new(1.0, 3.0)).boxed(),
        Rbf::new(1e-300).boxed(),
    ];
    kernels.extend(SMOOTHNESSES.map(|nu| Matern::new(nu, 1e-300).boxed()));
    kernels.extend(SMOOTHNESSES.map(|nu| Matern::ard(nu, [1e-300, 1.0]).boxed()));
    kernels.push(Rbf::ard([1e-307, 1.0]).boxed());
    for kernel in kernels {
        let (a, b) = ([0.0, 0.0], [100.0, 0.0]);
        assert_eq!(kernel.value(&a, &b), 0.0, "{kernel}");
        assert_eq!(kernel.gradient(&a, &b), vec![0.0; kernel.theta().len()], "{kernel}");
    }
}

#[test]
fn a_large_offset_costs_no_digits() {
    for offset in [1.7e9, 1.7e12, 2f64.powi(52)] {
        let (a, b) = ([offset], [offset + 1.0]);
        assert_near("Rbf", Rbf::new(3.0).value(&a, &b), 0.9459594689067654, 2e-16);
        assert_near("Cosine", Cosine::new(6.0).value(&a, &b), 0.5, 1e-15);
        assert_near("Periodic", Periodic::new(1.0, 4.0).value(&a, &b), (-1f64).exp(), 1e-15);
    }
}

#[test]
fn a_power_keeps_the_digits_of_a_small_noise() {
    let kernel = (Constant::new(3.0) + White::new(1e-20)).pow(2.0);
    assert_all_relative("the noise", &[kernel.noise(&[0.0])], &[6e-20], 1e-14);
}

#[test]
fn polynomials_of_every_degree_are_exact_on_powers_of_two() {
    for degree in 1..=64 {
        assert_eq!(
            Polynomial::new(degree, 1.0).value(&[3.0], &[-1.0]),
            (-2f64).powf(degree.into())
        );
    }
}

#[test]
fn the_oscillator_is_smooth_through_critical_damping() {
    let period = std::f64::consts::TAU / 3f64.sqrt();
    for lag in [0.0, 1e-9, 0.3, 4.0, 30.0] {
        let (a, b) = ([0.0], [lag]);
        let critical = Oscillator::new(period, 0.5).gradient(&a, &b);
        for quality in [0.5 - 1e-15, 0.5, 0.5 + 1e-15] {
            let kernel = Oscillator::new(period, quality);
            assert_near(
                "the value",
                kernel.value(&a, &b),
                Matern::new(1.5, 1.0).value(&a, &b),
                1e-14,
            );
            assert_all_relative("the gradient", &kernel.gradient(&a, &b), &critical, 1e-11);
        }
    }
}

#[test]
fn the_oscillator_tends_to_the_exponential_and_to_the_cosine() {
    let (a, b) = ([0.0], [0.7]);
    let heavy = Oscillator::new(std::f64::consts::TAU * 1e-9, 1e-9);
    assert_near("heavy damping", heavy.value(&a, &b), (-0.7f64).exp(), 1e-14);
    assert_near(
        "none",
        Oscillator::new(2.0, 1e300).value(&a, &b),
        Cosine::new(2.0).value(&a, &b),
        1e-14,
    );
}
