use std::cell::Cell;

use approx::assert_relative_eq;
use gaussian_process::kernel::{
    Constant, Cosine, Kernel, Linear, Matern, Periodic, Polynomial, RationalQuadratic, Rbf, White,
};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{GaussianProcessRegressor, JointPrediction, Mean, Route, Solver};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{Data, waves};

#[derive(Debug)]
struct Case {
    family: usize,
    columns: usize,
    rows: usize,
    length: f64,
    variance: f64,
    noise: f64,
    mean: Mean,
    /// Whether y is drawn from the model. Otherwise the model may fit it very badly.
    well_specified: bool,
    seed: u64,
}

impl Case {
    fn kernel(&self) -> Box<dyn Kernel> {
        let length = self.length * (self.columns * self.columns) as f64;
        let shape = match self.family {
            0 => Rbf::new(length).boxed(),
            1 => Matern::new(2.4, 30.0 * length).boxed(),
            2 => Matern::new(6.3, 3.0 * length).boxed(),
            3 => RationalQuadratic::new(2.0 * length, 1.5).boxed(),
            4 => Periodic::new(length, 3.7).boxed(),
            5 => (Rbf::new(3.0 * length) * Cosine::new(2.0) + Linear::new(0.01)).boxed(),
            _ => (Constant::new(1e-5) * Polynomial::new(3, 20.0)).boxed(),
        };
        (Constant::new(self.variance) * shape + White::new(self.noise * self.variance)).boxed()
    }

