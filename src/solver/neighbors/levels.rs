//! The levels of a column of labels, with codes that do not depend on their numbers.

use crate::data::groups;

/// The code of a label that no row has.
const UNSEEN: f64 = -1.0;

#[derive(Debug, PartialEq)]
pub struct Levels {
    /// In increasing order.
    labels: Vec<f64>,
    /// For each, the first row that has it.
    codes: Vec<f64>,
    /// The probability that two rows have the same level.
    pub coincidence: f64,
}

impl Levels {
    /// `None` if all rows have the same.
    pub fn of(labels: &[f64]) -> Option<Self> {
        let groups = groups(labels);
        let pairs: u128 = groups.iter().map(|rows| (rows.len() as u128).pow(2)).sum();
        (groups.len() > 1).then(|| Self {
            labels: groups.iter().map(|rows| labels[rows[0]]).collect(),
            codes: groups.iter().map(|rows| rows[0] as f64).collect(),
            coincidence: pairs as f64 / (labels.len() as f64).powi(2),
        })
    }

    pub fn code(&self, label: f64) -> f64 {
        let place = self.labels.partition_point(|&other| other < label);
        if self.labels.get(place) == Some(&label) { self.codes[place] } else { UNSEEN }
    }
}
