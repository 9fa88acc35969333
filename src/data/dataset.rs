//! Checked observations.

use std::cmp::Ordering;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::arrays::{column, known_noise, require_filled};
use super::censored::Limits;
use crate::error::{Result, require_size};
use crate::numerics::statistics::{spread_indices, varies};

#[derive(Debug, Clone)]
pub struct Dataset {
    /// n × d. Targets that are fitted apart share it.
    pub x: Arc<DMatrix<f64>>,
    /// n × t.
    pub y: DMatrix<f64>,
    /// The known noise variance of each row, if it was given.
    pub noise: Option<Vec<f64>>,
    /// For each row of a single target, or empty if there are no outliers.
    pub discounts: Vec<Option<Discount>>,
    /// For each row of a single target, or empty if every value is exact.
    pub limits: Vec<Limits>,
    /// For each row of a single target, or empty if the likelihood is normal.
    pub sites: Vec<Site>,
}

/// The normal observation that stands for a row's likelihood, on the transformed scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Site {
    pub value: f64,
    pub variance: f64,
    /// What turns its log density into that of the row.
    pub log_normalizer: f64,
}

/// What stands for an outlier on the transformed scale: a value with much extra noise.
#[derive(Debug, Clone, Copy)]
pub struct Discount {
    pub value: f64,
    pub variance: f64,
    pub cause: Cause,
}

/// Why a row says nothing about the function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The others contradict it.
    Accident,
    /// Its value stands for something else, as −9999 does.
    Code,
    /// It is one of the rare values that the model describes apart from the function.
    Rare,
}

impl Discount {
    /// A typical value, with so much noise that it says nothing beside trusted values of this range.
    pub fn new(value: f64, trusted: &Range<f64>, cause: Cause) -> Self {
        /// The variance over the square of that range. More would lose digits in leave-one-out.
        const VAGUENESS: f64 = 1e4;
        let spreads = [trusted.end - trusted.start, trusted.end];
        let mut variances = spreads.into_iter().map(|spread| VAGUENESS * spread * spread);
        Self { value, variance: variances.find(|it| it.is_normal()).unwrap_or(VAGUENESS), cause }
    }
}

/// A row that has the same inputs as an earlier one.
#[derive(Debug, Clone, Copy)]
pub struct Repeat {
    pub first: usize,
    pub row: usize,
    /// Whether it has the same targets too, to rounding.
    pub is_copy: bool,
}

/// The places of each distinct value, in increasing order of both.
pub fn groups(values: &[f64]) -> Vec<Vec<usize>> {
    let mut places = Vec::from_iter(0..values.len());
    places.sort_by(|&a, &b| values[a].partial_cmp(&values[b]).unwrap_or(Ordering::Equal));
    places.chunk_by(|&a, &b| values[a] == values[b]).map(<[usize]>::to_vec).collect()
}

impl Dataset {
    /// Joins arrays whose values are known to be finite.
    pub fn new(x: DMatrix<f64>, y: DMatrix<f64>, noise: Option<&DMatrix<f64>>) -> Result<Self> {
        require_size("rows of y, one for each row of x", x.nrows(), y.nrows())?;
        require_filled("x", &x)?;
        require_filled("y", &y)?;
        let noise = noise.map(|noise| known_noise(x.nrows(), noise)).transpose()?;
        Ok(Self { noise, ..Self::plain(Arc::new(x), y) })
    }

    pub fn plain(x: Arc<DMatrix<f64>>, y: DMatrix<f64>) -> Self {
        Self { x, y, noise: None, discounts: Vec::new(), limits: Vec::new(), sites: Vec::new() }
    }

    pub fn limits(&self, row: usize) -> Limits {
        self.limits.get(row).copied().unwrap_or_else(|| Limits::exact(self.y[row]))
    }

    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub fn known_noise(&self, row: usize) -> f64 {
        self.noise.as_ref().map_or(0.0, |noise| noise[row])
    }

    pub fn discount(&self, row: usize) -> Option<Discount> {
        self.discounts.get(row).copied().flatten()
    }

    pub fn set_discount(&mut self, row: usize, discount: Discount) {
        self.discounts.resize(self.len(), None);
        self.discounts[row] = Some(discount);
    }

    /// Says why each of these discounted rows is, and so why its copies are. They must be in order.
    pub fn set_causes(&mut self, rows: &[usize], causes: &[Cause]) {
        let repeats =
            if rows.is_empty() { Vec::new() } else { self.repeats(self.discounted_rows()) };
        let own = rows.iter().map(|&row| Repeat { first: row, row, is_copy: true });
        for Repeat { first, row, .. } in own.chain(repeats.into_iter().filter(|it| it.is_copy)) {
            if let (Ok(place), Some(discount)) =
                (rows.binary_search(&first), &mut self.discounts[row])
            {
                discount.cause = causes[place];
            }
        }
    }

    /// The outliers, in order.
    pub fn discounted(&self) -> impl Iterator<Item = (usize, Discount)> {
        self.discounts.iter().enumerate().filter_map(|(row, discount)| Some((row, (*discount)?)))
    }

    /// The rows that are discounted for one of these causes, in order.
    pub fn discounted_for(&self, causes: &[Cause]) -> Vec<usize> {
        self.discounted().filter(|(_, it)| causes.contains(&it.cause)).map(|(row, _)| row).collect()
    }

    /// For any cause.
    pub fn discounted_rows(&self) -> Vec<usize> {
        self.discounted().map(|(row, _)| row).collect()
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let noise = self.noise.as_ref().map(|noise| rows.iter().map(|&row| noise[row]).collect());
        Self {
            x: Arc::new(self.x.select_rows(rows)),
            y: self.y.select_rows(rows),
            noise,
            discounts: selected(&self.discounts, rows),
            limits: selected(&self.limits, rows),
            sites: selected(&self.sites, rows),
        }
    }

