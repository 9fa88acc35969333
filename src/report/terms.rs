//! The terms of the default model, in plain words.

use nalgebra::DMatrix;

use crate::data::{ColumnNames, point};
use crate::kernel::{Dimension, Group, Kernel, Kind, Trend, expression};
use crate::text::{Number, list};

/// More columns than this are only counted.
const MOST_NAMED: usize = 8;
const SMOOTH: &str = "a smooth function";

pub fn name(
    term: &dyn Kernel,
    names: &ColumnNames,
    columns: usize,
    is_before_noise: bool,
) -> String {
    let kinds = Vec::from_iter(term.hyperparameters().iter().map(|p| (p.kind(), p.value())));
    let period = kinds.iter().find(|(kind, _)| matches!(kind, Kind::Period { .. }));
    let has_length = kinds.iter().any(|(kind, _)| matches!(kind, Kind::Length { .. }));
    match (term.name(), period, &expression::label_columns(term, columns)[..]) {
        ("Slopes", ..) => "a linear trend".to_owned(),
        ("Splines", ..) => "curves of single columns".to_owned(),
        ("Bumps", ..) if is_before_noise => "columns acting together".to_owned(),
        _ if expression::postfix(term).iter().any(|it| it.name() == "Bumps")
            && !is_before_noise =>
        {
            "a local feature".to_owned()
        }
        ("Shift", ..) => "shifts in the level".to_owned(),
        ("Harmonics", ..) => "sharp detail of the seasons".to_owned(),
        _ if Trend::is_in(term) => "the wandering level".to_owned(),
        (_, Some(&(_, period)), _) => format!("the season of {}", Number(period)),
        (_, _, &[column]) if !has_length => format!("the levels of {}", names.describe(column)),
        ("Offsets", ..) => "offsets at repeated values".to_owned(),
        _ if expression::contains(term, "Matern", &[0.5]) => "rough detail".to_owned(),
        _ => SMOOTH.to_owned(),
    }
}

/// Such as `a smooth function of age and sex + the levels of sex + noise`.
pub fn describe(kernel: &dyn Kernel, x: &DMatrix<f64>, names: &ColumnNames) -> String {
    let (mut phrases, mut is_before_noise) = (Vec::new(), true);
    for term in expression::terms(kernel).into_iter().filter(|&term| !Group::is_doubt(term)) {
        let is_noise = expression::contains(term, "White", &[]);
        is_before_noise &= !is_noise;
        let phrase = match name(term, names, x.ncols(), is_before_noise) {
            _ if is_noise => "noise".to_owned(),
            name if name == SMOOTH => format!("{name} of {}", inputs(term, x, names)),
            name => name,
        };
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases.join(" + ")
}

/// The columns that a term depends on.
fn inputs(term: &dyn Kernel, x: &DMatrix<f64>, names: &ColumnNames) -> String {
    let dimensions = term.geometry(&point(x, 0)).dimensions;
    let varies = |j: usize| x.column(j).min() < x.column(j).max();
    let seen = (0..x.ncols())
        .filter(|&j| !matches!(dimensions[j], Dimension::Unseen | Dimension::Output) && varies(j));
    match Vec::from_iter(seen.map(|j| names.describe(j))) {
        all if (1..=MOST_NAMED).contains(&all.len()) => list(&all),
        all => format!("{} columns", all.len()),
    }
}
