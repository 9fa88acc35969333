//! The worker's side of the benchmark: reads jobs, times them and writes the answers.
//!
//! `protocol.py` describes the fields, and the checks that each operation returns.

mod job;
mod timing;

use std::error::Error;
use std::fmt;

pub use job::{Factor, Family, Job, Operation, Points, Term};
use serde::Serialize;

/// Any library's error, or [`Unsupported`].
pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The library has no way to do this job.
#[derive(Debug)]
pub struct Unsupported;

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("unsupported")
    }
}

impl Error for Unsupported {}

/// A time with the numbers that show what was computed; an error; or neither, for a skip.
#[derive(Default, Serialize)]
pub struct Answer {
    seconds: Option<f64>,
    checks: Vec<f64>,
    evaluations: Option<usize>,
    error: Option<String>,
}

impl Answer {
    /// Records how often a search evaluated its objective.
    pub fn with_evaluations(self, count: usize) -> Self {
        Self { evaluations: Some(count), ..self }
    }

    fn failed(error: impl ToString) -> Self {
        Self { error: Some(error.to_string()), ..Self::default() }
    }
}

/// Announces `version`, then answers each line of standard input.
pub fn serve(version: &str, run: fn(&Job) -> Result<Answer>) -> Result<()> {
    println!("{version}");
    for line in std::io::stdin().lines() {
        let answer = match run(&serde_json::from_str(&line?)?) {
            Ok(answer) if answer.checks.iter().all(|check| check.is_finite()) => answer,
            Ok(_) => Answer::failed("the result is not finite"),
            Err(error) if error.is::<Unsupported>() => Answer::default(),
            Err(error) => Answer::failed(error),
        };
        println!("{}", serde_json::to_string(&answer)?);
    }
    Ok(())
}

/// The root mean square, which stands for an array in the checks.
pub fn rms<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), v| (sum + v * v, count + 1.0));
    f64::sqrt(sum / count)
}

/// The summed log density of `y` under independent normals.
pub fn log_density(y: &[f64], means: &[f64], variances: &[f64]) -> f64 {
    let terms = y.iter().zip(means).zip(variances).map(|((y, mean), variance)| {
        (y - mean).powi(2) / variance + (std::f64::consts::TAU * variance).ln()
    });
    -0.5 * terms.sum::<f64>()
}

/// Gives θ with a different tiny change on alternate calls, so that no evaluation is a cache hit.
pub fn nudged(theta: Vec<f64>) -> impl FnMut() -> Result<Vec<f64>> {
    let mut step = 1e-12;
    move || {
        step = -step;
        Ok(theta.iter().map(|value| value + step).collect())
    }
}
