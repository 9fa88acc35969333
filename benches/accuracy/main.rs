//! How good the default fit is: `cargo bench --bench accuracy -- FOLDER [PART]`.
//!
//! A part is one of the names below. Any other is a data set in the folder, to be scored on its splits.

mod maps;
mod outcomes;
mod real;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod synthetic;

use std::env;
use std::fmt::{self, Display};
use std::path::Path;

use gaussian_process::GaussianProcessRegressor;
use support::{Outcome, Split, timed};

type Part = fn(&Path) -> Outcome;

const PARTS: [(&str, Part); 9] = [
    ("noise-free", |_| synthetic::noise_free()),
    ("clean", |_| synthetic::clean()),
    ("tables", real::tables),
    ("suites", suites::all),
    ("outcomes", outcomes::all),
    ("maps", maps::all),
    ("forecasts", real::forecasts),
    ("held-out", real::held_out),
    ("wild", real::wild),
];

fn main() -> Outcome {
    let folder = support::data_folder().unwrap_or_default();
    let Some(name) = env::args().filter(|argument| !argument.starts_with("--")).nth(2) else {
        return PARTS
            .iter()
            .take(if folder.is_dir() { PARTS.len() } else { 2 })
            .try_for_each(|(_, part)| part(&folder));
    };
    match PARTS.iter().find(|(known, _)| *known == name) {
        Some((_, part)) => part(&folder),
        None if name.ends_with(".csv") => suites::one(&folder, &name),
        None => {
            Figures::over(support::splits(&folder, &name)?).map(|figures| println!("{figures}"))
        }
    }
}

/// Of the default fit on held-out rows. The last two are over the deviation of the training y.
#[derive(Clone, Copy, Default)]
struct Figures {
    rmse: f64,
    log_density: f64,
    coverage: f64,
    seconds: f64,
    relative_rmse: f64,
    log_loss: f64,
}

impl Figures {
    fn of(Split { train, test }: Split, categorical: &[usize]) -> Outcome<Self> {
        let builder = GaussianProcessRegressor::automatic().categorical(categorical);
        let fit = timed(|| builder.fit(&train.x, &train.y))?;
        let (scores, unit) = (test.score(&fit.result)?, train.y.variance().sqrt());
        Ok(Self {
            rmse: scores.rmse,
            log_density: scores.log_predictive_density,
            coverage: scores.coverage(0.95)?,
            seconds: fit.seconds,
            relative_rmse: scores.rmse / unit,
            log_loss: -scores.log_predictive_density - unit.ln(),
        })
    }

    fn over(splits: impl IntoIterator<Item = Split>) -> Outcome<Self> {
        Ok(Self::mean(
            &splits.into_iter().map(|split| Self::of(split, &[])).collect::<Outcome<Vec<_>>>()?,
        ))
    }

    fn mean(all: &[Self]) -> Self {
        let mean = |field: fn(&Self) -> f64| all.iter().map(field).sum::<f64>() / all.len() as f64;
        Self {
            rmse: mean(|it| it.rmse),
            log_density: mean(|it| it.log_density),
            coverage: mean(|it| it.coverage),
            seconds: mean(|it| it.seconds),
            relative_rmse: mean(|it| it.relative_rmse),
            log_loss: mean(|it| it.log_loss),
        }
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rmse, log_density, coverage, seconds, .. } = self;
        write!(
            f,
            "RMSE {rmse:.4}  log density {log_density:.3}  coverage {coverage:.3}  seconds {seconds:.4}"
        )
    }
}