    fn data(&self) -> Data {
        let Data { x, mut y } = waves(self.rows, self.columns, self.noise.sqrt(), self.seed);
        y *= self.variance.sqrt();
        if self.well_specified {
            let prior = JointPrediction::prior(&*self.kernel(), &x).unwrap();
            y = prior.observation_draws(1, self.seed).unwrap().column(0).into_owned();
        }
        Data { x, y }
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let means = prop::sample::select(vec![
        Mean::Zero,
        Mean::Fixed(0.3),
        Mean::Constant,
        Mean::Linear,
        Mean::Quadratic,
    ]);
    let sizes = (0..7usize, 1..3usize, 200..700usize);
    (sizes, -0.5..1.0, -6.0..6.0, -6.0..0.0, means, any::<bool>(), any::<u64>()).prop_map(
        |((family, columns, rows), length, variance, noise, mean, well_specified, seed)| {
            let [length, variance, noise] =
                [length, variance, noise].map(|power| 10f64.powf(power));
            Case { family, columns, rows, length, variance, noise, mean, well_specified, seed }
        },
    )
}

#[test]
fn the_default_solver_agrees_with_the_dense_one_inside_and_far_outside_the_data() {
    let count = std::env::var("SOLVER_CASES").map_or(150, |count| count.parse().unwrap());
    let config = Config {
        cases: count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let low_rank = Cell::new(0);
    let result = TestRunner::new(config).run(&cases(), |case| {
        let Data { x, y } = case.data();
        let [auto, dense] = [Solver::Auto, Solver::Dense].map(|solver| {
            GaussianProcessRegressor::builder(case.kernel())
                .mean(case.mean)
                .solver(solver)
                .condition(&x, &y)
                .unwrap()
        });
        low_rank.set(low_rank.get() + u32::from(auto.route() != Route::Dense));
        let gap = (auto.log_marginal_likelihood() - dense.log_marginal_likelihood()).abs();
        prop_assert!(gap <= 1e-8 * case.rows as f64, "the LML is off by {gap}");

        // One at a time, so that a far query cannot make the near ones take the careful path.
        for position in [5.0, 0.01, 9.9, 10.2, -0.5, 11.0, 13.0, -7.0, 30.0, 100.0] {
            let query = Vec::from_iter((0..case.columns).map(|j| position - 0.3 * j as f64));
            let (found, expected) =
                (auto.predict_one(&query).unwrap(), dense.predict_one(&query).unwrap());
            let signal = case.kernel().value(&query, &query).sqrt();
            let mean_gap = (found.mean() - expected.mean()).abs() / signal;
            let deviation_gap =
                (found.latent_variance().sqrt() - expected.latent_variance().sqrt()).abs() / signal;
            prop_assert!(
                mean_gap.max(deviation_gap) <= 1e-5,
                "at {position}: {mean_gap:e}, {deviation_gap:e}"
            );
        }
        Ok(())
    });
    result.unwrap();
    assert!(3 * low_rank.get() > count, "only {} cases took the low-rank route", low_rank.get());
}

#[test]
fn both_searches_reach_the_same_optimum() {
    // The second start is too short for a low rank, so that search changes route on its way.
    for start in [1.0, 0.02] {
        let Data { x, y } = waves(600, 1, 0.1, 3);
        let [auto, dense] = [Solver::Auto, Solver::Dense].map(|solver| {
            let kernel = Constant::new(1.0) * Rbf::new(start) + White::new(1.0);
            GaussianProcessRegressor::builder(kernel)
                .restarts(0)
                .solver(solver)
                .fit(&x, &y)
                .unwrap()
        });
        assert!(matches!(auto.route(), Route::LowRank { .. }));
        assert_relative_eq!(
            auto.log_marginal_likelihood(),
            dense.log_marginal_likelihood(),
            epsilon = 1e-5
        );
        assert_relative_eq!(
            &auto.kernel().theta()[..],
            &dense.kernel().theta()[..],
            epsilon = 1e-2
        );
    }
}

#[test]
fn a_few_rows_far_from_the_rest_are_not_missed() {
    let Data { mut x, y } = waves(1500, 1, 0.1, 4);
    for (row, position) in [(701, 20.0), (702, 31.0), (1203, 45.0), (9, 60.0)] {
        x[row] = position;
    }
    let [auto, dense] = [Solver::Auto, Solver::Dense].map(|solver| {
        GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.01))
            .solver(solver)
            .condition(&x, &y)
            .unwrap()
    });
    assert!(matches!(auto.route(), Route::LowRank { .. }));
    assert_relative_eq!(
        auto.log_marginal_likelihood(),
        dense.log_marginal_likelihood(),
        epsilon = 1e-6
    );
    let queries = DMatrix::from_fn(70, 1, |i, _| i as f64);
    assert_relative_eq!(
        auto.predict_mean(&queries).unwrap(),
        dense.predict_mean(&queries).unwrap(),
        epsilon = 1e-6
    );
}

#[test]
fn a_row_without_noise_means_the_dense_route() {
    let Data { x, y } = waves(400, 1, 0.1, 5);
    let mut noise = vec![0.01; 400];
    noise[17] = 0.0;
    let gp = GaussianProcessRegressor::builder(Rbf::new(2.0))
        .known_noise(&noise)
        .condition(&x, &y)
        .unwrap();
    assert_eq!(gp.route(), Route::Dense);
    assert_relative_eq!(gp.predict_one(&[x[17]]).unwrap().mean(), y[17], epsilon = 1e-9);
}

#[test]
fn a_quadratic_mean_extrapolates_alike_when_the_noise_is_tiny() {
    for seed in 0..10 {
        let Data { x, y } = waves(450, 1, 1e-3, seed);
        let [auto, dense] = [Solver::Auto, Solver::Dense].map(|solver| {
            let builder = GaussianProcessRegressor::builder(Rbf::new(3.3) + White::new(1.8e-6));
            builder.mean(Mean::Quadratic).solver(solver).condition(&x, &y).unwrap()
        });
        assert!(matches!(auto.route(), Route::LowRank { .. }));
        let [found, expected] = [auto, dense].map(|gp| gp.predict_one(&[100.0]).unwrap().mean());
        assert_relative_eq!(found, expected, epsilon = 1e-5);
    }
}
