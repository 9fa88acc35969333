//! Draws that are functions.

use gaussian_process::kernel::{
    Categorical, Constant, Cosine, Kernel, Linear, Matern, Oscillator, Periodic, Polynomial,
    RationalQuadratic, Rbf, White,
};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{GaussianProcessRegressor, Mean, Transform};

use crate::common::assert_mentions;
use crate::data::{Random, map, surface};

const QUERIES: [[f64; 2]; 4] = [[0.3, 0.4], [0.35, 0.5], [0.9, 0.1], [1.6, -0.5]];

fn models() -> Vec<GaussianProcessRegressor> {
    let mut random = Random::new(0);
    let x = random.points(12, 2);
    let y = random.observe(&x, 0.1, |point| 4.0 + surface(point));
    let with = |kernel: Box<dyn Kernel>| {
        GaussianProcessRegressor::builder(Constant::new(0.7) * kernel + White::new(0.01))
    };
    let builders = [
        with(Rbf::ard([0.3, 0.6]).boxed()).mean(Mean::Linear),
        with(Matern::new(0.5, 0.8).boxed()).mean(Mean::Fixed(3.0)),
        with((Matern::new(2.5, 0.5) * Cosine::new(2.0).on_columns(&[0])).boxed()),
        with((RationalQuadratic::new(0.4, 1.5) + Linear::new(0.5)).boxed()),
        with((Periodic::new(0.9, 1.3) + Polynomial::new(2, 0.5)).boxed()),
        with(
            (Oscillator::new(1.0, 3.0).on_columns(&[0])
                * Categorical::new(1).with_length_scale(2.0))
            .boxed(),
        ),
        with((Constant::new(0.1) * Rbf::new(0.5).pow(2.0)).boxed()).transform(Transform::Log),
    ];
    builders.into_iter().map(|builder| builder.condition(&x, &y).unwrap()).collect()
}

#[test]
fn the_draws_have_the_moments_of_the_joint_prediction() {
    const DRAWS: u64 = 600;
    let count = DRAWS as f64;
    for gp in models() {
        let (joint, kernel) = (gp.predict_joint(&QUERIES).unwrap(), gp.kernel());
        let residuals = DMatrix::from_columns(&Vec::from_iter((0..DRAWS).map(|seed| {
            let function = gp.draw_function(seed).unwrap();
            DVector::from_vec(map(&QUERIES, |point| function.value(point).unwrap())) - joint.mean()
        })));
        let deviations = joint.latent_covariance().diagonal().map(f64::sqrt);
        // Each bound is four standard errors.
        let bias = residuals.column_mean().component_div(&deviations);
        assert!(bias.amax() < 4.0 / count.sqrt(), "{kernel}: {bias}");
        let error = &residuals * residuals.transpose() / count - joint.latent_covariance();
        let error = error.component_div(&(&deviations * deviations.transpose()));
        assert!(error.amax() < 4.0 * (2.0 / count).sqrt(), "{kernel}: {error}");
    }
}

#[test]
fn the_gradient_is_that_of_the_values_from_any_thread() {
    // The other kernels are rough or have labels, so differences do not converge.
    for gp in [0, 3, 4, 6].map(|i| models().swap_remove(i)) {
        let function = gp.draw_function(5).unwrap();
        let at = |a: f64, b: f64| function.value(&[0.3 + a, 0.4 + b]).unwrap();
        let differences = [at(1e-6, 0.0) - at(-1e-6, 0.0), at(0.0, 1e-6) - at(0.0, -1e-6)];
        let gradient =
            std::thread::scope(|scope| scope.spawn(|| function.gradient(&[0.3, 0.4])).join());
        for (found, difference) in gradient.unwrap().unwrap().into_iter().zip(differences) {
            assert!((found - difference / 2e-6).abs() < 1e-5, "{}", gp.kernel());
        }
        assert_eq!(gp.draw_function(5).unwrap().value(&[0.3, 0.4]), Ok(at(0.0, 0.0)));
        assert_mentions(function.value(&[0.3]).unwrap_err(), &["columns"]);
    }
}

#[test]
fn a_kernel_that_cannot_be_drawn_from_is_named() {
    let gp = GaussianProcessRegressor::builder(Matern::new(1.5, 1.0).pow(0.5) + White::new(0.1));
    assert_mentions(
        gp.condition(&[0.0, 1.0], &[0.0, 1.0]).unwrap().draw_function(0).unwrap_err(),
        &["Matern"],
    );
}