    /// The same rows with `count` of the targets, from `first` on.
    pub fn targets(&self, first: usize, count: usize) -> Self {
        let y = self.y.columns(first, count).into_owned();
        let Self { x, noise, discounts, limits, sites, .. } = self;
        Self {
            x: x.clone(),
            y,
            noise: noise.clone(),
            discounts: discounts.clone(),
            limits: limits.clone(),
            sites: sites.clone(),
        }
    }

    pub fn append(&mut self, more: &Self) {
        if self.noise.is_some() || more.noise.is_some() {
            let noise = self.noise.get_or_insert_with(|| vec![0.0; self.x.nrows()]);
            noise.extend((0..more.len()).map(|row| more.known_noise(row)));
        }
        if !(self.discounts.is_empty() && more.discounts.is_empty()) {
            self.discounts.resize(self.len(), None);
            self.discounts.extend((0..more.len()).map(|row| more.discount(row)));
        }
        if !(self.limits.is_empty() && more.limits.is_empty()) {
            let all = [&*self, more].map(|data| (0..data.len()).map(move |row| data.limits(row)));
            self.limits = all.into_iter().flatten().collect();
        }
        self.sites.extend(&more.sites);
        append_rows(Arc::make_mut(&mut self.x), &more.x);
        append_rows(&mut self.y, &more.y);
    }

    /// Keeps the first rows.
    pub fn truncate(&mut self, rows: usize) {
        *self = self.select(&Vec::from_iter(0..rows));
    }

    /// The repeats among these rows, which must be in increasing order.
    pub fn repeats(&self, mut rows: Vec<usize>) -> Vec<Repeat> {
        let compare = |&a: &usize, &b: &usize| {
            let order =
                |j| self.x[(a, j)].partial_cmp(&self.x[(b, j)]).filter(|order| order.is_ne());
            (0..self.x.ncols()).find_map(order).unwrap_or(Ordering::Equal)
        };
        rows.sort_by(compare);
        let same_targets = |a: usize, b: usize| {
            let close = |(&a, &b): (&f64, &f64)| !varies(&[a, b]);
            self.y.row(a).iter().zip(&self.y.row(b)).all(close)
        };
        let groups = rows.chunk_by(|a, b| compare(a, b).is_eq());
        let repeats = groups.flat_map(|group| group[1..].iter().map(|&row| (group[0], row)));
        repeats
            .map(|(first, row)| Repeat { first, row, is_copy: same_targets(first, row) })
            .collect()
    }

    /// The rows that were entered twice, in order. There are none if any repeated x has a different
    /// y, as the repeats are then measurements, and equal ones are evidence about the noise.
    pub fn copies(&self) -> Vec<usize> {
        let repeats = self.repeats((0..self.len()).collect());
        let copies: Option<Vec<_>> =
            repeats.iter().map(|it| it.is_copy.then_some(it.row)).collect();
        let mut copies = copies.unwrap_or_default();
        copies.sort_unstable();
        copies
    }

    /// The other rows. Each of `rows` must exist.
    pub fn without(&self, rows: &[usize]) -> Self {
        if rows.is_empty() {
            return self.clone();
        }
        self.select(&self.rows_except(rows.iter().copied()))
    }

    /// The rows for each value of this column of x, from the least value up. Without a column, all
    /// the rows are one group.
    pub fn groups(&self, by: Option<usize>) -> Vec<Vec<usize>> {
        by.map_or_else(|| vec![Vec::from_iter(0..self.len())], |j| groups(column(&self.x, j)))
    }

    /// These rows, and a fifth as many again in equal parts from each group, so that none is missed.
    pub fn sample(&self, rows: &[usize], by: Option<usize>) -> Vec<usize> {
        let (groups, mut rows) = (by.map_or_else(Vec::new, |_| self.groups(by)), rows.to_vec());
        let count = (rows.len() / 5).div_ceil(groups.len().max(1));
        for own in groups {
            rows.extend(spread_indices(own.len(), count).into_iter().map(|i| own[i]));
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// These rows, which must be in order, with their later copies.
    pub fn with_copies(&self, rows: &[usize]) -> Vec<usize> {
        let repeats =
            if rows.is_empty() { Vec::new() } else { self.repeats((0..self.len()).collect()) };
        let copies =
            repeats.iter().filter(|it| it.is_copy && rows.binary_search(&it.first).is_ok());
        rows.iter().copied().chain(copies.map(|it| it.row)).collect()
    }

    /// The rows that are not among these, in order. Each of `rows` must exist.
    pub fn rows_except(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut keep = vec![true; self.len()];
        rows.into_iter().for_each(|row| keep[row] = false);
        (0..keep.len()).filter(|&row| keep[row]).collect()
    }
}

/// The entries for these rows, of a list that may be empty.
fn selected<T: Copy>(entries: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().filter_map(|&row| entries.get(row).copied()).collect()
}

/// In place, so that a single column grows in constant time for each row.
fn append_rows(matrix: &mut DMatrix<f64>, more: &DMatrix<f64>) {
    let ((rows, columns), total) = (matrix.shape(), matrix.nrows() + more.nrows());
    let mut values = Vec::from(mem::take(matrix).data);
    values.resize(total * columns, 0.0);
    for j in (0..columns).rev() {
        if j > 0 {
            values.copy_within(j * rows..(j + 1) * rows, j * total);
        }
        values[j * total + rows..(j + 1) * total].copy_from_slice(column(more, j));
    }
    *matrix = DMatrix::from_vec(total, columns, values);
}
