//! Larger real tables with categories, each with one split, beside CatBoost and GPBoost.

use std::fs;
use std::path::Path;

use gaussian_process::nalgebra::{DMatrix, DVector};

use crate::Figures;
use crate::support::{Outcome, Split, Table};

/// Text becomes numbered levels, and an empty cell of numbers gets the median of its column.
fn numbers(cells: &[&str]) -> (Vec<f64>, bool) {
    let parsed: Result<Vec<f64>, _> =
        cells.iter().filter(|cell| !cell.is_empty()).map(|cell| cell.parse()).collect();
    let Ok(mut known) = parsed else {
        let mut levels = cells.to_vec();
        levels.sort_unstable();
        levels.dedup();
        let level = |cell| levels.partition_point(|level| level < cell) as f64;
        return (cells.iter().map(level).collect(), true);
    };
    known.sort_by(f64::total_cmp);
    (cells.iter().map(|cell| cell.parse().unwrap_or(known[known.len() / 2])).collect(), false)
}

/// The first column of the file is 1 for the rows to test on, and the last is the target.
pub fn read(path: &Path) -> Outcome<Suite> {
    let records = csv::Reader::from_path(path)?.into_records().collect::<Result<Vec<_>, _>>()?;
    let column = |j| numbers(&Vec::from_iter(records.iter().map(|record| &record[j])));
    let (columns, is_text): (Vec<_>, Vec<_>) = (0..records[0].len()).map(column).unzip();
    let [is_test, inputs @ .., y] = &columns[..] else { return Err("too few columns".into()) };
    let all = Table {
        x: DMatrix::from_vec(y.len(), inputs.len(), inputs.concat()),
        y: DVector::from_column_slice(y),
    };
    let (test, train): (Vec<_>, Vec<_>) = (0..y.len()).partition(|&row| is_test[row] == 1.0);
    let categorical = Vec::from_iter((0..inputs.len()).filter(|j| is_text[j + 1]));
    let split = Split { train: all.select(&train), test: all.select(&test) };
    let names =
        csv::Reader::from_path(path)?.headers()?.iter().skip(1).map(str::to_owned).collect();
    Ok(Suite { split, categorical, names })
}

pub struct Suite {
    pub split: Split,
    pub categorical: Vec<usize>,
    /// Those of the inputs, and then that of the target.
    pub names: Vec<String>,
}

/// A path within the folder.
pub fn one(folder: &Path, name: &str) -> Outcome {
    let Suite { split, categorical, .. } = read(&folder.join(name))?;
    let figures = Figures::of(split, &categorical)?;
    println!("{name:32} {figures}  log loss {:.3}", figures.log_loss);
    Ok(())
}

pub fn all(folder: &Path) -> Outcome {
    println!("\nTables with categories");
    let names = fs::read_dir(folder.join("suites/tables"))?
        .map(|entry| Ok(format!("suites/tables/{}", entry?.file_name().display())));
    let mut names: Vec<String> = names.collect::<Outcome<_>>()?;
    names.sort();
    names.push("suites/other/pupils.csv".to_owned());
    names.iter().try_for_each(|name| one(folder, name))
}
