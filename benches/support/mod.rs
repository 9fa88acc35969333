//! Data sets for the benchmarks that take a folder: `NAME.csv` has a header and the target last, and
//! each line of `NAME.test_rows` lists the rows that one split holds out.

use std::collections::HashSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{GaussianProcessRegressor, Scores};

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub struct Table {
    pub x: DMatrix<f64>,
    pub y: DVector<f64>,
}

pub struct Split {
    pub train: Table,
    pub test: Table,
}

impl Table {
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { x: self.x.select_rows(rows), y: self.y.select_rows(rows) }
    }

    pub fn score(&self, model: &GaussianProcessRegressor) -> Outcome<Scores> {
        Ok(model.predict(&self.x)?.score(&self.y)?)
    }
}

/// The first argument that is not one of Cargo's options.
pub fn data_folder() -> Option<PathBuf> {
    env::args().skip(1).find(|argument| !argument.starts_with("--")).map(PathBuf::from)
}

pub fn table(path: &Path) -> Outcome<Table> {
    let mut reader = csv::Reader::from_path(path)?;
    let rows: Vec<Vec<f64>> = reader.deserialize().collect::<Result<_, _>>()?;
    let inputs = reader.headers()?.len() - 1;
    Ok(Table {
        x: DMatrix::from_fn(rows.len(), inputs, |i, j| rows[i][j]),
        y: DVector::from_fn(rows.len(), |i, _| rows[i][inputs]),
    })
}

pub fn splits(folder: &Path, name: &str) -> Outcome<Vec<Split>> {
    let all = table(&folder.join(format!("{name}.csv")))?;
    let split = |line: &str| -> Outcome<Split> {
        let test: Vec<usize> = line.split([' ', ',']).map(str::parse).collect::<Result<_, _>>()?;
        let held_out: HashSet<_> = test.iter().collect();
        let train = Vec::from_iter((0..all.y.len()).filter(|row| !held_out.contains(row)));
        Ok(Split { train: all.select(&train), test: all.select(&test) })
    };
    fs::read_to_string(folder.join(format!("{name}.test_rows")))?.lines().map(split).collect()
}

pub struct Timed<T> {
    pub result: T,
    pub seconds: f64,
}

pub fn timed<T>(work: impl FnOnce() -> gaussian_process::Result<T>) -> Outcome<Timed<T>> {
    let start = Instant::now();
    Ok(Timed { result: work()?, seconds: start.elapsed().as_secs_f64() })
}
