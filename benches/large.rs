//! Time, peak memory and accuracy on large data: `cargo bench --bench large -- [FOLDER [NAME]]`.
//!
//! `NAME` picks the cases whose names begin with it. The peak is Linux's, and counts what the
//! allocator has kept from earlier cases, so read it from a case that runs alone.

#[path = "support/memory.rs"]
mod memory;
mod support;

use std::env;

use gaussian_process::kernel::{Constant, Matern, Rbf, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Builder, GaussianProcessRegressor, Inducing, Mean, Prediction, Solver};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use support::{Outcome, Split, Table, splits, timed};

/// The process that rough data are drawn from: an exponential kernel of variance 1, and noise.
const ROUGH_LENGTH: f64 = 0.1;
const ROUGH_NOISE: f64 = 0.01;

fn main() -> Outcome {
    let wanted = env::args().skip(1).filter(|argument| !argument.starts_with("--")).nth(1);
    let case = |name: &str, run: &dyn Fn() -> Outcome| {
        if !name.starts_with(wanted.as_deref().unwrap_or("")) {
            return Ok(());
        }
        println!("{name}");
        run()
    };
    let automatic = GaussianProcessRegressor::automatic;
    for rows in [2000, 4000] {
        case(&format!("dense, 5 evaluations, {rows} rows"), &|| {
            let x = DMatrix::from_fn(rows, 8, |i, j| {
                (i as f64 * (j as f64 + 1.5).sqrt()).fract() * 10.0
            });
            let y = DVector::from_fn(rows, |i, _| x.row(i).map(f64::sin).sum());
            measure(ard_rbf(8).solver(Solver::Dense).max_evaluations(5), &Table { x, y }, None)
        })?;
    }
    for rows in [10_000, 100_000, 1_000_000] {
        case(&format!("noisy sine, {rows} rows"), &|| {
            let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0));
            measure(builder.mean(Mean::Zero).restarts(0), &noisy_sine(rows), None)
        })?;
    }
    for rows in [10_000, 100_000] {
        let name = format!("default fit of a noisy sine, {rows} rows");
        case(&name, &|| measure(automatic(), &noisy_sine(rows), None))?;
    }
    case("one evaluation, 100000 rows", &|| one_evaluation(&rough(100_000).train))?;
    case("draws and validation, 100000 rows", &|| other_calls(&rough(100_000).train))?;
    for rows in [3000, 100_000, 1_000_000] {
        case(&format!("rough, {rows} rows"), &|| {
            let Split { train, test } = rough(rows);
            measure(automatic(), &train, Some(&test))?;
            let truth = GaussianProcessRegressor::builder(
                Matern::new(0.5, ROUGH_LENGTH) + White::new(ROUGH_NOISE),
            );
            let truth = truth.solver(Solver::Neighbors(30)).condition(&train.x, &train.y)?;
            println!("  at the true hyperparameters: RMSE {:.4}", test.score(&truth)?.rmse);
            Ok(())
        })?;
    }
    let Some(folder) = support::data_folder() else { return Ok(()) };
    let on = |name: &str, builder: Builder<'_>| {
        let Split { train, test } = splits(&folder, name)?.swap_remove(0);
        measure(builder, &train, Some(&test))
    };
    for name in ["satellite", "kin40k", "pol", "power"] {
        case(name, &|| on(name, automatic()))?;
    }
    let sparse = || Solver::Sparse(Inducing::Count(512));
    case("sparse, kin8nm, one start", &|| on("kin8nm", ard_rbf(8).solver(sparse()).restarts(0)))?;
    case("sparse, power", &|| on("power", automatic().solver(sparse())))
}

fn noisy_sine(rows: usize) -> Table {
    let x = DMatrix::from_fn(rows, 1, |i, _| 10.0 * i as f64 / (rows - 1) as f64);
    let y = DVector::from_fn(rows, |i, _| x[i].sin() + 0.1 * (i as f64).powi(2).sin());
    Table { x, y }
}

