//! The record of a search.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use super::refinement::Refinement;
use crate::optimize::StopReason;
use crate::text::{Number, write_table};

/// One evaluation of the likelihood during a fit.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub(crate) names: Arc<[String]>,
    pub(crate) refinement: Option<Refinement>,
    pub(crate) start: usize,
    pub(crate) iteration: usize,
    pub(crate) accepted: bool,
    pub(crate) values: Vec<f64>,
    pub(crate) outcome: Option<Outcome>,
}

/// What a successful evaluation found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outcome {
    pub log_marginal_likelihood: f64,
    pub gradient_norm: f64,
}

impl Step {
    /// The start that it belongs to. Start 0 is the kernel's own values, unless the data were so
    /// many that a search on a sample chose it. Those from edits of the best optimum come last.
    #[must_use]
    pub fn start(&self) -> usize {
        self.start
    }

    /// The refinement that its run was trying out, or `None` for the base model or your own.
    #[must_use]
    pub fn refinement(&self) -> Option<Refinement> {
        self.refinement
    }

    /// The steps accepted since that start, this one included.
    #[must_use]
    pub fn iteration(&self) -> usize {
        self.iteration
    }

    /// Whether the optimiser moved here. The line search's other trials were not accepted.
    #[must_use]
    pub fn accepted(&self) -> bool {
        self.accepted
    }

    /// The labels of the free hyperparameters, such as `Rbf.length_scale`.
    #[must_use]
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Their values, in their own units.
    #[must_use]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The log marginal likelihood, without any prior. It is −∞ for a trial that failed.
    #[must_use]
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.outcome.map_or(f64::NEG_INFINITY, |outcome| outcome.log_marginal_likelihood)
    }

    /// The largest entry of the objective's gradient with respect to θ, leaving out those that push
    /// against a bound. It is ∞ for a trial that failed.
    #[must_use]
    pub fn gradient_norm(&self) -> f64 {
        self.outcome.map_or(f64::INFINITY, |outcome| outcome.gradient_norm)
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (likelihood, norm) = (self.log_marginal_likelihood(), self.gradient_norm());
        self.refinement.iter().try_for_each(|refinement| write!(f, "{refinement}, "))?;
        write!(
            f,
            "start {}, step {}: LML {likelihood:.4}, gradient {norm:.1e}",
            self.start, self.iteration
        )?;
        self.names
            .iter()
            .zip(&self.values)
            .try_for_each(|(name, &value)| write!(f, ", {name} {}", Number(value)))
    }
}

/// The path from one start.
///
/// It prints as a table of the accepted steps, whose row 0 is the start. With `{:#}` it prints every
/// evaluation.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Trajectory {
    pub(crate) evaluations: Vec<Step>,
}

impl Trajectory {
    /// The labels of the free hyperparameters. There are none if nothing was evaluated.
    #[must_use]
    pub fn names(&self) -> &[String] {
        self.evaluations.first().map_or(&[], Step::names)
    }

    /// The refinement that it was trying out, or `None` for the base model or your own.
    #[must_use]
    pub fn refinement(&self) -> Option<Refinement> {
        self.evaluations.first()?.refinement
    }

    /// The start and the accepted steps.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.evaluations.iter().filter(|step| step.accepted)
    }

    /// Every evaluation, in order.
    #[must_use]
    pub fn evaluations(&self) -> &[Step] {
        &self.evaluations
    }
}

impl Display for Trajectory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let row = |first: String, middle: Vec<String>, last: [String; 2]| {
            [&[first], &middle[..], &last].concat()
        };
        let mut rows =
            vec![row("step".into(), self.names().to_vec(), ["LML".into(), "gradient".into()])];
        for step in self.evaluations.iter().filter(|step| step.accepted || f.alternate()) {
            rows.push(row(
                if step.accepted { step.iteration.to_string() } else { "trial".into() },
                step.values.iter().map(|&value| Number(value).to_string()).collect(),
                [
                    format!("{:.6}", step.log_marginal_likelihood()),
                    format!("{:.2e}", step.gradient_norm()),
                ],
            ));
        }
        self.refinement().iter().try_for_each(|refinement| writeln!(f, "Trying {refinement}:"))?;
        write_table(f, &rows)
    }
}

/// One start of a search, and where it led.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub(crate) trajectory: Trajectory,
    pub(crate) log_marginal_likelihood: f64,
    pub(crate) stop_reason: StopReason,
}

impl Run {
    /// Its path.
    #[must_use]
    pub fn trajectory(&self) -> &Trajectory {
        &self.trajectory
    }

    /// The log marginal likelihood where it ended.
    #[must_use]
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_marginal_likelihood
    }

    /// Why it ended.
    #[must_use]
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}
