//! How an observation comes from the Gaussian process.

use std::ops::Range;

use nalgebra::DMatrix;

use super::noise_surface::NoiseSurface;
use super::tails::Tails;
use super::transform::FittedTransform;
use crate::data::{Dataset, Discount};
use crate::error::{Error, Result, require_computed};

/// A value is grossly out of range this many times the others' range beyond them.
pub const GROSS: f64 = 10.0;

/// Whether `z` is grossly outside this range.
pub fn is_far_outside(z: f64, &Range { start: least, end: greatest }: &Range<f64>) -> bool {
    (least - z).max(z - greatest) > GROSS * (greatest - least)
}

/// What turns a normal prediction on the transformed scale into one of y.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Response {
    pub transform: FittedTransform,
    pub tails: Tails,
}

/// The default is the textbook's: y is the process plus the kernel's normal noise.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub response: Response,
    pub noise: Option<NoiseSurface>,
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

impl Observation {
    /// `None` if the process sees the data as they are. `first_row` numbers them in errors.
    pub fn apply(&self, data: &Dataset, first_row: usize) -> Result<Option<Transformed>> {
        let transform = self.response.transform;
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
        for (row, Discount { value, variance }) in data.discounted() {
            // Moving an outlier to `value` rescales it, so its density gets a Jacobian term.
            let deviation = variance.sqrt();
            log_jacobian -= ((z[row] - value).abs() + deviation).ln() - deviation.ln();
            z[row] = value;
            noise.get_or_insert_with(|| vec![0.0; data.len()])[row] += variance;
        }
        require_computed("the transformed noise", noise.as_deref().unwrap_or_default())?;
        require_computed("the density of the transformed data", &[log_jacobian])?;
        let data = Dataset { x: data.x.clone(), y: z, noise, discounts: Vec::new() };
        Ok(Some(Transformed { data, log_jacobian }))
    }
}
