//! The low-rank route for queries that its pivots were not chosen for.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use gaussian_process::kernel::{
    Constant, Hyperparameter, Kernel, Linear, Periodic, Points, Rbf, White,
};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{GaussianProcessRegressor, Mean, Route, Solver};

use crate::{Data, waves};

/// An RBF kernel that counts the pairs of points that it is asked for.
#[derive(Debug, Clone)]
struct Counted(Rbf, Arc<AtomicUsize>);

impl Kernel for Counted {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.value(a, b)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        self.1.fetch_add(tile.len(), Ordering::Relaxed);
        self.0.fill(a, b, tile);
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        self.0.contract_query(a, query, weights, sums);
    }

    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        self.0.derivatives(a, b, out);
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.0.hyperparameters()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.0.hyperparameters_mut()
    }
}

/// The prediction, its gradients, and each of its terms.
fn answers(gp: &GaussianProcessRegressor, query: &[f64]) -> Vec<f64> {
    let (at, gradient) = (gp.predict_one(query).unwrap(), gp.predict_gradient(query).unwrap());
    let mut all = vec![at.mean(), at.latent_variance()];
    all.extend(gradient.mean().iter().chain(gradient.latent_variance()));
    for term in gp.predict_terms(&[query]).unwrap().terms {
        all.extend([term.prediction.mean()[0], term.prediction.latent_variance()[0]]);
    }
    all
}

fn both(kernel: &dyn Kernel, Data { x, y }: &Data) -> [GaussianProcessRegressor; 2] {
    let models = [Solver::Auto, Solver::Dense].map(|solver| {
        let builder = GaussianProcessRegressor::builder(kernel).mean(Mean::Linear);
        builder.solver(solver).condition(x, y).unwrap()
    });
    assert!(matches!(models[0].route(), Route::LowRank { .. }));
    models
}

#[test]
fn outside_queries_gradients_and_terms_are_exact_and_do_not_pass_over_the_rows() {
    const ROWS: usize = 3000;
    let pairs = Arc::new(AtomicUsize::new(0));
    let counted = |length: f64| Counted(Rbf::new(length), pairs.clone());
    let kernels = [
        (1, (Constant::new(0.5) * Periodic::new(2.0, 3.0) + counted(1.0)).boxed()),
        (2, (Constant::new(4.0) * counted(8.0) + Linear::new(0.01)).boxed()),
    ];
    for (columns, signal) in kernels {
        let mut data = waves(ROWS, columns, 0.1, 0);
        data.y =
            data.x.column(0).map(|x| (0.3 * x).sin()) + &data.y - data.x.map(f64::sin).column_sum();
        let [mut auto, mut dense] = both(&(signal + White::new(0.01)), &data);
        for _ in 0..2 {
            answers(&auto, &vec![11.5; columns]);
            for position in [-2.0, -0.3, 0.0, 4.4, 10.5, 12.0, 15.0, 60.0] {
                let query = vec![position; columns];
                pairs.store(0, Ordering::Relaxed);
                let found = answers(&auto, &query);
                let count = pairs.load(Ordering::Relaxed);
                assert!(count < ROWS || position > 12.0, "{count} pairs at {position}");
                assert_relative_eq!(&found[..], &answers(&dense, &query)[..], epsilon = 1e-6);
            }
            // An update must leave nothing stale behind.
            for gp in [&mut auto, &mut dense] {
                gp.add_observations(&[vec![9.9; columns]], &[0.4]).unwrap();
            }
        }
    }
}

#[test]
fn the_slope_across_a_line_of_rows_is_exact() {
    let Data { x, y } = waves(1500, 1, 0.1, 1);
    let bent = |i, j| if j == 0 { x[i] } else { 0.5 * x[i] + 0.01 * x[i] * x[i] };
    let data = Data { x: DMatrix::from_fn(1500, 2, bent), y };
    let [auto, dense] = both(&(Rbf::new(1.5) + White::new(0.01)), &data);
    for row in 0..10 {
        let query = [data.x[(row, 0)], data.x[(row, 1)]];
        assert_relative_eq!(
            &answers(&auto, &query)[..],
            &answers(&dense, &query)[..],
            epsilon = 1e-6
        );
    }
}
