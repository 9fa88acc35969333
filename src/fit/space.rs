//! The box of free hyperparameters that a search moves in.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::scales::{AxisScale, DefaultRanges, InputScales, LogRange, TargetScale};
use crate::error::Result;
use crate::kernel::expression;
use crate::model::Model;
use crate::parameter::{Hyperparameter, Kind, LogDensity, Prior};
use crate::posterior::Problem;

/// One entry of θ.
pub struct Axis {
    pub value: f64,
    pub kind: Kind,
    pub range: DefaultRanges,
    prior: Option<Prior>,
}

impl Axis {
    fn new(hyperparameter: &Hyperparameter, mut range: DefaultRanges) -> Self {
        let (value, LogRange { lower, upper }) = (hyperparameter.value(), range.bounds);
        range.bounds = match hyperparameter.bounds() {
            Some(given) => LogRange::new(*given.start(), *given.end()),
            None => LogRange::new(lower.min(value), upper.max(value)),
        };
        if let (AxisScale::Period { scan, .. }, Some(_)) =
            (&mut range.detail, hyperparameter.bounds())
        {
            // Generous bounds are no reason to scan far below the gaps, but low ones are.
            let shortest = range.bounds.clamp(scan.lower.min(0.01 * range.bounds.upper));
            *scan = LogRange::new(shortest, range.bounds.upper);
        }
        // A term may be of another size than y as a whole, as that of one output among several is.
        if let (Kind::Variance | Kind::Noise, Some(median)) =
            (hyperparameter.kind(), hyperparameter.prior().and_then(Prior::median))
        {
            let factor = median / range.likely.theta_at(0.5).exp();
            range.likely = LogRange::new(factor * range.likely.lower, factor * range.likely.upper);
        }
        range.likely = LogRange::new(
            range.bounds.clamp(range.likely.lower),
            range.bounds.clamp(range.likely.upper),
        );
        let prior = hyperparameter.prior().cloned();
        Self { value: range.bounds.clamp(value), kind: hyperparameter.kind(), range, prior }
    }

    /// The value for `theta`. The start and the bounds come back exactly, though exp(ln 3) ≠ 3.
    fn value_at(&self, theta: f64) -> f64 {
        let LogRange { lower, upper } = self.range.bounds;
        let value = theta.exp();
        let near = |exact: &f64| (value - exact).abs() <= 1e-12 * exact && theta == exact.ln();
        [self.value, lower, upper].into_iter().find(near).unwrap_or(value).clamp(lower, upper)
    }
}

/// One term of the kernel, and its entries of θ.
pub struct TermAxes {
    pub index: usize,
    pub axes: Range<usize>,
}

/// What each hyperparameter of a kernel is for: its name, its kind, and how many such come before it.
/// Unlike a label, that stays when a refinement swaps a radial kernel or appends a term.
fn roles(model: &Model) -> Vec<(String, Kind, usize)> {
    let mut counts = HashMap::new();
    let hyperparameters = model.kernel.hyperparameters().into_iter();
    Vec::from_iter(hyperparameters.map(|p| {
        let count = counts.entry((p.name(), p.kind())).and_modify(|count| *count += 1).or_insert(0);
        (p.name().to_owned(), p.kind(), *count)
    }))
}

/// The model with the values that were fitted for the same roles in an earlier one. Variances carry
/// over only if both have the same transform.
pub fn with_values_of(mut model: Model, earlier: &Model) -> Model {
    let has_same_units = model.transform() == earlier.transform();
    let known = roles(earlier).into_iter().zip(earlier.kernel.hyperparameters());
    let known: HashMap<_, _> =
        known.filter(|(_, p)| p.is_free() && (has_same_units || !p.is_variance())).collect();
    for (role, p) in roles(&model).iter().zip(model.kernel.hyperparameters_mut()) {
        if let Some(earlier) = known.get(role).filter(|_| p.is_free()) {
            p.set_value(earlier.value());
        }
    }
    model
}

pub struct Space {
    pub model: Model,
    pub axes: Vec<Axis>,
    pub names: Arc<[String]>,
}

impl Space {
    /// With the bounds and the likely values that the data suggest.
    pub fn new(model: Model, inputs: &InputScales, problem: &Problem) -> Result<Self> {
        let target = TargetScale::new(problem)?.size;
        let all = model.hyperparameters().into_iter().zip(inputs.default_ranges(&model, target));
        let axes = all.filter(|(p, _)| p.is_free()).map(|(p, range)| Axis::new(p, range)).collect();
        Ok(Self { axes, names: model.kernel.theta_names().into(), model })
    }

    /// θ of the model's own values, moved inside their bounds.
    pub fn start(&self) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.value.ln()).collect()
    }

    /// The same, with the values that an earlier model has for them.
    pub fn theta_like(&self, earlier: &Model) -> Vec<f64> {
        let model = with_values_of(self.model.clone(), earlier);
        self.within_bounds(&Vec::from_iter(model.free().map(|p| p.value().ln())))
    }

    pub fn bounds(&self) -> Vec<LogRange> {
        self.axes.iter().map(|axis| axis.range.bounds).collect()
    }

    pub fn within_bounds(&self, theta: &[f64]) -> Vec<f64> {
        self.values(theta).into_iter().map(f64::ln).collect()
    }

    pub fn terms(&self) -> impl Iterator<Item = TermAxes> {
        expression::terms(&*self.model.kernel).into_iter().enumerate().scan(
            0,
            |end, (index, term)| {
                let start = *end;
                *end += term.theta().len();
                Some(TermAxes { index, axes: start..*end })
            },
        )
    }

    pub fn values(&self, theta: &[f64]) -> Vec<f64> {
        self.axes.iter().zip(theta).map(|(axis, &theta)| axis.value_at(theta)).collect()
    }

    pub fn model_at(&self, theta: &[f64]) -> Model {
        let mut model = self.model.clone();
        model.free_mut().zip(self.values(theta)).for_each(|(p, value)| p.set_value(value));
        model
    }

    /// Each axis's log prior density, which is 0 without a prior.
    pub fn log_priors(&self, theta: &[f64]) -> impl Iterator<Item = LogDensity> {
        let density = |(axis, &theta): (&Axis, _)| {
            axis.prior.as_ref().map_or_else(LogDensity::default, |p| p.log_density(theta))
        };
        self.axes.iter().zip(theta).map(density)
    }

    pub fn log_prior(&self, theta: &[f64]) -> f64 {
        self.log_priors(theta).map(|density| density.value).sum()
    }
}
