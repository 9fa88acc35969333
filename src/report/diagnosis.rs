//! Examines a model to fill in its report.

use super::curvature::{Curvature, curvature};
use super::explanation::{explain, listed};
use super::finding::{Bound, Finding};
use super::relevance::{explains_only_noise, inputs_without_effect};
use super::summary::{FittedHyperparameter, PriorUse, Report, SearchSummary};
use crate::fit::{Fitted, KernelSource, Policies, Record, Symptom, is_small, symptoms};
use crate::numerics::statistics;
use crate::optimize::StopReason;
use crate::posterior::Posterior;
use crate::regressor::GaussianProcessRegressor;
use crate::solver::{Accuracy, Route, Summary};

impl GaussianProcessRegressor {
    /// A summary with standard errors, and what you should know about the model.
    ///
    /// The standard errors cost two evaluations of the likelihood for each free hyperparameter, and
    /// the tests of your own kernel's residuals cost a few more. To read only
    /// a value, [`hyperparameter`](Self::hyperparameter) costs nothing.
    #[must_use]
    pub fn report(&self) -> Report {
        let mut reports = Vec::from_iter(self.parts.iter().map(|part| describe(part, self)));
        let mut report = reports.remove(0);
        if !report.findings.contains(&Finding::OnlyNoise) {
            let mut irrelevant = inputs_without_effect(&Vec::from_iter(self.posteriors()));
            irrelevant.retain(|&column| self.choices.exposure != Some(column));
            report
                .findings
                .extend(irrelevant.into_iter().map(|column| Finding::NoEffect { column }));
        }
        Report {
            log_marginal_likelihood: self.log_marginal_likelihood(),
            other_targets: reports,
            ..report
        }
    }
}

fn describe(
    Fitted { posterior, record, changes }: &Fitted,
    gp: &GaussianProcessRegressor,
) -> Report {
    let (model, choices) = (&posterior.model, &gp.choices);
    let labelled =
        model.kernel.hyperparameters().into_iter().zip(model.labels_with(&choices.column_names));
    let mut report = Report {
        chosen: explain(posterior, record.as_deref(), gp),
        rows: posterior.data().len(),
        columns: posterior.data().x.ncols(),
        column_names: choices.column_names.0.clone(),
        kernel: match choices.source() {
            KernelSource::User => model.kernel.to_string(),
            KernelSource::Library => {
                super::terms::describe(&*model.kernel, &posterior.data().x, &choices.column_names)
            }
        },
        mean: model.mean,
        mean_coefficients: posterior.mean_coefficients(),
        route: posterior.factor().route(),
        log_marginal_likelihood: posterior.log_likelihood(),
        hyperparameters: Vec::from_iter(labelled.map(|(p, name)| FittedHyperparameter {
            name,
            value: p.value(),
            standard_error: None,
            fixed: !p.is_free(),
            at_bound: None,
        })),
        search: None,
        findings: Vec::new(),
        other_targets: Vec::new(),
    };
    let is_normal = posterior.data().sites.is_empty();
    if let Some(record) = record {
        let priors = match (model.free().any(|p| p.prior().is_some()), choices.source()) {
            (false, _) => PriorUse::None,
            (true, KernelSource::User) => PriorUse::Given,
            (true, KernelSource::Library) => PriorUse::Weak,
        };
        describe_search(record, priors, &mut report);
        describe_bounds(record, &mut report);
        if changes.since_search > 0 {
            // The values are no longer at a maximum, so the curvature there means nothing.
            report.findings.push(Finding::DataChanged);
        } else {
            // A report of the default fit must not take longer than the fit.
            let is_quick = is_small(posterior) && 2 * model.free().count() <= record.evaluations;
            if is_quick || choices.source() == KernelSource::User {
                describe_curvature(posterior, record, &mut report);
            }
            if choices.source() == KernelSource::User && posterior.targets() == 1 && is_normal {
                report
                    .findings
                    .extend(symptoms(posterior, choices).into_iter().flatten().map(finding));
            }
        }
        if is_normal && explains_only_noise(posterior) {
            report.findings.push(Finding::OnlyNoise);
        }
    }
    describe_posterior(posterior, &mut report.findings);
    let unmet = Policies::new(choices, posterior.data()).unmet(model).into_iter();
    report.findings.extend(unmet.map(|refinement| Finding::NotApplied { refinement }));
    let mut listed = listed(model, posterior.data().x.ncols()).into_iter();
    // What the default kernel holds fixed is part of how it is built, and says nothing of the data.
    let lists_fixed = choices.source() == KernelSource::User;
    report.hyperparameters.retain(|p| listed.next().unwrap_or(true) && (lists_fixed || !p.fixed));
    // These advise a change to one value of the kernel, so it must be the user's and in the table.
    report.findings.retain(|finding| match finding {
        Finding::Undetermined { name } | Finding::AtBound { name, .. } => {
            choices.source() == KernelSource::User
                && report.hyperparameters.iter().any(|p| p.name == *name)
        }
        _ => true,
    });
    report
}

