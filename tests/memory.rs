//! Updates keep to the memory limit. This measures the heap of the whole process, so it is one test.

use approx::assert_relative_eq;
use gaussian_process::kernel::{Matern, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{GaussianProcessRegressor, Solver};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const ROWS: usize = 1000;

/// One dense factor of that many rows takes two thirds of this.
const LIMIT: usize = 13_000_000;

type Update = fn(&mut GaussianProcessRegressor) -> gaussian_process::Result<()>;

fn points(count: usize, offset: f64) -> DMatrix<f64> {
    DMatrix::from_fn(count, 3, |i, j| (offset + i as f64 * (j as f64 + 1.5).sqrt()).fract())
}

#[test]
fn a_model_that_fills_most_of_the_limit_is_updated_within_it() {
    let x = points(ROWS, 0.0);
    let y = DVector::from_fn(ROWS, |i, _| x.row(i).sum().sin() + 0.1 * (i as f64).powi(2).sin());
    let model = |limit: usize| {
        let builder = GaussianProcessRegressor::builder(Matern::new(1.5, 2.0) + White::new(0.01));
        let builder = builder.solver(Solver::Dense).max_evaluations(2).restarts(0);
        builder.memory_limit(limit as u64).condition(&x, &y).unwrap()
    };
    let updates: [(&str, Update, bool); 6] = [
        ("removing a row", |gp| gp.remove_observations(&[7]), true),
        ("removing many", |gp| gp.remove_observations(&Vec::from_iter(0..100)), true),
        ("removing all", |gp| gp.remove_observations(&Vec::from_iter(0..ROWS)), false),
        ("outgrowing the matrix", |gp| gp.add_observations(&points(50, 0.1), &[0.5; 50]), true),
        ("fitting again", GaussianProcessRegressor::refit, true),
        ("outgrowing the limit", |gp| gp.add_observations(&points(500, 0.1), &[0.5; 500]), false),
    ];
    for (name, update, succeeds) in updates {
        let mut free = model(100 * LIMIT);
        if succeeds {
            update(&mut free).unwrap();
        }
        let held = HEAP.current_usage();
        let mut limited = model(LIMIT);
        HEAP.reset_peak_usage();
        assert_eq!(update(&mut limited).is_ok(), succeeds, "{name}");
        let peak = HEAP.peak_usage() - held;
        assert!(peak <= LIMIT, "{name} took {peak} bytes");
        let [found, expected] = [limited, free].map(|gp| gp.predict(&points(5, 0.3)).unwrap());
        assert_relative_eq!(found.mean(), expected.mean(), epsilon = 1e-9);
        assert_relative_eq!(found.latent_variance(), expected.latent_variance(), epsilon = 1e-9);
    }

    // Targets with separate models share the limit.
    let (held, targets) = (HEAP.current_usage(), DMatrix::from_columns(&[y.clone(), y.clone(), y]));
    let builder = GaussianProcessRegressor::automatic().solver(Solver::Dense).robust(false);
    let mut several = builder.memory_limit(3 * LIMIT as u64).condition(&x, &targets).unwrap();
    HEAP.reset_peak_usage();
    several.add_observations(&points(1, 0.1), &[[0.5; 3]]).unwrap();
    assert!(HEAP.peak_usage() - held <= 3 * LIMIT);
}
