//! Classes, counts and censored values. Each line has a file, its loss and the seconds of its fit.

use std::fs;
use std::path::Path;

use gaussian_process::{Builder, Censored, GaussianProcessRegressor};

use crate::suites::{Suite, read};
use crate::support::{Outcome, Split, Table, Timed, timed};

type Loss = fn(Builder<'_>, Suite) -> Outcome<Timed<f64>>;

fn log_loss(
    builder: Builder<'_>,
    Suite { split: Split { train, test }, .. }: Suite,
) -> Outcome<Timed<f64>> {
    let [labels, expected] =
        [&train, &test].map(|it| Vec::from_iter(it.y.iter().map(|&y| y as i64)));
    let Timed { result, seconds } = timed(|| builder.classify(&train.x, &labels))?;
    Ok(Timed { result: result.log_loss(&test.x, &expected)?, seconds })
}

/// Poisson's, for each row. A column `holders` is the exposure.
fn deviance(
    builder: Builder<'_>,
    Suite { split: Split { train, test }, names, .. }: Suite,
) -> Outcome<Timed<f64>> {
    let builder = names
        .iter()
        .position(|name| name == "holders")
        .into_iter()
        .fold(builder, Builder::exposure);
    let Timed { result, seconds } = timed(|| builder.fit(&train.x, &train.y))?;
    let of_row =
        |y: f64, mean: f64| 2.0 * (if y > 0.0 { y * (y / mean).ln() } else { 0.0 } - y + mean);
    Ok(Timed { result: test.y.zip_map(&result.predict_mean(&test.x)?, of_row).mean(), seconds })
}

/// Minus the log density. Where `observed` is 0, a time is a lower limit and anything else an upper one.
fn censored_loss(
    builder: Builder<'_>,
    Suite { split: Split { train, test }, names, .. }: Suite,
) -> Outcome<Timed<f64>> {
    let observed = names.iter().position(|name| name == "observed");
    let is_time = names.last().is_some_and(|name| name.contains("time"));
    let [(x, y), (test_x, test_y)] = [train, test].map(|Table { x, y }| {
        let is_limit = |row: usize| observed.is_some_and(|j| x[(row, j)] == 0.0);
        let ends = |is_open: bool, end: f64| {
            Vec::from_iter(
                (0..y.len()).map(|row| if is_open && is_limit(row) { end } else { y[row] }),
            )
        };
        let y =
            Censored::between(&ends(!is_time, f64::NEG_INFINITY), &ends(is_time, f64::INFINITY));
        (x.remove_columns_at(observed.as_slice()), y)
    });
    let Timed { result, seconds } = timed(|| builder.fit(&x, &y))?;
    Ok(Timed { result: -result.predict(&test_x)?.score(&test_y)?.log_predictive_density, seconds })
}

pub fn all(folder: &Path) -> Outcome {
    let kinds: [(&str, Loss); 4] = [
        ("binary", log_loss),
        ("multiclass", log_loss),
        ("counts", deviance),
        ("censored", censored_loss),
    ];
    for (kind, loss) in kinds {
        let files = fs::read_dir(folder.join("suites").join(kind))?.map(|entry| Ok(entry?.path()));
        let mut files: Vec<_> = files.collect::<Outcome<_>>()?;
        files.sort();
        for path in files {
            let suite = read(&path)?;
            let builder = GaussianProcessRegressor::automatic().categorical(&suite.categorical);
            let Timed { result, seconds } = loss(builder, suite)?;
            println!(
                "{kind}/{} {result:.4} {seconds:.3}",
                path.file_stem().unwrap_or_default().display()
            );
        }
    }
    Ok(())
}
