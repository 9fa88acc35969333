//! Rows that come in tight groups, as repeated readings of one specimen do.
//!
//! A row that is left out is then predicted by its own group, which says nothing about new groups.
//! Groups may overlap in x, so they are found in x and y together, by single linkage.

use nalgebra::DMatrix;

use super::context::FEWEST_ROWS;
use crate::data::groups;
use crate::numerics::statistics::{
    ROUNDING_ERROR, deviation, distinct_in_order, mean, spread_about,
};

/// The search takes n² steps.
pub const MOST_ROWS: usize = 3000;
/// On average. Chance alone makes smaller groups.
const LEAST_SIZE: usize = 3;
/// This share of the groups must stay apart if links may be this many times as long. Along a curve
/// 0.58 of them do by chance, and fewer in more dimensions.
const LEAST_PERSISTENCE: f64 = 0.6;
const WIDENING: f64 = 1.5;
/// A group's deviation along any column, over that of all the rows. The rows of one level have more.
const MOST_EXTENT: f64 = 0.25;

/// An edge of the minimum spanning tree, from a row to one that joined the tree before it.
#[derive(Clone, Copy)]
struct Link {
    row: usize,
    to: usize,
    length: f64,
}

/// The rows of each group. `None` if these points, which hold y and then x, are not in groups.
pub fn find(mut points: DMatrix<f64>) -> Option<Vec<Vec<usize>>> {
    for mut column in points.column_iter_mut() {
        let (centre, unit) = (mean(column.as_slice()), deviation(column.as_slice()));
        column.apply(|value| *value = if unit > 0.0 { (*value - centre) / unit } else { 0.0 });
    }
    let links = spanning_tree(&points.transpose());
    let reach = most_persistent(links.iter().map(|link| link.length).collect())?;
    let mut labels = vec![0.0; points.nrows()];
    for Link { row, to, length } in links {
        labels[row] = if length <= reach { labels[to] } else { row as f64 };
    }
    let found = groups(&labels);
    // Rounded values make groups by themselves.
    (distinct_in_order(crate::data::column(&points, 0)).len() >= found.len()).then_some(())?;
    let within = found.iter().map(|rows| {
        let mut own = points.select_rows(rows);
        own.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
        own
    });
    let within = Vec::from_iter(within);
    let extent = |j: usize| {
        let offsets = within.iter().flat_map(|own| crate::data::column(own, j).iter().copied());
        spread_about(0.0, &Vec::from_iter(offsets))
    };
    // Replicates at exactly one x have no offset apart from the function's value there.
    let are_apart = (1..points.ncols()).any(|j| extent(j) > ROUNDING_ERROR);
    (are_apart && (0..points.ncols()).all(|j| extent(j) < MOST_EXTENT)).then_some(found)
}

/// By Prim's algorithm, from the first point. Each point is a column.
fn spanning_tree(points: &DMatrix<f64>) -> Vec<Link> {
    let open = (1..points.ncols()).map(|row| Link { row, to: 0, length: f64::INFINITY });
    let (mut open, mut links, mut last) = (Vec::from_iter(open), Vec::new(), 0);
    let point = |row: usize| crate::data::column(points, row);
    while !open.is_empty() {
        let (mut nearest, mut least) = (0, f64::INFINITY);
        for (i, link) in open.iter_mut().enumerate() {
            let gaps = point(link.row).iter().zip(point(last)).map(|(a, b)| (a - b) * (a - b));
            let square: f64 = gaps.sum();
            if square < link.length * link.length {
                (link.to, link.length) = (last, square.sqrt());
            }
            if link.length < least {
                (nearest, least) = (i, link.length);
            }
        }
        last = open[nearest].row;
        links.push(open.swap_remove(nearest));
    }
    links
}

/// The longest link within a group, for the groups of which most stay apart under longer links.
fn most_persistent(mut lengths: Vec<f64>) -> Option<f64> {
    lengths.sort_unstable_by(f64::total_cmp);
    let count = |reach: f64| 1 + lengths.len() - lengths.partition_point(|it| *it <= reach);
    // The number of groups that persist, less the share of them that must.
    let margin =
        |reach: f64| count(WIDENING * reach) as f64 - LEAST_PERSISTENCE * count(reach) as f64;
    let is_possible =
        |reach: &f64| (FEWEST_ROWS..=(lengths.len() + 1) / LEAST_SIZE).contains(&count(*reach));
    let best = lengths
        .iter()
        .copied()
        .filter(is_possible)
        .max_by(|a, b| margin(*a).total_cmp(&margin(*b)));
    best.filter(|reach| margin(*reach) > 0.0)
}
