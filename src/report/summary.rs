//! The report's fields, and how they print.

use std::fmt::{self, Display, Formatter};

use super::finding::{Bound, Finding};
use crate::model::Mean;
use crate::optimize::StopReason;
use crate::solver::Route;
use crate::text::{Number, plain, write_table};

/// A summary of a model, from [`report`](crate::GaussianProcessRegressor::report). Print it, or read
/// its fields.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Report {
    /// What the fit chose and why, in plain sentences. It is empty for the textbook model of your kernel.
    pub chosen: Vec<String>,
    /// The number of observations.
    pub rows: usize,
    /// The number of columns of x.
    pub columns: usize,
    /// The names of the columns of x. It is empty if none were given.
    pub column_names: Vec<String>,
    /// The expression of your own kernel, or the terms of the default one in words.
    pub kernel: String,
    /// The kind of mean function.
    pub mean: Mean,
    /// See [`mean_coefficients`](crate::GaussianProcessRegressor::mean_coefficients).
    pub mean_coefficients: Vec<f64>,
    /// How the covariance matrix was factorised.
    pub route: Route,
    /// The log marginal likelihood, summed over the targets.
    pub log_marginal_likelihood: f64,
    /// The kernel's hyperparameters. It leaves out the positions of levels, fixed length scales along a
    /// column of labels, and all that the default fit holds fixed.
    pub hyperparameters: Vec<FittedHyperparameter>,
    /// How the search went. `None` for a model that was only conditioned.
    pub search: Option<SearchSummary>,
    /// What a user should know.
    pub findings: Vec<Finding>,
    /// If each target has a model of its own, the reports on those after the first.
    pub other_targets: Vec<Report>,
}

/// One hyperparameter in a [`Report`].
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FittedHyperparameter {
    /// Its label, such as `Rbf.length_scale`.
    pub name: String,
    /// Its value, in the data's units.
    pub value: f64,
    /// The value times the standard error of its logarithm. `None` if it was not fitted, is at a
    /// bound, or is not determined by the data, or if the data have changed since the search.
    pub standard_error: Option<f64>,
    /// Whether it was held at its value.
    pub fixed: bool,
    /// The bound that it ended at, if any.
    pub at_bound: Option<Bound>,
}

/// The search in a [`Report`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SearchSummary {
    /// Why the search ended: the limit that cut it short, or else why its best run did.
    pub stop_reason: StopReason,
    /// The evaluations of the likelihood in all.
    pub evaluations: usize,
    /// The number of runs of the model that was chosen.
    pub starts: usize,
    /// How many of them ended within 0.1 of the best.
    pub agreeing_starts: usize,
    /// Whether priors shaped the result.
    pub priors: PriorUse,
}

/// Whether priors shaped a fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum PriorUse {
    /// No: the result is the maximum of the likelihood.
    None,
    /// Yes, those that were set on the kernel.
    Given,
    /// Yes, the weak ones of [`fit`](crate::GaussianProcessRegressor::fit), which matter only where data are few.
    Weak,
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.chosen.iter().try_for_each(|sentence| writeln!(f, "{sentence}"))?;
        if !self.chosen.is_empty() {
            writeln!(f)?;
        }
        writeln!(f, "Kernel: {}", plain(&self.kernel))?;
        writeln!(f, "Mean: {:?}{}", self.mean, plain(&self.mean_formula()))?;
        writeln!(f, "Rows: {}. Solver: {}.", self.rows, self.route)?;
        writeln!(f, "Log marginal likelihood: {:.4}", self.log_marginal_likelihood)?;
        match &self.search {
            Some(search) => writeln!(f, "{search}\n")?,
            None => writeln!(f, "The hyperparameters are as given, not fitted.\n")?,
        }
        let header = ["hyperparameter", "value", "standard error"].map(str::to_owned).to_vec();
        let rows = self.hyperparameters.iter().map(|p| {
            let error = match (p.standard_error, p.at_bound) {
                (Some(error), _) => {
                    Number(format!("{error:.1e}").parse().unwrap_or(error)).to_string()
                }
                (None, Some(_)) => "at bound".to_owned(),
                (None, None) => if p.fixed { "fixed" } else { "–" }.to_owned(),
            };
            vec![p.name.clone(), Number(p.value).to_string(), error]
        });
        write_table(f, &Vec::from_iter([header].into_iter().chain(rows)))?;
        if !self.findings.is_empty() {
            writeln!(f)?;
        }
        for finding in &self.findings {
            let mut text = String::new();
            finding.write(&self.column_names, &mut text)?;
            writeln!(f, "- {}", plain(&text))?;
        }
        (1..).zip(&self.other_targets).try_for_each(|(j, other)| write!(f, "\nTarget {j}\n{other}"))
    }
}

impl Report {
    /// Such as `, 2.5 - 0.1 speed`. It is empty unless the mean has coefficients to estimate.
    fn mean_formula(&self) -> String {
        if let Mean::PerOutput(_) = self.mean {
            let constants = self.mean_coefficients.iter();
            return constants.map(|&it| format!(", {}", Number(it))).collect();
        }
        let columns = self.columns;
        if self.mean.terms(columns) == 0 {
            return String::new();
        }
        let name = |j: usize| self.column_names.get(j).cloned().unwrap_or(format!("x{j}"));
        let products =
            (0..columns).flat_map(|i| (0..=i).map(move |j| format!("{}·{}", name(i), name(j))));
        let terms = self.mean_coefficients[1..].iter().zip((0..columns).map(name).chain(products));
        let terms = terms.map(|(c, term)| {
            format!(" {} {} {term}", if *c < 0.0 { '-' } else { '+' }, Number(c.abs()))
        });
        format!(", {}{}", Number(self.mean_coefficients[0]), String::from_iter(terms))
    }
}

impl Display for SearchSummary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let method = match self.priors {
            PriorUse::None => "maximum likelihood, without priors",
            PriorUse::Given => "maximum a posteriori, with the kernel's priors",
            PriorUse::Weak => "maximum a posteriori, with weak priors",
        };
        writeln!(f, "Fitted by {method}, in {} evaluations.", self.evaluations)?;
        write!(
            f,
            "Stopped because {}. Starts that reached this optimum: {} of {}.",
            self.stop_reason, self.agreeing_starts, self.starts
        )
    }
}
