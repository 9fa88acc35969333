//! Fits a CSV file of your own, and says how well the model predicts rows that it has not seen.
//!
//! `cargo run --release --example fit_csv -- examples/data/mauna_loa.csv`
//!
//! The file is UTF-8 and separated by commas. Its first line names the columns, and every other cell
//! is a number. The last column is the target.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use csv::{ReaderBuilder, StringRecord, Trim};
use gaussian_process::GaussianProcessRegressor;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Debug, PartialEq)]
struct Table {
    inputs: Vec<String>,
    target: String,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
}

/// A record that is not blank, and the line of the file that it starts on.
struct Line {
    number: usize,
    cells: StringRecord,
}

fn read_lines(text: &str) -> Result<Vec<Line>> {
    // The reader counts only line feeds, and gives a record the position of blank lines before it.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut format = ReaderBuilder::new();
    format.has_headers(false).flexible(true).trim(Trim::All);
    let mut lines = Vec::new();
    for cells in format.from_reader(text.as_bytes()).records() {
        let cells = cells?;
        let start = cells.position().ok_or("a record has no position")?;
        let blanks = text.bytes().skip(start.byte() as usize).take_while(|&byte| byte == b'\n');
        if cells.iter().any(|cell| !cell.is_empty()) {
            lines.push(Line { number: start.line() as usize + blanks.count(), cells });
        }
    }
    Ok(lines)
}

fn read_names(Line { number, cells }: &Line) -> Result<Vec<String>> {
    let fault = if cells.len() < 2 {
        "has one column; it must name the inputs and the target, separated by commas"
    } else if cells.iter().any(|cell| cell.parse::<f64>().is_ok()) {
        "holds a number; the file must start with a header that names the columns"
    } else if cells.iter().any(str::is_empty) {
        "leaves a column without a name; remove any title, index column or trailing comma"
    } else {
        return Ok(cells.iter().map(str::to_owned).collect());
    };
    Err(format!("line {number} {fault}").into())
}

fn read_numbers(Line { number, cells }: &Line, names: &[String]) -> Result<Vec<f64>> {
    if cells.len() != names.len() {
        let (found, expected) = (cells.len(), names.len());
        return Err(
            format!("line {number} has {found} cells, but the header has {expected}").into()
        );
    }
    let numbers = cells.iter().zip(names).zip(1..).map(|((cell, name), column)| {
        cell.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
            format!(
                "line {number}, column {column} ({name}): {cell:?} is not a number like -1234.5"
            )
        })
    });
    Ok(numbers.collect::<std::result::Result<_, _>>()?)
}

fn read_table(text: &str) -> Result<Table> {
    let lines = read_lines(text)?;
    let (header, rows) = lines.split_first().ok_or("the file is empty")?;
    let mut inputs = read_names(header)?;
    let mut x = rows.iter().map(|row| read_numbers(row, &inputs)).collect::<Result<Vec<_>>>()?;
    if x.len() < 2 {
        return Err("cross-validation needs at least two rows under the header".into());
    }
    let y = x.iter_mut().filter_map(Vec::pop).collect();
    Ok(Table { target: inputs.pop().unwrap_or_default(), inputs, x, y })
}

fn fit_file(path: &Path) -> Result<()> {
    let Table { inputs, target, x, y } = read_table(&std::fs::read_to_string(path)?)?;
    println!("Predicting {target} from");
    inputs.iter().enumerate().for_each(|(column, name)| println!("  column {column}: {name}"));

    let gp = GaussianProcessRegressor::fit(&x, &y)?;
    println!("\n{}", gp.report());
    let folds = y.len().min(10);
    println!("{folds}-fold cross-validation, with the hyperparameters held:");
    print!("{}", gp.k_fold(folds, 0)?.score(&y)?);
    Ok(())
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let [path] = arguments.as_slice() else {
        eprintln!("usage: fit_csv FILE, whose last column is the target");
        return ExitCode::FAILURE;
    };
    if let Err(error) = fit_file(path.as_ref()) {
        eprintln!("{}: {error}", path.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[test]
fn harmless_variations_give_the_same_table() {
    let (x, y) = (vec![vec![1.0], vec![3.0]], vec![2.0, 4.5]);
    let expected = Table { inputs: vec!["a".into()], target: "b".into(), x, y };
    for text in [
        "a,b\n1,2\n3,4.5\n",
        "\u{feff}a,b\r\n1,2\r\n3,4.5",
        "\n\"a\", b\n\n 1 ,\"2\"\n,\n+3,45e-1\n \n",
    ] {
        assert_eq!(read_table(text).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        ("a,b\n1,2\n3,n/a\n", "line 3, column 2 (b): \"n/a\" is not a number"),
        ("a,b\r\n1,2\r\n\r\nNaN,4\r\n", "line 4, column 1 (a): \"NaN\" is not a number"),
        ("a,b\n1,\n3,4\n", "line 2, column 2 (b): \"\" is not a number"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells, but the header has 2"),
        ("1,2\n3,4\n5,6\n", "must start with a header"),
        ("a;b\n1;2\n3;4\n", "separated by commas"),
        (",a,b\n0,1,2\n1,3,4\n", "a column without a name"),
        ("a,b\n", "at least two rows"),
        ("", "empty"),
    ] {
        let message = read_table(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text:?} gave {message:?}");
    }
}
