//! Pictures of your models, as SVG. They need the feature `plot`, and no fonts or system libraries.
//!
//! | Function | Shows |
//! |---|---|
//! | [`fit`] | the mean with its 95% bands and the data |
//! | [`effects`] | what each input that matters does, with partial residuals |
//! | [`map`] | the mean and the deviation over a map, with the stations |
//! | [`forecast`] | the end of a series, and its forecast with bands |
//! | [`posterior_draws`], [`prior_draws`] | functions that a model, or a kernel alone, finds plausible |
//! | [`terms`] | each term of a sum, such as trend and season |
//! | [`predicted_against_observed`] | how good held-out predictions and their error bars are |
//! | [`trajectory`] | the hyperparameters and the likelihood at each step of a search |
//! | [`likelihood_surface`] | the likelihood over two hyperparameters, with that search's path |
//!
//! Each returns an [`Svg`], to label and to save. A [`Slice`] chooses the column, the range and the
//! target to show.
//!
//! ```no_run
//! use gaussian_process::GaussianProcessRegressor;
//! use gaussian_process::plot::{self, Slice};
//!
//! let gp = GaussianProcessRegressor::fit(&[1.0, 2.0, 3.0, 4.0], &[2.1, 3.9, 5.2, 5.8])?;
//! plot::fit(&gp)?.save("fit.svg")?;
//! plot::fit(Slice::of(&gp).range(0.0..=8.0))?.title("Forecast").x_label("week").save("weeks.svg")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axis;
mod calibration;
mod canvas;
mod contour;
mod curves;
mod effects;
mod figure;
mod forecast;
mod layout;
mod map;
mod positions;
mod search;
mod slice;
mod svg;

pub use calibration::predicted_against_observed;
pub use curves::{fit, posterior_draws, prior_draws, terms};
pub use effects::effects;
pub use forecast::forecast;
pub use map::map;
pub use search::{likelihood_surface, trajectory};
pub use slice::Slice;
pub use svg::Svg;

use crate::{Error, GaussianProcessRegressor, Likelihood};

/// The probability within every band and error bar.
const LEVEL: f64 = 0.95;

fn cannot_draw(reason: impl Into<String>) -> Error {
    Error::Plot { reason: reason.into() }
}

/// Whether each y is a single yes or no.
fn is_one_trial(gp: &GaussianProcessRegressor) -> bool {
    gp.likelihood() == Likelihood::Bernoulli && gp.exposure_column().is_none()
}