fn finding(symptom: Symptom) -> Finding {
    match symptom {
        Symptom::Outliers(rows) => Finding::Outliers { rows },
        Symptom::Skew => Finding::Skew,
        Symptom::VaryingNoise => Finding::VaryingNoise,
        Symptom::Trend => Finding::Trend,
        Symptom::Season(period) => Finding::Season { period },
    }
}

fn describe_search(record: &Record, priors: PriorUse, report: &mut Report) {
    let Record { stop_reason, evaluations, starts, agreeing: agreeing_starts, .. } = *record;
    report.search =
        Some(SearchSummary { stop_reason, evaluations, starts, agreeing_starts, priors });
    if record.short_of_memory {
        report.findings.push(Finding::ShortOfMemory);
    } else if !stop_reason.converged() {
        report.findings.push(Finding::NotConverged { reason: stop_reason });
    }
    if agreeing_starts == 1 && starts > 2 {
        report.findings.push(Finding::StartsDisagree);
    }
}

fn describe_bounds(record: &Record, report: &mut Report) {
    for (p, bounds) in report.hyperparameters.iter_mut().filter(|p| !p.fixed).zip(&record.bounds) {
        p.fixed = bounds.lower == bounds.upper;
        let ends = [(Bound::Lower, bounds.lower), (Bound::Upper, bounds.upper)];
        let reached =
            ends.into_iter().find(|(_, end)| !p.fixed && (p.value / end).ln().abs() < 1e-6);
        p.at_bound = reached.map(|(bound, _)| bound);
        report
            .findings
            .extend(p.at_bound.map(|bound| Finding::AtBound { name: p.name.clone(), bound }));
    }
}

fn describe_curvature(posterior: &Posterior, record: &Record, report: &mut Report) {
    let all = report.hyperparameters.iter_mut().zip(posterior.model.hyperparameters());
    let mut free = Vec::from_iter(all.filter(|(_, p)| p.is_free()).map(|(shown, _)| shown));
    let inside =
        Vec::from_iter((0..free.len()).filter(|&i| !free[i].fixed && free[i].at_bound.is_none()));
    // The optimum is that of the rows that were searched on.
    let copies = Some(copies(posterior)).filter(|copies| !copies.is_empty());
    let searched = copies.and_then(|it| posterior.with_data(posterior.data().without(&it)).ok());
    let errors = match curvature(searched.as_ref().unwrap_or(posterior), &inside) {
        Ok(Curvature::Measured(errors)) => errors,
        Ok(Curvature::Rough) => return report_rounding_limit(report),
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

/// On a rough likelihood, rounding error is why the gains ceased and why the starts ended apart.
fn report_rounding_limit(report: &mut Report) {
    report.findings.retain(|finding| *finding != Finding::StartsDisagree);
    if let Some(search) = report.search.as_mut().filter(|search| search.stop_reason.converged()) {
        search.stop_reason = StopReason::RoundingLimit;
        report.findings.push(Finding::RoundingError);
    }
}

/// Whole numbers are often equal by chance.
fn copies(posterior: &Posterior) -> Vec<usize> {
    if posterior.response().outcome.is_some() { Vec::new() } else { posterior.data().copies() }
}

fn describe_posterior(posterior: &Posterior, findings: &mut Vec<Finding>) {
    let rows = copies(posterior);
    findings.extend((!rows.is_empty()).then_some(Finding::CopiedRows { rows }));
    findings.extend(has_unlike_targets(posterior).then_some(Finding::UnlikeTargets));
    findings.extend(
        (posterior.jitter() > 0.0).then(|| Finding::Jitter { variance: posterior.jitter() }),
    );
    let likelihood = |summary: &Summary| posterior.log_likelihood_of(summary);
    let accuracy = posterior.factor().accuracy(&posterior.system());
    if let Some(Accuracy::UpperBound(summary)) = &accuracy {
        let lower = posterior.log_likelihood();
        let upper = likelihood(summary).map_or(f64::MAX, |upper| upper.max(lower));
        findings.push(Finding::Approximate { lower, upper });
    }
    if let Route::Neighbors { neighbors } = posterior.factor().route() {
        let change = match &accuracy {
            Some(Accuracy::Doubling { before, after }) => {
                likelihood(after).zip(likelihood(before)).map(|(after, before)| after - before)
            }
            _ => None,
        };
        findings.push(Finding::Neighbors { neighbors, change, rows: posterior.data().len() });
    }
}

/// Whether the kernel fits some target more loosely than the others, by an amount that matters and
/// by more than chance.
fn has_unlike_targets(posterior: &Posterior) -> bool {
    let residuals = posterior.problem.trend.winsorized_residuals(posterior.transformed_data());
    let forms = posterior.factorization().estimate.quadratic_forms.iter().zip(residuals.col_iter());
    let forms =
        Vec::from_iter(forms.filter(|(_, left)| left.norm_max() > 0.0).map(|(form, _)| *form));
    let (usual, chance) = (statistics::mean(&forms), 5.0 / (residuals.nrows() as f64).sqrt());
    forms.iter().any(|form| (form / usual).ln().abs() > 0.2 + chance)
}
