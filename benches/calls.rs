//! The calls that users make most, at small and large sizes: `cargo bench --bench calls`.

use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, criterion_group, criterion_main};
use gaussian_process::kernel::{Constant, Rbf, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Builder, GaussianProcessRegressor, Solver};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn dense(columns: usize) -> Builder<'static> {
    let lengths = vec![1.5 * (columns as f64).sqrt(); columns];
    GaussianProcessRegressor::builder(Constant::new(1.0) * Rbf::ard(lengths) + White::new(0.01))
        .solver(Solver::Dense)
}

fn calls(criterion: &mut Criterion) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    for (rows, columns) in [(25, 1), (100, 1), (300, 4), (1000, 8), (2000, 8)] {
        let mut points =
            |count| DMatrix::from_fn(count, columns, |_, _| random.random_range(0.0..10.0));
        let (x, queries) = (points(rows), points(10_000));
        let y = DVector::from_fn(rows, |i, _| {
            x.row(i).map(f64::sin).sum() + 0.1 * (i as f64).powi(2).sin()
        });
        let model = dense(columns).condition(&x, &y).unwrap();
        let (theta, point) = (model.kernel().theta(), vec![5.0; columns]);

        let mut group = criterion.benchmark_group(format!("n={rows}, d={columns}"));
        group
            .sample_size(10)
            .warm_up_time(Duration::from_millis(200))
            .measurement_time(Duration::from_secs(1));
        group.bench_function("LML and gradient", |b| {
            b.iter(|| model.log_marginal_likelihood_at(&theta).unwrap())
        });
        group.bench_function("condition", |b| b.iter(|| dense(columns).condition(&x, &y).unwrap()));
        group.bench_function(BenchmarkId::new("predict", 1), |b| {
            b.iter(|| model.predict_one(&point).unwrap())
        });
        group.bench_function(BenchmarkId::new("predict", 10_000), |b| {
            b.iter(|| model.predict(&queries).unwrap())
        });
        group.bench_function(BenchmarkId::new("mean", 10_000), |b| {
            b.iter(|| model.predict_mean(&queries).unwrap())
        });
        group.bench_function("query gradient", |b| {
            b.iter(|| model.predict_gradient(&point).unwrap())
        });
        group.bench_function("leave one out", |b| b.iter(|| model.leave_one_out().unwrap()));
        group.bench_function("add a point", |b| {
            let add = |model: &mut GaussianProcessRegressor| {
                model.add_observations(&[&point[..]], &[0.0]).unwrap()
            };
            b.iter_batched_ref(|| model.clone(), add, BatchSize::PerIteration);
        });
        if rows <= 300 {
            group.bench_function("default fit", |b| {
                b.iter(|| GaussianProcessRegressor::fit(&x, &y).unwrap())
            });
        }
    }
}

criterion_group!(benches, calls);
criterion_main!(benches);
