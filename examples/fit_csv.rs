//! Fits a table of your own, says how well the model predicts rows that it has not seen, and predicts
//! the rows whose target is empty.
//!
//! `cargo run --release --example fit_csv -- examples/data/mauna_loa.csv`
//!
//! The file is UTF-8, and separated by commas, semicolons or tabs. Its first line names the columns,
//! and the last of them is the target. A column of text is a category. A first column without a name
//! is an index, and is ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use csv::{ReaderBuilder, StringRecord, Trim};
use gaussian_process::GaussianProcessRegressor;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Debug, PartialEq, Default)]
struct Table {
    inputs: Vec<String>,
    target: String,
    /// The levels of each categorical input, by its column.
    levels: BTreeMap<usize, Vec<String>>,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    queries: Vec<Query>,
}

/// A row whose target is empty.
#[derive(Debug, PartialEq)]
struct Query {
    line: usize,
    point: Vec<f64>,
}

/// A record that is not blank, and the line of the file that it starts on.
struct Line {
    number: usize,
    cells: StringRecord,
}

fn read_lines(text: &str) -> Result<Vec<Line>> {
    // The reader counts only line feeds, and gives a record the position of blank lines before it.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let dialect = csv_nose::Sniffer::new().sniff_bytes(text.as_bytes())?.dialect;
    let mut format = ReaderBuilder::new();
    format.delimiter(dialect.delimiter).has_headers(false).flexible(true).trim(Trim::All);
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

impl Line {
    /// The number of cells, without the empty ones that trailing separators make.
    fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }
}

struct Column<'a> {
    index: usize,
    name: &'a str,
}

fn read_header(line: &Line) -> Result<Vec<Column<'_>>> {
    let all = line.cells.iter().take(line.width()).enumerate();
    let named = all.skip(usize::from(line.cells[0].is_empty()));
    let columns = Vec::from_iter(named.map(|(index, name)| Column { index, name }));
    let fault = if columns.len() < 2 {
        "has one column; it must name the inputs and the target"
    } else if columns.iter().any(|column| column.name.parse::<f64>().is_ok()) {
        "holds a number; the file must start with a header that names the columns"
    } else if columns.iter().any(|column| column.name.is_empty()) {
        "leaves a column without a name"
    } else {
        return Ok(columns);
    };
    Err(format!("line {} {fault}", line.number).into())
}

impl Column<'_> {
    fn cell<'a>(&self, line: &'a Line) -> &'a str {
        &line.cells[self.index]
    }

    fn error(&self, line: &Line, fault: &str) -> Box<dyn Error> {
        let (place, cell) =
            (format!("line {}, column {}", line.number, self.index + 1), self.cell(line));
        format!("{place} ({}): {cell:?} {fault}", self.name).into()
    }

    fn number(&self, line: &Line) -> Result<f64> {
        let number = self.cell(line).parse().ok().filter(|value: &f64| value.is_finite());
        number.ok_or_else(|| self.error(line, "is not a number like -1234.5"))
    }

    /// Letter case and a final full stop do not make another level.
    fn label(&self, line: &Line) -> String {
        self.cell(line).trim_end_matches('.').to_lowercase()
    }

    /// Its distinct texts in order, unless it is meant to hold numbers. A number that is written in
    /// another way, such as 1,5 or 12%, has digits and no letters, and must not become a category.
    fn levels(&self, rows: &[Line]) -> Option<Vec<String>> {
        let texts = BTreeSet::from_iter(rows.iter().map(|row| self.label(row)));
        let is_numeric = |text: &String| {
            text.parse::<f64>().is_ok_and(f64::is_finite)
                || text.contains(char::is_numeric) && !text.contains(char::is_alphabetic)
        };
        (!texts.iter().any(is_numeric)).then(|| Vec::from_iter(texts))
    }

    fn value(&self, line: &Line, levels: Option<&[String]>, rows: usize) -> Result<f64> {
        match levels {
            None => self.number(line),
            Some(levels) if 2 * levels.len() > rows => Err(self.error(
                line,
                "is not a number, and the texts of this column repeat too rarely for a category",
            )),
            Some(levels) => Ok(levels.partition_point(|level| *level < self.label(line)) as f64),
        }
    }
}

