//! How an observation comes from the Gaussian process.

use std::ops::Range;

use nalgebra::DMatrix;

use super::distribution::Circumstances;
use super::response::Response;
use super::surface::Surface;
use crate::data::{Cause, Dataset, Discount};
use crate::error::{Error, Result, require_computed};
use crate::kernel::Points;
use crate::numerics::special::logistic;
use crate::numerics::statistics::median;

/// A value is grossly out of range this many times the others' range beyond them.
pub const GROSS: f64 = 10.0;

/// Whether `z` is grossly outside this range.
pub fn is_far_outside(z: f64, &Range { start: least, end: greatest }: &Range<f64>) -> bool {
    (least - z).max(z - greatest) > GROSS * (greatest - least)
}

/// Whether it is written with nothing but three or more nines, as codes for a missing value are.
pub fn is_sentinel(y: f64) -> bool {
    let is_all_nines = || {
        let digits = format!("{:e}", y.abs()).split('e').next().unwrap_or("").replace('.', "");
        digits.len() >= 3 && digits.bytes().all(|digit| digit == b'9')
    };
    // Smaller positive ones, such as 9.99, are ordinary prices.
    !(0.0..999.0).contains(&y) && is_all_nines()
}

/// Whether it is such a run of nines, and of another size or sign than the `ordinary` values.
pub fn is_code(value: f64, ordinary: &Range<f64>) -> bool {
    !(3.0 * ordinary.start..=3.0 * ordinary.end).contains(&value) && is_sentinel(value)
}

/// The least range that holds 0 and those of the values that are no run of nines.
pub fn ordinary_range<'a>(values: impl IntoIterator<Item = &'a f64>) -> Range<f64> {
    values.into_iter().fold(0.0..0.0, |Range { start, end }, &value| {
        let widens = (value < start || value > end) && !is_sentinel(value);
        if widens { start.min(value)..end.max(value) } else { start..end }
    })
}

/// Rows far from the rest that x tells apart, and that a fit has therefore kept.
#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    pub rows: usize,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    /// They share this value of a column.
    Level { column: usize, value: f64 },
    /// They lie around this point.
    Near(Vec<f64>),
}

/// The default is the textbook's: y is the process plus the kernel's normal noise.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub response: Response,
    /// The logarithm of a factor on the kernel's noise.
    pub noise: Option<Surface>,
    /// The log odds of the response's rare values, if it has any.
    pub odds: Option<Surface>,
    /// The column of x that holds the exposure of a count, or the number of trials.
    pub exposure: Option<usize>,
    /// Whether the process sees sites in place of the values.
    pub has_sites: bool,
    pub features: Vec<Feature>,
    /// If added rows are to be screened, the range of the transformed values that the fit trusted.
    pub trusted_range: Option<Range<f64>>,
}

/// Data as the Gaussian process sees them.
#[derive(Debug, Clone)]
pub struct Transformed {
    /// Their known noise includes the variance of any discount.
    pub data: Dataset,
    /// What turns their log density into that of y.
    pub log_jacobian: f64,
}

impl Transformed {
    pub fn of_sites(data: &Dataset) -> Self {
        let values = DMatrix::from_fn(data.len(), 1, |row, _| data.sites[row].value);
        let noise = Some(data.sites.iter().map(|site| site.variance).collect());
        Self {
            data: Dataset { noise, ..Dataset::plain(data.x.clone(), values) },
            log_jacobian: data.sites.iter().map(|site| site.log_normalizer).sum(),
        }
    }
}

impl Observation {
    /// Keeps only what a search uses: the transform and the noise.
    pub fn forget_errors(&mut self) {
        self.response = Response { transform: self.response.transform, ..Response::default() };
        self.exposure = None;
        self.odds = None;
    }

    /// It is empty if there are neither rare values nor exposures.
    pub fn circumstances_at(&self, points: Points<'_>) -> Vec<Circumstances> {
        let odds = self.odds.iter().flat_map(|odds| odds.at(points));
        let of_rare = odds.map(|odds| Circumstances { share: logistic(odds), exposure: 1.0 });
        let exposures = self.exposure.iter().flat_map(|&j| points.coordinate(j));
        of_rare.chain(exposures.map(|&exposure| Circumstances { share: 0.0, exposure })).collect()
    }

