//! The rows that lie far from the rest, and what the fit did with each kind.

use crate::data::{Cause, Dataset, point};
use crate::kernel::{Group, Points, Shift, expression};
use crate::model::{Feature, Place, RareValues};
use crate::numerics::statistics::distinct_in_order;
use crate::posterior::{Component, Posterior};
use crate::regressor::GaussianProcessRegressor;
use crate::solver::Covariance;
use crate::text::{Number, list, plain, some_of};

pub fn sentences(posterior: &Posterior, gp: &GaussianProcessRegressor) -> Vec<String> {
    let features = posterior.model.observation.features.iter().map(|it| feature(it, gp));
    let discounted = [accidents(posterior), codes(posterior.data()), rare_values(posterior)];
    discounted.into_iter().flatten().chain(features).collect()
}

/// A sentence for each step in the level.
pub fn shifts(posterior: &Posterior, gp: &GaussianProcessRegressor) -> Vec<String> {
    let sentence = |(index, term)| {
        let Shift { column, before, after, label } = Group::of(term)?.functions().as_shift()?;
        let mut beyond = point(&posterior.data().x, 0);
        beyond[column] = after;
        label.inspect(|it| beyond[it.column] = it.value);
        let height =
            posterior.predict(Component::Term(index), Points::single(&beyond), Covariance::None);
        let (height, name) =
            (Number(height.means[(0, 0)]), gp.choices.column_names.describe(column));
        let [before, after] = [before, after].map(|value| gp.value_name(column, value));
        let series = label
            .map_or_else(String::new, |it| format!(" and {}", condition(gp, it.column, it.value)));
        Some(format!(
            "The level shifts by {height} where {name} goes from {before} to {after}{series}."
        ))
    };
    expression::terms(&*posterior.model.kernel)
        .into_iter()
        .enumerate()
        .filter_map(sentence)
        .collect()
}

/// `None` if no row has that cause.
fn rows(data: &Dataset, cause: Cause) -> Option<Vec<usize>> {
    Some(data.discounted_for(&[cause])).filter(|rows| !rows.is_empty())
}

fn accidents(posterior: &Posterior) -> Option<String> {
    let rows = some_of(&rows(posterior.data(), Cause::Accident)?);
    let doubt = match expression::terms(&*posterior.model.kernel).into_iter().any(Group::is_doubt) {
        true => " A very narrow feature would look the same, so the intervals there cover both.",
        false => "",
    };
    Some(format!(
        "These rows are discounted as outliers, because the others contradict them: {rows}.{doubt}"
    ))
}

fn codes(data: &Dataset) -> Option<String> {
    let rows = rows(data, Cause::Code)?;
    let values = distinct_in_order(data.y.select_rows(&rows).as_slice());
    let verb = if values.len() == 1 { "is taken for a code" } else { "are taken for codes" };
    let values = list(&Vec::from_iter(values.into_iter().map(|it| Number(it).to_string())));
    Some(format!(
        "These rows are discounted as outliers, because {values} {verb}: {}.",
        some_of(&rows)
    ))
}

fn rare_values(posterior: &Posterior) -> Option<String> {
    let (observation, rows) =
        (&posterior.model.observation, posterior.data().discounted_for(&[Cause::Rare]));
    let rows = if rows.is_empty() { "none".to_owned() } else { some_of(&rows) };
    let chance = match observation.odds.as_ref()?.terms.is_empty() {
        true => "the same probability everywhere",
        false => "a probability that depends on x",
    };
    Some(match observation.response.rare?.values {
        RareValues::Tail(_) => format!(
            "These rows are a tail, far to one side of the rest: {rows}. Predictions and their \
             means include such values, with {chance}."
        ),
        RareValues::PointMass(value) => format!(
            "These rows are a point mass at {}: {rows}. It does not bend the function of the \
             others, and predictions include it with {chance}.",
            Number(value)
        ),
    })
}

/// Such as `store is Leeds`.
fn condition(gp: &GaussianProcessRegressor, column: usize, value: f64) -> String {
    format!(
        "{} is {}",
        gp.choices.column_names.describe(column),
        plain(&gp.value_name(column, value))
    )
}

fn feature(Feature { rows, place }: &Feature, gp: &GaussianProcessRegressor) -> String {
    let at = |(j, &value): (usize, &f64)| condition(gp, j, value);
    let place = match place {
        Place::Level { column, value } => format!("where {}", condition(gp, *column, *value)),
        Place::Near(point) => {
            format!("near where {}", list(&Vec::from_iter(point.iter().enumerate().map(at))))
        }
    };
    let reason = match rows {
        1 => "Its one row lies far from the rest, but no other contradicts it, so it is".to_owned(),
        _ => {
            format!("Its {rows} rows lie far from the rest but agree with each other, so they are")
        }
    };
    format!("There is a feature {place}. {reason} kept.")
}