fn read_table(text: &str) -> Result<Table> {
    let lines = read_lines(text)?;
    let (header, rows) = lines.split_first().ok_or("the file is empty")?;
    let mut inputs = read_header(header)?;
    let (target, width) = (inputs.pop().ok_or("there is no target")?, header.width());
    if let Some(row) = rows.iter().find(|row| row.cells.len() < width || row.width() > width) {
        let (number, found) = (row.number, row.cells.len());
        return Err(format!("line {number} has {found} cells, but the header has {width}").into());
    }
    let levels = Vec::from_iter(inputs.iter().map(|column| column.levels(rows)));
    let mut table = Table {
        inputs: inputs.iter().map(|column| column.name.to_owned()).collect(),
        target: target.name.to_owned(),
        levels: (0..inputs.len()).filter_map(|j| Some((j, levels[j].clone()?))).collect(),
        ..Table::default()
    };
    for row in rows {
        let values = inputs
            .iter()
            .zip(&levels)
            .map(|(column, levels)| column.value(row, levels.as_deref(), rows.len()));
        let point = values.collect::<Result<_>>()?;
        if target.cell(row).is_empty() {
            table.queries.push(Query { line: row.number, point });
        } else {
            table.y.push(target.number(row)?);
            table.x.push(point);
        }
    }
    if table.y.len() < 2 {
        return Err("cross-validation needs at least two rows with a target".into());
    }
    Ok(table)
}

fn fit_file(path: &Path) -> Result<()> {
    let Table { inputs, target, levels, x, y, queries } =
        read_table(&std::fs::read_to_string(path)?)?;
    let gp = GaussianProcessRegressor::automatic()
        .column_names(&inputs)
        .categorical(&Vec::from_iter(levels.keys().copied()))
        .fit(&x, &y)?;
    println!("Predicting {target} from {}.", inputs.join(", "));
    levels.iter().for_each(|(&j, levels)| println!("The levels of {} are {levels:?}.", inputs[j]));
    println!("\n{}", gp.report());
    let folds = y.len().min(10);
    println!("{folds}-fold cross-validation, with the hyperparameters held:");
    print!("{}", gp.k_fold(folds, 0)?.score(&y)?);
    for Query { line, point } in queries {
        let found = gp.predict_one(&point)?;
        let (mean, lower, upper) = (found.mean(), found.quantile(0.025)?, found.quantile(0.975)?);
        println!(
            "line {line}: {target} = {mean:.4e}, with 95% between {lower:.4e} and {upper:.4e}"
        );
    }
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
    let expected = Table { inputs: vec!["a".into()], target: "b".into(), x, y, ..Table::default() };
    for text in [
        "a,b\n1,2\n3,4.5\n",
        "\u{feff}a,b\r\n1,2\r\n3,4.5",
        "\n\"a\", b\n\n 1 ,\"2\"\n,\n+3,45e-1\n \n",
        "a;b;\n1;2;\n3;4.5;\n",
        "a\tb\n1\t2\n3\t4.5\n",
        ",a,b\n0,1,2\n1,3,4.5\n",
    ] {
        assert_eq!(read_table(text).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn text_is_a_category_and_an_empty_target_is_a_query() {
    let table = read_table("a,wood,b\n1,oak,2\n3,ash,4\n5,oak,\n7,Ash.,8\n").unwrap();
    assert_eq!(table.levels, BTreeMap::from([(1, vec!["ash".into(), "oak".into()])]));
    assert_eq!(table.x, [[1.0, 1.0], [3.0, 0.0], [7.0, 0.0]]);
    assert_eq!(table.queries, [Query { line: 4, point: vec![5.0, 1.0] }]);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        ("a,b\n1,2\n3,n/a\n", "line 3, column 2 (b): \"n/a\" is not a number"),
        ("a,b\r\n1,2\r\n\r\nNaN,4\r\n", "line 4, column 1 (a): \"NaN\" is not a number"),
        ("a,b\n,1\n3,4\n", "line 2, column 1 (a): \"\" is not a number"),
        ("a;b\n1,5;2\n1,5;4\n", "\"1,5\" is not a number"),
        ("name,b\nAda,2\nBo,4\n", "too rarely for a category"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells, but the header has 2"),
        ("1,2\n3,4\n5,6\n", "must start with a header"),
        ("a,,b\n0,1,2\n1,3,4\n", "a column without a name"),
        ("a,b\n", "at least two rows"),
        ("", "mpty"),
    ] {
        let message = read_table(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text:?} gave {message:?}");
    }
}
