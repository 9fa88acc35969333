//! An indicator for each distinct value of one column.

use faer::MatMut;
use nalgebra::DMatrix;

use super::Family;
use crate::data;
use crate::kernel::Points;
use crate::numerics::statistics;

/// What the numbers in a column are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Labels,
    /// Measurements that repeat, such as a station's coordinate.
    Numbers,
}

/// Every value has an offset. The functions are those of the values that some rows have.
#[derive(Debug)]
pub struct Offsets {
    pub column: usize,
    pub values: Values,
    /// In increasing order.
    levels: Vec<f64>,
}

impl Offsets {
    pub const NAME: &str = "Offsets";

    pub fn new(x: &DMatrix<f64>, column: usize, values: Values) -> Self {
        Self { column, values, levels: statistics::distinct_in_order(data::column(x, column)) }
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let (&[column, are_labels], levels) = settings.split_first_chunk()?;
        let values = if are_labels == 1.0 { Values::Labels } else { Values::Numbers };
        let column = super::whole_number(column)?;
        levels.is_sorted_by(|a, b| a < b).then(|| Self { column, values, levels: levels.to_vec() })
    }

    /// The function that is 1 at this value, if there is one.
    fn index_of(&self, value: f64) -> Option<usize> {
        let index = self.levels.partition_point(|&level| level < value);
        (self.levels.get(index) == Some(&value)).then_some(index)
    }

    pub fn unlisted_levels(&self, points: Points<'_>) -> Vec<Vec<usize>> {
        let values = points.coordinate(self.column);
        let mut unlisted = Vec::from_iter(0..values.len());
        unlisted.retain(|&i| self.index_of(values[i]).is_none());
        // Adding 0 makes the two zeros one level.
        unlisted.sort_by(|&a, &b| (values[a] + 0.0).total_cmp(&(values[b] + 0.0)));
        unlisted.chunk_by(|&a, &b| values[a] == values[b]).map(<[_]>::to_vec).collect()
    }
}

impl Family for Offsets {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        self.levels.len()
    }

    fn columns(&self) -> Vec<usize> {
        vec![self.column]
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        out.fill(0.0);
        for (i, &value) in points.coordinate(self.column).iter().enumerate() {
            if let Some(j) = self.index_of(value) {
                out[(i, j)] = 1.0;
            }
        }
    }

    fn fill_gradients(&self, _: &[f64], _: MatMut<'_, f64>) {}

    fn settings(&self) -> Vec<f64> {
        [&[self.column as f64, f64::from(self.values == Values::Labels)], &self.levels[..]].concat()
    }
}
