//! How good the default fit is: `cargo bench --bench accuracy -- FOLDER`.

mod support;

use std::f64::consts::PI;
use std::path::Path;

use gaussian_process::kernel::{Constant, Matern, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Builder, GaussianProcessRegressor, Scores};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use support::{Outcome, Table, splits, timed};

const SMALL: [&str; 3] = ["yacht", "energy", "concrete"];
const DRAWS: usize = 20;

fn main() -> Outcome {
    noise_free()?;
    if let Some(folder) = support::data_folder() {
        optima(&folder)?;
        held_out(&folder)?;
        few_rows(&folder)?;
    }
    Ok(())
}

/// The default kernel with every value 1, and no priors.
fn maximum_likelihood(columns: usize) -> Builder<'static> {
    GaussianProcessRegressor::builder(
        Constant::new(1.0) * Matern::ard(2.5, vec![1.0; columns]) + White::new(1.0),
    )
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    DVector::from_vec(Vec::from_iter(values)).mean()
}

fn coverage(scores: &[Scores]) -> Outcome<f64> {
    Ok(mean(scores.iter().map(|scores| scores.coverage(0.95)).collect::<Result<Vec<_>, _>>()?))
}

fn optima(folder: &Path) -> Outcome {
    println!(
        "\nMaximum likelihood on the first split: LML by seed; seconds and evaluations for seed 0"
    );
    for name in SMALL {
        let Table { x, y } = &splits(folder, name)?[0].train;
        let fits: Vec<_> = (0..5)
            .map(|seed| timed(|| maximum_likelihood(x.ncols()).seed(seed).fit(x, y)))
            .collect::<Outcome<_>>()?;
        let values = Vec::from_iter(fits.iter().map(|fit| fit.result.log_marginal_likelihood()));
        println!(
            "{name:10} {values:.1?}  {:.2} s  {}",
            fits[0].seconds,
            fits[0].result.evaluations()
        );
    }
    Ok(())
}

fn held_out(folder: &Path) -> Outcome {
    println!(
        "\nThe default fit, over all splits: RMSE, log predictive density, coverage of 95% intervals"
    );
    for name in SMALL {
        let score = |split: &support::Split| {
            split.test.score(&GaussianProcessRegressor::fit(&split.train.x, &split.train.y)?)
        };
        let scores: Vec<_> = splits(folder, name)?.iter().map(score).collect::<Outcome<_>>()?;
        let (rmse, density) = (
            mean(scores.iter().map(|s| s.rmse)),
            mean(scores.iter().map(|s| s.log_predictive_density)),
        );
        println!("{name:10} {rmse:.4}  {density:.3}  {:.3}", coverage(&scores)?);
    }
    Ok(())
}

fn few_rows(folder: &Path) -> Outcome {
    println!(
        "\nCoverage of 95% intervals from 20 rows, {DRAWS} draws: the default fit, maximum likelihood"
    );
    let (mut all_default, mut all_plain) = (Vec::new(), Vec::new());
    for name in SMALL.into_iter().chain(["power", "kin8nm"]) {
        let split = splits(folder, name)?.swap_remove(0);
        let mut rows = Vec::from_iter(0..split.train.y.len());
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let (mut default, mut plain) = (Vec::new(), Vec::new());
        for _ in 0..DRAWS {
            rows.shuffle(&mut random);
            let Table { x, y } = split.train.select(&rows[..20]);
            default.push(split.test.score(&GaussianProcessRegressor::fit(&x, &y)?)?);
            plain.push(split.test.score(&maximum_likelihood(x.ncols()).fit(&x, &y)?)?);
        }
        println!("{name:10} {:.3}  {:.3}", coverage(&default)?, coverage(&plain)?);
        all_default.append(&mut default);
        all_plain.append(&mut plain);
    }
    println!("{:10} {:.3}  {:.3}", "together", coverage(&all_default)?, coverage(&all_plain)?);
    Ok(())
}

fn branin(unit: &[f64]) -> f64 {
    let (a, b) = (15.0 * unit[0] - 5.0, 15.0 * unit[1]);
    (b - 5.1 / (4.0 * PI * PI) * a * a + 5.0 / PI * a - 6.0).powi(2)
        + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos()
        + 10.0
}

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

fn noise_free() -> Outcome {
    println!(
        "RMSE from 50 rows without noise, {DRAWS} draws: the default fit, maximum likelihood, their ratio"
    );
    compare_on("Branin", 2, branin)?;
    compare_on("Friedman", 5, friedman)?;
    compare_on("Friedman with 5 idle inputs", 10, friedman)
}

fn compare_on(name: &str, columns: usize, function: fn(&[f64]) -> f64) -> Outcome {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut sample = |rows: usize| {
        let points = DMatrix::from_fn(columns, rows, |_, _| random.random::<f64>());
        Table {
            y: DVector::from_iterator(rows, points.as_slice().chunks(columns).map(function)),
            x: points.transpose(),
        }
    };
    let test = sample(1000);
    let (mut default, mut plain) = (Vec::new(), Vec::new());
    for _ in 0..DRAWS {
        let Table { x, y } = sample(50);
        default.push(test.score(&GaussianProcessRegressor::fit(&x, &y)?)?.rmse);
        plain.push(test.score(&maximum_likelihood(columns).fit(&x, &y)?)?.rmse);
    }
    let (default, plain) = (mean(default), mean(plain));
    println!("{name:28} {default:.4}  {plain:.4}  {:.2}", default / plain);
    Ok(())
}
