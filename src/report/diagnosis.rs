//! Examines a model to fill in its report.

use std::f64::consts::TAU;

use faer::RowRef;

use super::curvature::{Curvature, curvature};
use super::{Bound, Finding, FittedHyperparameter, PriorUse, Report, SearchSummary};
use crate::data::column;
use crate::fit::Record;
use crate::kernel::{Hyperparameter, Kind, expression};
use crate::numerics::statistics;
use crate::optimize::StopReason;
use crate::posterior::{Estimate, Problem, winsorized_targets};
use crate::regressor::GaussianProcessRegressor;
use crate::solver::Route;

impl GaussianProcessRegressor {
    /// A summary with standard errors, and what you should know about the model.
    ///
    /// The standard errors cost two evaluations of the likelihood for each free hyperparameter, so
    /// they are computed here and not during the fit.
    #[must_use]
    pub fn report(&self) -> Report {
        let labelled =
            self.kernel().hyperparameters().into_iter().zip(expression::labels(self.kernel()));
        let mut report = Report {
            rows: self.x().nrows(),
            kernel: self.kernel().to_string(),
            mean: self.mean(),
            route: self.route(),
            log_marginal_likelihood: self.log_marginal_likelihood(),
            hyperparameters: Vec::from_iter(labelled.map(|(p, name)| FittedHyperparameter {
                name,
                value: p.value(),
                standard_error: None,
                fixed: !p.is_free(),
                at_bound: None,
            })),
            search: None,
            findings: Vec::new(),
        };
        if let Some(record) = &self.record {
            self.describe_search(record, &mut report);
            self.describe_hyperparameters(record, &mut report);
        }
        self.describe_model(&mut report.findings);
        report
    }

    fn describe_search(&self, record: &Record, report: &mut Report) {
        let priors = match self
            .kernel()
            .hyperparameters()
            .iter()
            .any(|p| p.is_free() && p.prior().is_some())
        {
            true if self.choices.automatic => PriorUse::Weak,
            true => PriorUse::Given,
            false => PriorUse::None,
        };
        let Record { stop_reason, evaluations, agreeing, .. } = *record;
        report.search = Some(SearchSummary {
            stop_reason,
            evaluations,
            starts: record.runs.len(),
            agreeing_starts: agreeing,
            priors,
        });
        if record.short_of_memory {
            report.findings.push(Finding::ShortOfMemory);
        } else if !stop_reason.converged() {
            report.findings.push(Finding::NotConverged { reason: stop_reason });
        }
        if agreeing == 1 && record.runs.len() > 2 {
            report.findings.push(Finding::StartsDisagree);
        }
        if self.data_changed {
            report.findings.push(Finding::DataChanged);
        }
    }

    fn describe_hyperparameters(&self, record: &Record, report: &mut Report) {
        let mut free = Vec::from_iter(report.hyperparameters.iter_mut().filter(|p| !p.fixed));
        for (p, bounds) in free.iter_mut().zip(&record.bounds) {
            p.fixed = bounds.lower == bounds.upper;
            let ends = [(Bound::Lower, bounds.lower), (Bound::Upper, bounds.upper)];
            p.at_bound = ends
                .into_iter()
                .find(|(_, end)| !p.fixed && (p.value / end).ln().abs() < 1e-6)
                .map(|(bound, _)| bound);
            report
                .findings
                .extend(p.at_bound.map(|bound| Finding::AtBound { name: p.name.clone(), bound }));
        }
        if self.data_changed {
            // The values are no longer at a maximum, so the curvature there means nothing.
            return;
        }
        let inside = Vec::from_iter(
            (0..free.len()).filter(|&i| !free[i].fixed && free[i].at_bound.is_none()),
        );
        let errors = match curvature(self, &inside) {
            Ok(Curvature::Measured(errors)) => errors,
            Ok(Curvature::Rough) => return blame_rounding(report),
            // Where a neighbouring θ cannot be evaluated there is nothing to claim.
            Err(_) => return,
        };
        for (&i, error) in inside.iter().zip(errors) {
            free[i].standard_error = error.map(|error| error * free[i].value);
            if error.is_none() && record.stop_reason.converged() {
                report.findings.push(Finding::Undetermined { name: free[i].name.clone() });
            }
        }
    }

