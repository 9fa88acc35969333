//! What the user asked for.

use nalgebra::DMatrix;

use super::budget::Settings;
use super::location::Location;
use super::refinement::Refinement;
use crate::data::{ColumnNames, Dataset, point};
use crate::error::{Error, Result, require, require_index, require_positive};
use crate::kernel::{Dimension, Kernel, Sum, expression, places};
use crate::memory::MemoryLimit;
use crate::model::{FittedTransform, Likelihood, Map, Mean, Model, Transform};
use crate::solver::{Backend, Solver};

/// Each makes every evaluation slower, and weaker ones barely change a forecast.
pub const MOST_SEASONS: usize = 4;

#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// With its first values. `None` leaves it to the library.
    pub kernel: Option<Box<dyn Kernel>>,
    pub mean: Option<Mean>,
    /// These four are `None` where the user left them to the default.
    pub transform: Option<Transform>,
    pub robust: Option<bool>,
    pub varying_noise: Option<bool>,
    pub structure: Option<bool>,
    pub solver: Solver,
    pub memory_limit: MemoryLimit,
    pub search: Settings,
    pub column_names: ColumnNames,
    /// In increasing order.
    pub categorical: Vec<usize>,
    /// The column that says which output a row measures.
    pub outputs: Option<usize>,
    /// These two are `None` where the user left them to the data.
    pub time: Option<usize>,
    pub seasons: Option<Vec<f64>>,
    /// `None` leaves it to the data in the default fit, and is normal for the user's kernel.
    pub likelihood: Option<Likelihood>,
    /// The column that holds the exposure of a count, or the number of trials.
    pub exposure: Option<usize>,
    /// What the priors take for it, in a search on sites. No user sets it.
    pub variance_of_y: Option<f64>,
    pub location: Option<Location>,
}

#[derive(Clone, Copy)]
pub struct Sphere {
    pub latitude: usize,
    pub longitude: usize,
}

/// Who chose the kernel and its first values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum KernelSource {
    User,
    Library,
}

pub fn conflict<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::ConflictingSettings { reason: reason.into() })
}

impl Choices {
    pub fn source(&self) -> KernelSource {
        if self.kernel.is_some() { KernelSource::User } else { KernelSource::Library }
    }

    /// Whether the user has said that y is a count or a number of successes.
    pub fn has_whole_numbers(&self) -> bool {
        match self.likelihood {
            Some(likelihood) => likelihood != Likelihood::Normal,
            None => self.exposure.is_some() && self.source() == KernelSource::Library,
        }
    }