/// A draw from the rough process on the unit square, by random Fourier features, with 10,000 test rows.
fn rough(rows: usize) -> Split {
    const FEATURES: usize = 1000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    // The spectrum of the exponential kernel is a Cauchy distribution.
    let features = Vec::from_iter((0..FEATURES).map(|_| {
        let scale = 1.0 / (ROUGH_LENGTH * random.sample::<f64, _>(StandardNormal));
        let frequency = [(); 2].map(|()| scale * random.sample::<f64, _>(StandardNormal));
        (frequency, random.random_range(0.0..std::f64::consts::TAU))
    }));
    let [test, train] = [10_000, rows].map(|rows| {
        let x = DMatrix::from_fn(rows, 2, |_, _| random.random::<f64>());
        let y = DVector::from_fn(rows, |i, _| {
            let waves = features
                .iter()
                .map(|([a, b], phase)| (a * x[(i, 0)] + b * x[(i, 1)] + phase).cos());
            let noise = ROUGH_NOISE.sqrt() * random.sample::<f64, _>(StandardNormal);
            (2.0 / FEATURES as f64).sqrt() * waves.sum::<f64>() + noise
        });
        Table { x, y }
    });
    Split { train, test }
}

fn with_neighbors(data: &Table) -> Outcome<GaussianProcessRegressor> {
    let kernel = Constant::new(1.0) * Matern::new(1.5, 0.05) + White::new(0.01);
    let builder = GaussianProcessRegressor::builder(kernel).mean(Mean::Zero);
    Ok(builder.solver(Solver::Neighbors(30)).condition(&data.x, &data.y)?)
}

/// The likelihood with its gradient, the best of three.
fn one_evaluation(data: &Table) -> Outcome {
    let (gp, mut best) = (with_neighbors(data)?, f64::INFINITY);
    for _ in 0..3 {
        best = best.min(timed(|| gp.log_marginal_likelihood_at(&gp.kernel().theta()))?.seconds);
    }
    println!("  {best:.3} s in all");
    Ok(())
}

fn other_calls(data: &Table) -> Outcome {
    let (mut gp, queries) = (with_neighbors(data)?, data.x.map(|value| 1.0 - value));
    let few = queries.rows(0, 1000).into_owned();
    let times = [
        ("predict, as many queries", timed(|| gp.predict(&queries))?.seconds),
        ("10 draws at those", timed(|| gp.draws(&queries, 10, 0))?.seconds),
        ("predict_joint, 1000 queries", timed(|| gp.predict_joint(&few))?.seconds),
        ("leave_one_out", timed(|| gp.leave_one_out())?.seconds),
        ("k_fold, 5 folds", timed(|| gp.k_fold(5, 0))?.seconds),
        ("add a row", timed(|| gp.add_observations(&[[0.5, 0.5]], &[0.0]))?.seconds),
    ];
    times.iter().for_each(|(name, seconds)| println!("  {name}: {seconds:.2} s"));
    Ok(())
}

fn ard_rbf(columns: usize) -> Builder<'static> {
    GaussianProcessRegressor::builder(
        Constant::new(1.0) * Rbf::ard(vec![1.0; columns]) + White::new(1.0),
    )
}

fn measure(builder: Builder<'_>, train: &Table, test: Option<&Table>) -> Outcome {
    memory::reset_peak()?;
    let fit = timed(|| builder.fit(&train.x, &train.y))?;
    let (model, rows, bytes) = (fit.result, train.y.len(), memory::peak_bytes()?);
    println!(
        "  n = {rows}, {:.3} s, {} evaluations, {:.0} MiB ({:.2} n² doubles), LML {:.2}, {:?}",
        fit.seconds,
        model.evaluations(),
        bytes / 1024.0 / 1024.0,
        bytes / 8.0 / (rows as f64).powi(2),
        model.log_marginal_likelihood(),
        model.route(),
    );
    if let Some(test) = test {
        let prediction = timed(|| model.predict(&test.x))?;
        let scores = prediction.result.score(&test.y)?;
        println!(
            "  with prediction {:.3} s in all, RMSE {:.4}, CRPS {:.4}, coverage {:.3}",
            fit.seconds + prediction.seconds,
            scores.rmse,
            crps(&prediction.result, &test.y)?,
            scores.coverage(0.95)?,
        );
    }
    Ok(())
}

/// The continuous ranked probability score: twice the mean of the quantile loss over all levels.
fn crps(prediction: &Prediction, y: &DVector<f64>) -> Outcome<f64> {
    const LEVELS: usize = 100;
    let mut total = 0.0;
    for level in (0..LEVELS).map(|i| (i as f64 + 0.5) / LEVELS as f64) {
        let errors = y - prediction.quantile(level)?;
        total += errors.map(|error| error * (level - f64::from(error < 0.0))).mean();
    }
    Ok(2.0 * total / LEVELS as f64)
}