    fn describe_model(&self, findings: &mut Vec<Finding>) {
        if self.explains_only_noise() {
            findings.push(Finding::OnlyNoise);
        } else {
            findings.extend(
                self.inputs_without_effect().into_iter().map(|column| Finding::NoEffect { column }),
            );
        }
        if self.has_unlike_targets() {
            findings.push(Finding::UnlikeTargets);
        }
        if self.jitter() > 0.0 {
            findings.push(Finding::Jitter { variance: self.jitter() });
        }
        if let Route::Sparse { .. } = self.route() {
            let lower = self.log_marginal_likelihood();
            let optimistic =
                Estimate::new(&self.problem.trend, &self.posterior.factor.optimistic_summary());
            let upper =
                optimistic.map_or(f64::MAX, |estimate| estimate.log_marginal_likelihood.max(lower));
            findings.push(Finding::Approximate { lower, upper });
        }
    }

    /// Whether the fit gains no more over pure noise than its hyperparameters would by chance.
    /// This also catches a length scale so short that the signal is noise by another name.
    fn explains_only_noise(&self) -> bool {
        let Problem { data, trend } = &self.problem;
        let variance = trend.winsorized(data).residuals.squared_norm_l2() / data.y.len() as f64;
        let log_density = |(row, residuals): (usize, RowRef<'_, f64>)| {
            let variance = variance.max(data.known_noise(row));
            let terms = residuals.iter().zip(&trend.scales).map(|(residual, scale)| {
                -0.5 * ((TAU * variance).ln() + residual * residual / variance) - scale.ln()
            });
            terms.sum::<f64>()
        };
        let of_noise: f64 = trend.residuals().row_iter().enumerate().map(log_density).sum();
        // A free period is the best of many frequencies, which gains about the log of their number.
        let luck = |p: &Hyperparameter| match p.kind() {
            Kind::Period { .. } => (10.0 * data.len() as f64).ln(),
            _ => 0.75,
        };
        let free = self.kernel().hyperparameters().into_iter().filter(|p| p.is_free());
        let by_chance = 1.0 + free.map(luck).sum::<f64>();
        self.record.is_some()
            && variance > 0.0
            && self.log_marginal_likelihood() < of_noise + by_chance
    }

    /// Whether some target's misfit is off the others' by an amount that matters, and by more than chance.
    fn has_unlike_targets(&self) -> bool {
        let mut quadratic_forms = self.posterior.estimate.quadratic_forms.clone();
        // A target that the mean explains exactly has none.
        quadratic_forms.retain(|misfit| *misfit > 1e-12);
        let (usual, chance) =
            (statistics::mean(&quadratic_forms), 5.0 / (self.x().nrows() as f64).sqrt());
        quadratic_forms.iter().any(|misfit| (misfit / usual).ln().abs() > 0.2 + chance)
    }

    /// The columns whose change barely moves the predictions, whatever the kernel.
    fn inputs_without_effect(&self) -> Vec<usize> {
        let rows = statistics::spread_indices(self.x().nrows(), 64);
        let sample = self.x().select_rows(&rows);
        let noise = statistics::mean(&Vec::from_iter(
            rows.iter().map(|&row| self.posterior.diagonal.entries[row].noise),
        ));
        let y = winsorized_targets(&self.problem.data);
        let negligible = |target: usize| {
            let variation = statistics::deviation(column(&y, target));
            let noise = noise.sqrt() * self.target_scales()[target];
            (0.25 * noise).min(0.03 * variation).max(1e-4 * variation)
        };
        let negligible = Vec::from_iter((0..self.y().ncols()).map(negligible));
        let Some(usual) = (sample.ncols() > 1).then(|| self.predict_means(&sample).ok()).flatten()
        else {
            return Vec::new();
        };
        let without_effect = |&j: &usize| {
            // Swapping each value for the far end of its range shows even an input that is rarely set.
            let (least, greatest) = (self.x().column(j).min(), self.x().column(j).max());
            let mut moved = sample.clone();
            moved
                .column_mut(j)
                .apply(|x| *x = if *x - least < greatest - *x { greatest } else { least });
            self.predict_means(&moved).is_ok_and(|means| {
                let change = means - &usual;
                negligible.iter().enumerate().all(|(t, negligible)| {
                    statistics::spread_about(0.0, column(&change, t)) <= 2.0 * negligible
                })
            })
        };
        (0..sample.ncols()).filter(without_effect).collect()
    }
}

/// On a rough likelihood, rounding error is why the gains ceased and why the starts ended apart.
fn blame_rounding(report: &mut Report) {
    report.findings.retain(|finding| *finding != Finding::StartsDisagree);
    if let Some(search) = report.search.as_mut().filter(|search| search.stop_reason.converged()) {
        search.stop_reason = StopReason::RoundingLimit;
        report.findings.push(Finding::RoundingError);
    }
}