    /// Checks them against each other, and against inputs with this many columns.
    pub fn validate(&self, columns: usize) -> Result<()> {
        self.column_names.validate(columns)?;
        for &column in &self.categorical {
            require_index("categorical column", column, columns)?;
        }
        if let Some(column) = self.outputs {
            require_index("column of outputs", column, columns)?;
            let (is_apart, name) = (!self.categorical.contains(&column), "the column of outputs");
            require(is_apart, name, column as f64, "none of the categorical columns")?;
        }
        if let Some(column) = self.time {
            require_index("column of time", column, columns)?;
            let is_number = !self.label_columns(columns).contains(&column);
            require(is_number, "the column of time", column as f64, "a column of numbers")?;
        }
        let periods = self.seasons.as_deref().unwrap_or_default();
        periods.iter().try_for_each(|&period| require_positive("a season's period", period))?;
        require(
            periods.len() <= MOST_SEASONS,
            "the number of seasons",
            periods.len() as f64,
            "at most 4",
        )?;
        if (self.time.is_some() || !periods.is_empty())
            && (self.kernel.is_some() || self.structure == Some(false))
        {
            return conflict(
                "`time` and `seasons` add terms to the default fit, so they suit neither a kernel \
                 of your own nor `structure(false)`",
            );
        }
        if let Some(location) = &self.location {
            if self.kernel.is_some() {
                return conflict(
                    "`coordinates` and `latitude_longitude` shape the default kernel; in one of \
                     your own, use `kernel::Spatial`",
                );
            }
            let taken = Vec::from_iter(self.label_columns(columns).into_iter().chain(self.time));
            location.validate(columns, &taken)?;
        }
        if let Some(column) = self.exposure {
            require_index("column of exposures", column, columns)?;
            let is_apart = !self.categorical.contains(&column) && self.outputs != Some(column);
            require(is_apart, "the column of exposures", column as f64, "a column of numbers")?;
            if !self.has_whole_numbers() {
                return conflict("`exposure` needs a `likelihood` of counts or of trials");
            }
        }
        let has_slopes = matches!(self.mean, Some(Mean::Linear | Mean::Quadratic));
        if has_slopes && self.sphere().is_some() {
            return conflict(
                "a linear or quadratic mean in longitude would break at the date line",
            );
        }
        if has_slopes && self.exposure.is_some() {
            return conflict("a linear or quadratic mean would also act on the `exposure`");
        }
        let is_refined = [self.robust, self.varying_noise].contains(&Some(true));
        if self.has_whole_numbers()
            && (is_refined || self.transform.is_some_and(|it| it != Transform::Identity))
        {
            return conflict("`transform`, `robust` and `varying_noise` need `Likelihood::Normal`");
        }
        if let Some(mean) = self.mean
            && mean != Mean::Constant
            && mean.output_column() != self.outputs
        {
            return conflict(match self.outputs {
                Some(_) => format!("`outputs` sets a constant mean for each output, not {mean:?}"),
                None => format!("the mean {mean:?} is set by `outputs`, so call that instead"),
            });
        }
        let Some(kernel) = &self.kernel else { return Ok(()) };
        expression::validate(&**kernel, columns)?;
        let labels = expression::label_columns(&**kernel, columns);
        match self.categorical.iter().find(|column| !labels.contains(column)) {
            Some(column) => conflict(format!(
                "column {column} is categorical, but the kernel has no `Categorical` factor for it"
            )),
            None => Ok(()),
        }
    }

    /// Refuses rows that lie nowhere on the map.
    pub fn require_on_map(&self, x: &DMatrix<f64>) -> Result<()> {
        self.location.iter().try_for_each(|it| it.place().require_valid(x.into()))?;
        self.kernel.iter().try_for_each(|kernel| places::require_on_map(&**kernel, x.into()))
    }

    /// Whether the user has named this column as part of a place.
    pub fn is_of_place(&self, column: usize) -> bool {
        self.location.as_ref().is_some_and(|it| it.columns().contains(&column))
    }

    /// The columns of the latitude and the longitude. A function of the longitude alone would have a seam.
    pub fn sphere(&self) -> Option<Sphere> {
        let Some(Location::LatitudeLongitude([latitude, longitude])) = self.location else {
            return None;
        };
        Some(Sphere { latitude, longitude })
    }

    /// Keeps the user's kernel off the column of exposures, unless it is already.
    pub fn hide_exposure(&mut self, x: &DMatrix<f64>) {
        let Some((kernel, exposure)) = self.kernel.as_mut().zip(self.exposure) else { return };
        let others = Vec::from_iter((0..x.ncols()).filter(|&j| j != exposure));
        let is_blind = exposure >= x.ncols()
            || (kernel.validate(x.ncols()).is_ok()
                && kernel.geometry(&point(x, 0)).dimensions[exposure] == Dimension::Unseen);
        if !is_blind {
            *kernel = kernel.on_columns(&others).into();
        }
    }

    /// The model of this kernel with the mean and the transform that were named.
    pub fn model(&self, kernel: Box<dyn Kernel>) -> Model {
        let mean = self.outputs.map(Mean::PerOutput).or(self.mean).unwrap_or_default();
        // A fitted transform moves the zero of y, so it is carried along as any fixed mean is.
        let is_moved = mean == Mean::Zero && self.transform == Some(Transform::Fitted);
        let mut model = Model::new(kernel, if is_moved { Mean::Fixed(0.0) } else { mean });
        model.observation.response.transform = self.given_scale();
        model
    }

