//! Starts that look for signal in what the best fit so far calls noise.
//!
//! Drawn starts favour a smooth function with much noise. They miss variation that is fast against
//! a column's spread, as within clusters, and a weak cycle beside a stronger signal.

use super::choices::KernelSource;
use super::objective::{Objective, Position};
use super::periodogram::best_peaks;
use super::scales::{AxisScale, ColumnScale};
use super::space::{Axis, TermAxes};
use crate::kernel::{Kind, expression};
use crate::numerics::matrix::column;
use crate::numerics::statistics::median;
use crate::solver::Workspace;

/// Each length is tried at these multiples of its column's median gap.
const GAPS: [f64; 4] = [4.0, 16.0, 64.0, 256.0];

/// Each edit costs an evaluation, so only this many of a term's lengths are edited alone.
const MOST_LENGTHS: usize = 16;
/// The default fit has further models to try, and its lengths start in the right region.
const MOST_DEFAULT_LENGTHS: usize = 2;

/// A correlation of the residuals counts if it is this many standard errors beyond chance.
const SIGNIFICANT: f64 = 3.5;

/// A length of this many deviations leaves its column almost no effect.
const IRRELEVANT_LENGTH: f64 = 300.0;

/// Residuals are also taken at these multiples of the noise, which free a cycle that another term
/// has absorbed.
const MORE_NOISE: [f64; 2] = [1e2, 1e4];

/// Each period is tried at this many peaks of those residuals' periodograms.
const PEAKS: usize = 3;

/// Makes starts by changing one term of the kernel at an optimum.
pub struct Edits<'a> {
    pub objective: Objective<'a>,
    pub optimum: &'a Position,
}

/// What a fit leaves of the first target.
struct ScaledResiduals {
    /// Each residual over the deviation of its row's noise.
    standardized: Vec<f64>,
    /// The median noise variance.
    variance: f64,
}

impl ScaledResiduals {
    /// The correlation of neighbours along a column, in standard errors.
    fn lag_one_correlation(&self, x: &[f64]) -> f64 {
        let (mut rows, values) = (Vec::from_iter(0..x.len()), &self.standardized);
        rows.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
        let products: f64 = rows.windows(2).map(|pair| values[pair[0]] * values[pair[1]]).sum();
        let squares: f64 = values.iter().map(|value| value * value).sum();
        (products / squares * (x.len() as f64).sqrt()).max(0.0)
    }
}

/// An axis that is a length, and the correlation of the residuals along its column.
struct Length {
    axis: usize,
    scale: ColumnScale,
    correlation: f64,
}

