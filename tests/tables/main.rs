//! Tables: names, levels, dates, missing cells and CSV files.

#[cfg(feature = "csv")]
mod csv;
#[allow(dead_code, reason = "the tests of the noise use the rest")]
#[path = "../noise/data.rs"]
mod data;
mod dates;
mod gaps;
mod names;
#[cfg(feature = "serde")]
mod saving;

use data::Random;
use gaussian_process::{Result, Table};

const WOODS: [&str; 3] = ["oak", "ash", "elm"];

struct Planks {
    table: Table,
    prices: Vec<f64>,
}

/// The price is 3 × length, plus 0, 2 or 4 for the wood. The last `gaps` rows lack a length or a wood.
fn planks(rows: usize, gaps: usize) -> Planks {
    let mut random = Random::new(1);
    let lengths = Vec::from_iter((0..rows).map(|_| random.uniform()));
    let price = |i: usize| 3.0 * lengths[i] + 2.0 * (i % 3) as f64 + 0.05 * random.normal();
    let is_known = |i: usize, column: usize| i + gaps < rows || i % 2 == column;
    let table = Table::new()
        .with_numbers("length", (0..rows).map(|i| is_known(i, 0).then_some(lengths[i])))
        .and_then(|it| {
            it.with_labels("wood", (0..rows).map(|i| is_known(i, 1).then_some(WOODS[i % 3])))
        });
    Planks { table: table.unwrap(), prices: (0..rows).map(price).collect() }
}

/// With its columns in the other order.
fn plank(length: Option<f64>, wood: Option<&str>) -> Table {
    Table::new().with_labels("wood", [wood]).unwrap().with_numbers("length", [length]).unwrap()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, expected: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