    /// An earlier kernel without the fixed terms that only widen the intervals, as each fit adds its own.
    pub fn reusable(&self, earlier: &dyn Kernel) -> Box<dyn Kernel> {
        match self.source() {
            KernelSource::User => earlier.boxed(),
            KernelSource::Library => Sum::new(
                expression::terms(earlier).into_iter().filter(|&it| !it.theta().is_empty()),
            )
            .into(),
        }
    }

    /// The scale on which the user thinks of y.
    pub fn given_scale(&self) -> FittedTransform {
        let is_log = self.transform == Some(Transform::Log);
        FittedTransform(if is_log { Map::Log } else { Map::Identity })
    }

    /// Of this many columns, those whose numbers name a level or an output and measure nothing.
    pub fn label_columns(&self, columns: usize) -> Vec<usize> {
        let of_kernel = |kernel: &dyn Kernel| expression::label_columns(kernel, columns);
        let mut labels = self.kernel.as_deref().map_or_else(|| self.categorical.clone(), of_kernel);
        labels.extend(self.outputs);
        labels.extend(self.exposure);
        labels
    }

    /// Whether the model depends on y by more than the kernel's θ, so that targets cannot share it.
    pub fn fits_targets_apart(&self) -> bool {
        let Self { transform, robust, varying_noise, .. } = *self;
        self.source() == KernelSource::Library
            || self.has_whole_numbers()
            || transform.is_some_and(|transform| transform != Transform::Identity)
            || [robust, varying_noise].contains(&Some(true))
    }

    /// The user's own kernel is approximated only by name.
    pub fn backend(&self, columns: usize, limit: MemoryLimit) -> Result<Backend> {
        let backend = Backend::new(&self.solver, columns, limit)?;
        Ok(if self.kernel.is_some() { backend } else { backend.at_any_size() })
    }
}

/// Whether a fit is to make a refinement.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Policy {
    Off,
    ByEvidence,
    /// The user asked for it by name.
    Forced,
}

/// The refinements that have a setter, with the defaults filled in.
#[derive(Debug, Clone, Copy)]
pub struct Policies {
    pub outliers: Policy,
    pub transform: Policy,
    pub varying_noise: Policy,
    pub structure: Policy,
}

impl Policies {
    pub fn new(choices: &Choices, data: &Dataset) -> Self {
        let is_default = choices.source() == KernelSource::Library;
        let policy = |asked: Option<bool>, is_suitable: bool| match asked {
            Some(true) => Policy::Forced,
            None if is_suitable && is_default => Policy::ByEvidence,
            _ => Policy::Off,
        };
        // A named mean or known noise says that the user thinks in the units of y.
        let may_transform = choices.mean.is_none() && data.noise.is_none();
        Self {
            outliers: policy(choices.robust, true),
            transform: policy(choices.transform.map(|it| it == Transform::Fitted), may_transform),
            varying_noise: policy(choices.varying_noise, true),
            structure: policy(None, choices.structure != Some(false)),
        }
    }

    pub fn seek_outliers(self) -> bool {
        self.outliers != Policy::Off
    }

    pub fn allow_any(self) -> bool {
        [self.outliers, self.transform, self.varying_noise, self.structure] != [Policy::Off; 4]
    }

    /// The refinements that the user asked for, and that the model lacks.
    pub fn unmet(self, model: &Model) -> Vec<Refinement> {
        let all = [
            (Refinement::Transform, self.transform, model.transform().kind() == Transform::Fitted),
            (Refinement::VaryingNoise, self.varying_noise, model.observation.noise.is_some()),
        ];
        let unmet =
            all.into_iter().filter(|&(_, policy, is_met)| policy == Policy::Forced && !is_met);
        unmet.map(|(refinement, ..)| refinement).collect()
    }
}
