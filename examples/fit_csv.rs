//! Fits a table of your own, says how well the model predicts rows that it has not seen, and predicts
//! the rows whose target is missing. A target of labels is classified.
//!
//! `cargo run --release --features csv --example fit_csv -- examples/data/mauna_loa.csv`

use std::error::Error;
use std::process::ExitCode;

use gaussian_process::{AsRows, GaussianProcessClassifier, GaussianProcessRegressor, Table};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str =
    "usage: fit_csv FILE [--target COLUMN] [--labels COLUMN]... [--ignore COLUMN]...
  --target  the column to predict, which is otherwise the last
  --labels  a column whose numbers are categories
  --ignore  a column to leave out, such as an identifier";

#[derive(Default)]
struct Options<'a> {
    path: &'a str,
    target: Option<&'a str>,
    labels: Vec<&'a str>,
    ignored: Vec<&'a str>,
}

fn options(arguments: &[String]) -> Option<Options<'_>> {
    let (mut options, mut words) = (Options::default(), arguments.iter().map(String::as_str));
    while let Some(word) = words.next() {
        match word {
            "--target" => options.target = Some(words.next()?),
            "--labels" => options.labels.push(words.next()?),
            "--ignore" => options.ignored.push(words.next()?),
            path if options.path.is_empty() && !path.starts_with("--") => options.path = path,
            _ => return None,
        }
    }
    (!options.path.is_empty()).then_some(options)
}

/// Describes the model, and returns its answer for each query.
fn regress(x: &Table, y: &[f64], queries: &Table) -> Result<Vec<String>> {
    let gp = GaussianProcessRegressor::fit(x, y)?;
    let scores = gp.k_fold(y.len().min(10), 0)?.score(y)?;
    println!("{}\nCross-validation, with the hyperparameters held:\n{scores}", gp.report());
    let prediction = gp.predict(queries)?;
    let (mean, band) = (prediction.mean(), prediction.observation_interval(0.95)?);
    let answer = |i| {
        format!("{:.4e}, with 95% between {:.4e} and {:.4e}", mean[i], band.lower[i], band.upper[i])
    };
    Ok((0..mean.len()).map(answer).collect())
}

fn classify(x: &Table, labels: &[String], queries: &Table) -> Result<Vec<String>> {
    let classifier = GaussianProcessClassifier::fit(x, labels)?;
    let (classes, model) = (classifier.classes(), classifier.model());
    let held_out = model.k_fold(labels.len().min(10), 0)?.means();
    let guess = |i: usize| match classes.len() {
        2 => usize::from(held_out[i] > 0.5),
        _ => held_out.row(i).transpose().imax(),
    };
    let right = (0..labels.len()).filter(|&i| classes[guess(i)] == labels[i]).count();
    println!("The classes are {classes:?}.\n\n{}", model.report());
    println!(
        "Cross-validation, with the hyperparameters held: {right} of {} right\n",
        labels.len()
    );
    let (found, probabilities) = (classifier.predict(queries)?, classifier.probabilities(queries)?);
    let answer = |i| format!("{}, with probability {:.3}", found[i], probabilities.row(i).max());
    Ok((0..found.len()).map(answer).collect())
}

fn run(Options { path, target, labels, ignored }: Options<'_>) -> Result<Vec<String>> {
    let mut x = Table::from_csv_with_labels(path, &[&labels[..], &ignored].concat())?;
    ignored.iter().try_for_each(|name| x.remove(name).map(drop))?;
    let target = target.or(x.names().pop()).ok_or("no column is left")?.to_owned();
    let y = x.remove(&target)?;
    let (open, known): (Vec<_>, Vec<_>) = (0..y.row_count()).partition(|&i| y.entry(i, 0).is_nan());
    if known.len() < 2 || x.names().is_empty() {
        return Err("a fit needs an input, and at least two rows with a target".into());
    }
    println!("Predicting {target} from {}.\n", x.names().join(", "));
    let (queries, x, y) = (x.select_rows(&open)?, x.select_rows(&known)?, y.select_rows(&known)?);
    let answers = match y.numbers(&target) {
        Ok(numbers) => regress(&x, numbers, &queries)?,
        Err(_) => classify(&x, &y.labels(&target)?, &queries)?,
    };
    let line = |(row, answer)| format!("row {}: {target} = {answer}", row + 1);
    Ok(open.into_iter().zip(answers).map(line).collect())
}

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned());
    match options(&Vec::from_iter(arguments)).ok_or(USAGE.into()).and_then(run) {
        Ok(lines) => lines.iter().for_each(|line| println!("{line}")),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

#[test]
fn either_kind_of_target_is_predicted_where_it_is_missing() {
    let path = std::env::temp_dir().join(format!("fit_csv_{}.csv", std::process::id()));
    let row = |i: i32| format!("{i},{},{}\n", if i < 15 { "low" } else { "high" }, 2 * i + i % 2);
    let text = format!("x,side,y\n{}3,,\n", String::from_iter((0..30).map(row)));
    std::fs::write(&path, text).unwrap();
    let options = || Options { path: path.to_str().unwrap(), ..Options::default() };
    let [number, class] = [None, Some("side")].map(|target| run(Options { target, ..options() }));
    std::fs::remove_file(&path).unwrap();
    let number = number.unwrap().concat();
    let mean = number.strip_prefix("row 31: y = ").and_then(|rest| rest.split(',').next());
    assert!((mean.unwrap().parse::<f64>().unwrap() - 6.5).abs() < 1.5, "{number}");
    assert!(class.unwrap()[0].starts_with("row 31: side = low"));
}
