//! Time and peak memory of large fits: `cargo bench --bench large -- [FOLDER]`. Linux only.

mod support;

use std::fs;
use std::path::Path;

use gaussian_process::kernel::{Constant, Rbf, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Builder, GaussianProcessRegressor, Inducing, Mean, Solver};
use support::{Outcome, Table, splits, timed};

fn main() -> Outcome {
    for rows in [2000, 4000] {
        let x =
            DMatrix::from_fn(rows, 8, |i, j| (i as f64 * (j as f64 + 1.5).sqrt()).fract() * 10.0);
        let y = DVector::from_fn(rows, |i, _| x.row(i).map(f64::sin).sum());
        let builder = ard_rbf(8).solver(Solver::Dense).max_evaluations(5);
        measure("dense, 5 evaluations", builder, &Table { x, y }, None)?;
    }
    for rows in [10_000, 100_000, 1_000_000] {
        let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0))
            .mean(Mean::Zero)
            .restarts(0);
        measure("noisy sine", builder, &noisy_sine(rows), None)?;
    }
    if let Some(folder) = support::data_folder() {
        real_data(&folder)?;
    }
    // These come last, as the allocator keeps what they free and it would count in later peaks.
    for rows in [10_000, 100_000] {
        measure(
            "noisy sine, default fit",
            GaussianProcessRegressor::automatic(),
            &noisy_sine(rows),
            None,
        )?;
    }
    Ok(())
}

fn noisy_sine(rows: usize) -> Table {
    let x = DMatrix::from_fn(rows, 1, |i, _| 10.0 * i as f64 / (rows - 1) as f64);
    let y = DVector::from_fn(rows, |i, _| x[i].sin() + 0.1 * (i as f64).powi(2).sin());
    Table { x, y }
}

fn real_data(folder: &Path) -> Outcome {
    let sparse = Solver::Sparse(Inducing::Count(512));
    let kin8nm = splits(folder, "kin8nm")?.swap_remove(0);
    measure(
        "kin8nm, sparse, one start",
        ard_rbf(8).solver(sparse.clone()).restarts(0),
        &kin8nm.train,
        Some(&kin8nm.test),
    )?;
    let power = splits(folder, "power")?.swap_remove(0);
    for (name, solver) in [("power, sparse", sparse), ("power, dense", Solver::Dense)] {
        measure(
            name,
            GaussianProcessRegressor::automatic().solver(solver),
            &power.train,
            Some(&power.test),
        )?;
    }
    Ok(())
}

fn ard_rbf(columns: usize) -> Builder<'static> {
    GaussianProcessRegressor::builder(
        Constant::new(1.0) * Rbf::ard(vec![1.0; columns]) + White::new(1.0),
    )
}

fn measure(name: &str, builder: Builder<'_>, train: &Table, test: Option<&Table>) -> Outcome {
    // This resets the kernel's record of the process's peak.
    fs::write("/proc/self/clear_refs", "5")?;
    let fit = timed(|| builder.fit(&train.x, &train.y))?;
    let (model, rows, bytes) = (fit.result, train.y.len(), peak_bytes()?);
    println!(
        "{name}: n = {rows}, {:.3} s, {} evaluations, {:.0} MiB ({:.2} n² doubles), LML {:.2}, {:?}",
        fit.seconds,
        model.evaluations(),
        bytes / 1024.0 / 1024.0,
        bytes / 8.0 / (rows as f64).powi(2),
        model.log_marginal_likelihood(),
        model.route(),
    );
    if let Some(test) = test {
        println!("{}", test.score(&model)?);
    }
    Ok(())
}

fn peak_bytes() -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .ok_or("no peak memory in the process's status")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}