impl Edits<'_> {
    /// The most likely start with other lengths, and the most likely with another period.
    pub fn starts(&self, workspace: &mut Workspace) -> Vec<Vec<f64>> {
        let residuals = self.residuals(1.0, workspace);
        let lengths =
            residuals.as_ref().map_or_else(Vec::new, |residuals| self.other_lengths(residuals));
        let families = [lengths, self.other_periods(residuals, workspace)];
        let best = |family| self.objective.rank(family, workspace).into_iter().next();
        families.into_iter().filter_map(best).collect()
    }

    fn axes(&self) -> &[Axis] {
        &self.objective.space.axes
    }

    /// Each length alone, and all those of a term together.
    fn other_lengths(&self, residuals: &ScaledResiduals) -> Vec<Vec<f64>> {
        let is_default = self.objective.source == KernelSource::Library;
        let most = if is_default { MOST_DEFAULT_LENGTHS } else { MOST_LENGTHS };
        let mut starts = Vec::new();
        for term in self.objective.space.terms() {
            let ranked = self.ranked_lengths(residuals, &term);
            starts.extend(self.with_relevant_columns_only(&ranked));
            let is_alone = |change: &&[(usize, f64)]| {
                ranked.iter().take(most).any(|it| it.axis == change[0].0)
            };
            for gaps in GAPS {
                let changes = Vec::from_iter(term.axes.clone().filter_map(|i| {
                    let AxisScale::Length { scale, .. } = self.axes()[i].range.detail else {
                        return None;
                    };
                    let (now, length) = (self.optimum.theta[i].exp(), gaps * scale.gap);
                    // A length below the gap acts as noise, so any longer one is worth a try.
                    let is_new = now > 2.0 * length || now < scale.gap;
                    (is_new && length < scale.deviation).then(|| (i, length.ln()))
                }));
                let together = (changes.len() > 1).then_some(&changes[..]);
                for changes in changes.chunks(1).filter(is_alone).chain(together) {
                    let mut theta = self.optimum.theta.clone();
                    changes.iter().for_each(|&(i, length)| theta[i] = length);
                    starts.extend(self.taking_over_noise(residuals, theta, &term));
                }
            }
        }
        starts
    }

    /// The term's lengths, first those along whose columns the residuals are most correlated.
    fn ranked_lengths(&self, residuals: &ScaledResiduals, term: &TermAxes) -> Vec<Length> {
        let lengths = term.axes.clone().filter_map(|axis| match self.axes()[axis].range.detail {
            AxisScale::Length { column, scale } => Some((axis, column, scale)),
            _ => None,
        });
        let (has_choice, x) = (lengths.clone().count() > 1, &self.objective.problem.data.x);
        let mut lengths = Vec::from_iter(lengths.map(|(axis, column, scale)| {
            let along = |j| residuals.lag_one_correlation(x.column(j).as_slice());
            Length { axis, scale, correlation: column.filter(|_| has_choice).map_or(0.0, along) }
        }));
        lengths.sort_by(|a, b| b.correlation.total_cmp(&a.correlation));
        lengths
    }

    /// Starts in which only the columns with correlated residuals have an effect. Among many
    /// irrelevant columns no two rows are near, so changing one length alone gains nothing.
    fn with_relevant_columns_only(&self, ranked: &[Length]) -> Vec<Vec<f64>> {
        let relevant = ranked.iter().take_while(|length| length.correlation > SIGNIFICANT).count();
        let start = |gaps: f64| {
            let mut theta = self.objective.space.start();
            for (rank, Length { axis, scale, .. }) in ranked.iter().enumerate() {
                let long = IRRELEVANT_LENGTH * scale.deviation;
                theta[*axis] =
                    if rank < relevant { (gaps * scale.gap).min(long) } else { long }.ln();
            }
            self.objective.space.within_bounds(&theta)
        };
        GAPS.into_iter().filter(|_| relevant > 0).map(start).collect()
    }

    /// Each period at the residuals' peaks.
    fn other_periods(
        &self,
        at_optimum: Option<ScaledResiduals>,
        workspace: &mut Workspace,
    ) -> Vec<Vec<f64>> {
        let mut starts = Vec::new();
        if !self.axes().iter().any(|axis| matches!(axis.kind, Kind::Period { .. })) {
            return starts;
        }
        let noisier = MORE_NOISE.into_iter().filter_map(|noise| self.residuals(noise, workspace));
        for residuals in at_optimum.into_iter().chain(noisier) {
            let peaks = best_peaks(self.objective, &residuals.standardized);
            for term in self.objective.space.terms() {
                for i in term.axes.clone() {
                    let unused = peaks[i]
                        .iter()
                        .filter(|peak| peak.is_significant && !self.has_period(peak.period));
                    for peak in unused.take(PEAKS) {
                        let mut theta = self.optimum.theta.clone();
                        theta[i] = peak.period.ln();
                        starts.extend(self.as_coherent_cycle(&residuals, theta, &term));
                    }
                }
            }
        }
        starts
    }

    /// Whether some period drifts from this one by less than a tenth of a cycle over the data.
    fn has_period(&self, period: f64) -> bool {
        self.axes().iter().zip(&self.optimum.theta).any(|(axis, theta)| match axis.range.detail {
            AxisScale::Period { extent, .. } => {
                (extent / period - extent / theta.exp()).abs() < 0.1
            }
            _ => false,
        })
    }

    /// Starts that make `term` a coherent cycle with long length scales. One changes only those. The
    /// others also reset its shapes and lower the noise.
    fn as_coherent_cycle(
        &self,
        residuals: &ScaledResiduals,
        mut theta: Vec<f64>,
        term: &TermAxes,
    ) -> Vec<Vec<f64>> {
        let mut plain = theta.clone();
        for i in term.axes.clone() {
            let likely = self.axes()[i].range.likely;
            match self.axes()[i].kind {
                Kind::Length { .. } => [theta[i], plain[i]] = [(10.0 * likely.upper).ln(); 2],
                Kind::Shape | Kind::Quality => plain[i] = likely.theta_at(0.5),
                _ => {}
            }
        }
        let mut starts = self.taking_over_noise(residuals, plain, term);
        starts.push(self.objective.space.within_bounds(&theta));
        starts
    }

    fn with_noise_times(&self, factor: f64, mut theta: Vec<f64>) -> Vec<f64> {
        let noises =
            self.axes().iter().zip(&mut theta).filter(|(axis, _)| axis.kind == Kind::Noise);
        noises.for_each(|(_, noise)| *noise += factor.ln());
        self.objective.space.within_bounds(&theta)
    }

    /// Starts in which `term` is to explain what was noise, so they have a tenth of that. In one the
    /// term keeps its variance, and in the other it gets the residuals'.
    fn taking_over_noise(
        &self,
        residuals: &ScaledResiduals,
        theta: Vec<f64>,
        term: &TermAxes,
    ) -> Vec<Vec<f64>> {
        let (space, theta) = (self.objective.space, self.with_noise_times(0.1, theta));
        let size = self
            .objective
            .inputs
            .mean_variance(expression::terms(&*space.model_at(&theta).kernel)[term.index]);
        let shift = (residuals.variance / size.signal).ln();
        let variance = term.axes.clone().find(|&i| self.axes()[i].kind == Kind::Variance);
        let resized = variance.filter(|_| shift.is_finite()).map(|i| {
            let mut resized = theta.clone();
            resized[i] += shift;
            space.within_bounds(&resized)
        });
        [theta].into_iter().chain(resized).collect()
    }

    /// At the optimum, with this multiple of its noise.
    fn residuals(&self, noise: f64, workspace: &mut Workspace) -> Option<ScaledResiduals> {
        let Objective { problem, space, budget, .. } = self.objective;
        if !budget.allows_more() {
            return None;
        }
        let theta = self.with_noise_times(noise, self.optimum.theta.clone());
        let model = space.model_at(&theta);
        budget.count_evaluation();
        let factorization = problem.condition(&model, &self.optimum.backend, workspace).ok()?;
        let alpha = problem.alpha(&model, &factorization);
        let noise = Vec::from_iter(factorization.diagonal.entries.iter().map(|v| v.noise));
        factorization.factor.recycle(workspace);
        // The residuals are Dα.
        let standardized = column(alpha.as_ref(), 0).iter().zip(&noise).map(|(a, d)| a * d.sqrt());
        Some(ScaledResiduals { standardized: standardized.collect(), variance: median(noise) })
    }
}
