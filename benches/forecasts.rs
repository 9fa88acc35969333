//! The default fit on forecasting competitions: `cargo bench --bench forecasts -- FILE...`.
//!
//! Each line of a file holds a name, the season, the number of values to forecast, and all the values.
//! The fit is not told the season. Set `RAYON_NUM_THREADS=1` for the time on one core.

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use gaussian_process::GaussianProcessRegressor;
use rayon::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

struct Figures {
    /// The mean absolute error, over the mean absolute change from one season before.
    mase: f64,
    /// Of the 95% intervals.
    coverage: f64,
}

fn forecast(line: &str) -> Outcome<Figures> {
    let numbers: Vec<f64> = line.split(',').skip(1).map(str::parse).collect::<Result<_, _>>()?;
    let [season, horizon, values @ ..] = &numbers[..] else { return Err("a short line".into()) };
    let known = values.len() - *horizon as usize;
    let times = Vec::from_iter((0..values.len()).map(|t| t as f64));
    let (past, future) = values.split_at(known);
    let prediction =
        GaussianProcessRegressor::fit(&times[..known], past)?.predict(&times[known..])?;
    Ok(Figures {
        mase: mean_distance(prediction.median().as_slice(), future)
            / mean_distance(&past[*season as usize..], past),
        coverage: prediction.score(future)?.coverage(0.95)?,
    })
}

/// Over as many pairs as `a` has values.
fn mean_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>() / a.len() as f64
}

fn main() -> Outcome {
    for path in env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let (text, start) = (fs::read_to_string(&path)?, Instant::now());
        let all: Vec<_> = text.par_lines().map(forecast).collect::<Outcome<_>>()?;
        let mean =
            |field: fn(&Figures) -> f64| all.iter().map(field).sum::<f64>() / all.len() as f64;
        println!(
            "{:22} {:5} series  MASE {:.3}  coverage {:.3}  seconds {:.2}",
            path.rsplit('/').next().unwrap_or(&path),
            all.len(),
            mean(|it| it.mase),
            mean(|it| it.coverage),
            start.elapsed().as_secs_f64()
        );
    }
    Ok(())
}