    pub fn exposure_of(&self, data: &Dataset, row: usize) -> f64 {
        self.exposure.map_or(1.0, |j| data.x[(row, j)])
    }

    pub fn check_exposures(&self, points: Points<'_>) -> Result<()> {
        let exposed = self.response.outcome.zip(self.exposure);
        exposed.map_or(Ok(()), |(outcome, j)| outcome.check_exposures(j, points.coordinate(j)))
    }

    /// Refuses a value that it cannot give, unless that is discounted. `first_row` numbers them in errors.
    pub fn check(&self, data: &Dataset, first_row: usize) -> Result<()> {
        if self.has_sites && data.noise.is_some() {
            let reason = "known noise suits neither whole numbers nor censored values".to_owned();
            return Err(Error::ConflictingSettings { reason });
        }
        self.check_exposures((&*data.x).into())?;
        let check = |row| {
            self.response.check(first_row + row, data.limits(row), self.exposure_of(data, row))
        };
        (0..data.len()).filter(|&row| data.discount(row).is_none()).try_for_each(check)
    }

    /// The data with these rows discounted: each gets the median of its output.
    pub fn discounting(&self, data: &Dataset, rows: &[usize], outputs: Option<usize>) -> Dataset {
        let (mut data, mut is_discounted) = (data.clone(), vec![false; data.len()]);
        rows.iter().for_each(|&row| is_discounted[row] = true);
        for output in if rows.is_empty() { Vec::new() } else { data.groups(outputs) } {
            let (discounted, others): (Vec<_>, Vec<_>) =
                output.iter().partition(|&&row| is_discounted[row]);
            let known = if others.is_empty() { &discounted } else { &others };
            let z = data.y.select_rows(known).map(|y| self.response.transform.forward(y));
            let typical = median(z.as_slice().to_vec());
            let site = Discount::new(typical, &(z.min()..z.max()), Cause::Accident);
            discounted.into_iter().for_each(|row| data.set_discount(row, site));
        }
        data
    }

    /// `None` if the process sees the data as they are. `first_row` numbers them in errors.
    pub fn apply(&self, data: &Dataset, first_row: usize) -> Result<Option<Transformed>> {
        let transform = self.response.transform;
        if !data.sites.is_empty() {
            return Ok(Some(Transformed::of_sites(data)));
        }
        if transform.is_identity() && data.discounts.is_empty() {
            return Ok(None);
        }
        let mut z: DMatrix<f64> = data.y.map(|y| transform.forward(y));
        if let Some(at) =
            z.iter().position(|&z| !(z.is_finite() && transform.slope_at(z).is_finite()))
        {
            return Err(Error::OutsideTransform {
                row: first_row + at % data.len(),
                value: data.y[at],
            });
        }
        let mut log_jacobian: f64 = z.iter().map(|&z| transform.slope_at(z).ln()).sum();
        let scaled = |(&variance, &z): (&f64, _)| transform.variance_at(z, variance);
        let mut noise =
            data.noise.as_ref().map(|noise| Vec::from_iter(noise.iter().zip(&z).map(scaled)));
        for (row, Discount { value, variance, .. }) in data.discounted() {
            // Moving an outlier to `value` rescales it, so its density gets a Jacobian term.
            let deviation = variance.sqrt();
            log_jacobian -= ((z[row] - value).abs() + deviation).ln() - deviation.ln();
            z[row] = value;
            noise.get_or_insert_with(|| vec![0.0; data.len()])[row] += variance;
        }
        require_computed("the transformed noise", noise.as_deref().unwrap_or_default())?;
        require_computed("the density of the transformed data", &[log_jacobian])?;
        let data = Dataset { noise, ..Dataset::plain(data.x.clone(), z) };
        Ok(Some(Transformed { data, log_jacobian }))
    }
}
