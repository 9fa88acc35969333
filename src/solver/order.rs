//! The rows in order of time. A row's place in that order is its position.

use std::ops::Range;

#[derive(Debug, Clone)]
pub enum Order {
    /// The rows are in order as they are.
    Given,
    /// The row and the time at each position.
    Sorted { rows: Vec<usize>, times: Vec<f64> },
}

impl Order {
    /// Equal times keep their order.
    pub fn of(times: &[f64]) -> Self {
        if is_ascending(times) {
            return Self::Given;
        }
        // A comparison sort would take longer than the filter. Dealing the rows into even intervals
        // first leaves little to compare, unless the times are very uneven.
        const ROWS_IN_A_BUCKET: usize = 4;
        let (least, most) = times.iter().fold((times[0], times[0]), |(a, b), &t| {
            (if t < a { t } else { a }, if t > b { t } else { b })
        });
        let last = times.len() / ROWS_IN_A_BUCKET;
        // Halves keep the differences finite.
        let scale = (last as f64 / (0.5 * most - 0.5 * least)).min(f64::MAX);
        let bucket = |time: f64| last.min(((0.5 * time - 0.5 * least) * scale) as usize);
        let mut places = vec![0; last + 2];
        times.iter().for_each(|&time| places[bucket(time) + 1] += 1);
        (0..=last).for_each(|i| places[i + 1] += places[i]);
        let mut pairs = vec![(0.0, 0); times.len()];
        for (row, &time) in times.iter().enumerate() {
            let place = &mut places[bucket(time)];
            // Adding 0 makes −0 equal to 0 in the order too.
            pairs[*place] = (time + 0.0, row);
            *place += 1;
        }
        let mut start = 0;
        for end in places {
            pairs[start..end].sort_by(|a, b| a.0.total_cmp(&b.0));
            start = end;
        }
        let (times, rows) = pairs.into_iter().unzip();
        Self::Sorted { rows, times }
    }

    /// Whether it is the order of these times.
    pub fn is_of(&self, by_row: &[f64]) -> bool {
        match self {
            Self::Given => is_ascending(by_row),
            Self::Sorted { rows, times } => {
                rows.len() == by_row.len()
                    && rows.iter().zip(times).fold(true, |all, (&row, &t)| all & (by_row[row] == t))
            }
        }
    }

    /// The times by position, given those by row.
    pub fn times<'a>(&'a self, by_row: &'a [f64]) -> &'a [f64] {
        match self {
            Self::Given => by_row,
            Self::Sorted { times, .. } => times,
        }
    }

    #[inline(always)]
    pub fn row(&self, position: usize) -> usize {
        match self {
            Self::Given => position,
            Self::Sorted { rows, .. } => rows[position],
        }
    }

    pub fn position(&self, row: usize, by_row: &[f64]) -> usize {
        let Self::Sorted { rows, times } = self else { return row };
        let first = times.partition_point(|&time| time < by_row[row]);
        let equal = times[first..].partition_point(|&time| time == by_row[row]);
        first + rows[first..first + equal].partition_point(|&other| other < row)
    }

    /// A value for each of some positions, and then `padding`.
    #[inline(always)]
    pub fn gather<T, const LANES: usize>(
        &self,
        by_row: &[T],
        positions: Range<usize>,
        padding: f64,
        value: impl Fn(&T) -> f64,
    ) -> [f64; LANES] {
        let mut lanes = [padding; LANES];
        match self {
            Self::Given => {
                lanes.iter_mut().zip(&by_row[positions]).for_each(|(out, it)| *out = value(it))
            }
            Self::Sorted { rows, .. } => {
                lanes
                    .iter_mut()
                    .zip(&rows[positions])
                    .for_each(|(out, &row)| *out = value(&by_row[row]));
            }
        }
        lanes
    }

    /// Takes in the rows after the `known` ones, if they carry on in order, and says whether it did.
    pub fn extend(&mut self, by_row: &[f64], known: usize) -> bool {
        let more = &by_row[known..];
        let carries_on = more.first() >= self.times(by_row).get(known - 1) && is_ascending(more);
        if carries_on && let Self::Sorted { rows, times } = self {
            rows.extend(known..by_row.len());
            times.extend(more);
        }
        carries_on
    }

    /// Undoes that.
    pub fn truncate(&mut self, known: usize) {
        if let Self::Sorted { rows, times } = self {
            rows.truncate(known);
            times.truncate(known);
        }
    }
}

/// As `is_sorted`, but it stops only between chunks, so that it vectorises.
fn is_ascending(times: &[f64]) -> bool {
    const CHUNK: usize = 256;
    let mut chunks = times.chunks(CHUNK).zip(times.get(1..).unwrap_or_default().chunks(CHUNK));
    chunks
        .all(|(earlier, later)| earlier.iter().zip(later).fold(true, |all, (a, b)| all & (a <= b)))
}
