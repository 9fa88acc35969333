//! Fits a surface to a number for each row, by Fisher scoring.
//!
//! Each of its bases has coefficients with a normal prior, whose variance follows MacKay's update. The
//! same Fisher information gives the evidence, by Laplace's approximation.

use std::ops::Range;

use faer::Mat;
use nalgebra::DMatrix;

use super::context::Context;
use crate::data::{column, groups};
use crate::fit::choices::Choices;
use crate::fit::scales::InputScales;
use crate::kernel::BasisFunctions;
use crate::model::{Components, Surface, SurfaceBasis, SurfaceTerm};
use crate::numerics::matrix::{self, add_lower_product, product, scale_rows};
use crate::numerics::threads::Threads;
use crate::numerics::{cholesky, triangular};

/// More rows than this would barely change a surface.
pub const MOST_ROWS: usize = 6000;
/// The functions for splines, and for the levels of each categorical column.
const MOST_FUNCTIONS: usize = 64;
/// What a surface must gain over a constant, for each of its bases. By chance each gains a half.
const PRICE_PER_BASIS: f64 = 1.0;
/// The prior variance of a basis starts here, and is drawn to it as if by this many coefficients.
const USUAL_VARIANCE: f64 = 0.5;
const PRIOR_WEIGHT: f64 = 0.3;
/// The constant has next to no prior.
const CONSTANT_VARIANCE: f64 = 100.0;
/// Scoring has converged when no value moves by the first of these, and none may move by the second.
const LEAST_MOVE: f64 = 0.02;
const LARGEST_MOVE: f64 = 3.0;
const MOST_STEPS: usize = 20;

/// The log likelihood of one row as a function of the surface's value there.
pub struct Score {
    pub likelihood: f64,
    pub slope: f64,
    pub information: f64,
}

pub struct Fit {
    pub surface: Surface,
    pub likelihood: f64,
    /// The standard error of its value at a row, on average over the rows that inform it.
    pub doubt: f64,
    /// Less the price of its bases.
    evidence: f64,
}

/// The best constant, and the best surface.
pub struct Fits {
    pub constant: Fit,
    pub varying: Option<Fit>,
}

/// What a surface may depend on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub x: &'a DMatrix<f64>,
    pub scales: &'a InputScales,
    pub choices: &'a Choices,
    pub sees_latitude: bool,
}

impl<'a> From<Context<'a>> for Inputs<'a> {
    fn from(context: Context<'a>) -> Self {
        Self {
            x: &context.data().x,
            scales: context.inputs,
            choices: context.choices,
            sees_latitude: true,
        }
    }
}

impl Inputs<'_> {
    /// Broad functions of all the columns, a spline of each, and offsets for each column of levels.
    fn bases(self, pieces: usize) -> Vec<SurfaceBasis> {
        let (x, mut scales) = (self.x, self.scales.columns.clone());
        if let Some(sphere) = self.choices.sphere() {
            scales[sphere.longitude] = None;
            scales[sphere.latitude].take_if(|_| !self.sees_latitude);
        }
        let numbers = Vec::from_iter((0..x.ncols()).filter(|&j| scales[j].is_some()));
        let pieces = pieces.min(MOST_FUNCTIONS / numbers.len().max(1));
        let splines = (pieces > 0).then(|| BasisFunctions::splines(x, &numbers, pieces));
        let labels = self.choices.label_columns(x.ncols());
        let has_few_levels =
            |&j: &usize| labels.contains(&j) && groups(column(x, j)).len() <= MOST_FUNCTIONS;
        let offsets = (0..x.ncols()).filter(has_few_levels).map(|j| BasisFunctions::offsets(x, j));
        let functions = splines.into_iter().chain(offsets).filter(|it| it.len() > 0);
        let deviations = Vec::from_iter(scales.iter().map(|scale| scale.map(|it| it.deviation)));
        let components = Components::new(x, &deviations).map(SurfaceBasis::Components);
        components.into_iter().chain(functions.map(SurfaceBasis::Functions)).collect()
    }
}

impl Fits {
    /// `score` takes a row's place in `rows`, and the value there. Each column gets this many pieces.
    pub fn new(
        inputs: Inputs<'_>,
        rows: &[usize],
        pieces: usize,
        score: impl Fn(usize, f64) -> Score,
    ) -> Option<Self> {
        let x = &inputs.x.select_rows(rows);
        let constant = Design::new(&[], x).fit(&score, 0.0)?;
        let fit = |bases: &[SurfaceBasis]| {
            bases.first()?;
            Design::new(bases, x).fit(&score, constant.surface.constant)
        };
        let mut bases = Inputs { x, ..inputs }.bases(pieces);
        let mut varying = fit(&bases);
        // A basis that the surface does not need would only add chance to it.
        for i in (0..bases.len()).rev() {
            let Some(best) = varying.as_ref().filter(|it| it.evidence > constant.evidence) else {
                break;
            };
            let fewer = [&bases[..i], &bases[i + 1..]].concat();
            if let Some(other) = fit(&fewer).filter(|it| it.evidence > best.evidence) {
                (bases, varying) = (fewer, Some(other));
            }
        }
        Some(Self { constant, varying })
    }

    /// The log evidence that the surface gains over the constant.
    pub fn gain(&self) -> f64 {
        self.varying.as_ref().map_or(f64::NEG_INFINITY, |fit| fit.evidence - self.constant.evidence)
    }

    pub fn best(self) -> Fit {
        self.varying.filter(|it| it.evidence > self.constant.evidence).unwrap_or(self.constant)
    }
}

struct Design<'a> {
    bases: &'a [SurfaceBasis],
    /// A constant, and then the functions of each basis, which have these places.
    functions: Mat<f64>,
    spans: Vec<Range<usize>>,
    columns: usize,
}

impl<'a> Design<'a> {
    fn new(bases: &'a [SurfaceBasis], x: &DMatrix<f64>) -> Self {
        let (mut functions, mut spans) = (Mat::ones(x.nrows(), 1), Vec::new());
        for values in bases.iter().map(|basis| basis.at(x.into())) {
            let first = functions.ncols();
            functions.resize_with(x.nrows(), first + values.ncols(), |i, k| values[(i, k - first)]);
            spans.push(first..functions.ncols());
        }
        Self { bases, functions, spans, columns: x.ncols() }
    }

    fn fit(&self, score: impl Fn(usize, f64) -> Score, start: f64) -> Option<Fit> {
        let (functions, count) = (self.functions.as_ref(), self.functions.ncols());
        let mut variances = vec![USUAL_VARIANCE; count];
        variances[0] = CONSTANT_VARIANCE;
        let mut coefficients = Mat::from_fn(count, 1, |k, _| if k == 0 { start } else { 0.0 });
        for step in 1.. {
            let values = product(functions, coefficients.as_ref());
            let scores = Vec::from_iter((0..values.nrows()).map(|i| score(i, values[(i, 0)])));
            let mut weighted = self.functions.clone();
            scale_rows(
                weighted.as_mut(),
                &Vec::from_iter(scores.iter().map(|it| it.information.sqrt())),
            );
            let mut precision = Mat::from_fn(count, count, |i, j| f64::from(i == j) / variances[i]);
            add_lower_product(precision.as_mut(), 1.0, weighted.transpose(), weighted.as_ref());
            let mut root = cholesky::factor_of(precision).ok()?;
            let mut change = product(
                functions.transpose(),
                Mat::from_fn(scores.len(), 1, |i, _| scores[i].slope).as_ref(),
            );
            (0..count).for_each(|k| change[(k, 0)] -= coefficients[(k, 0)] / variances[k]);
            triangular::solve(root.as_ref(), change.as_mut());
            let largest = product(functions, change.as_ref()).norm_max();
            let log_determinant = cholesky::log_determinant(root.as_ref());
            cholesky::invert(root.as_mut(), Threads::One);
            let determined = Vec::from_iter((0..count).map(|k| 1.0 - root[(k, k)] / variances[k]));
            if largest < LEAST_MOVE || step == MOST_STEPS {
                let likelihood: f64 = scores.iter().map(|it| it.likelihood).sum();
                let of_prior = (0..count)
                    .map(|k| coefficients[(k, 0)].powi(2) / variances[k] + variances[k].ln());
                let evidence = likelihood - 0.5 * (of_prior.sum::<f64>() + log_determinant);
                let evidence = evidence - PRICE_PER_BASIS * self.bases.len() as f64;
                let surface = self.surface(matrix::column(coefficients.as_ref(), 0));
                let information: f64 = scores.iter().map(|it| it.information).sum();
                let doubt = (determined.iter().sum::<f64>() / information).sqrt();
                return evidence.is_finite().then_some(Fit {
                    surface,
                    likelihood,
                    doubt,
                    evidence,
                });
            }
            coefficients += change * faer::Scale((LARGEST_MOVE / largest).min(1.0));
            for span in &self.spans {
                let determined: f64 = determined[span.clone()].iter().sum();
                let squares = coefficients.get(span.clone(), ..).squared_norm_l2();
                variances[span.clone()]
                    .fill((squares + PRIOR_WEIGHT * USUAL_VARIANCE) / (determined + PRIOR_WEIGHT));
            }
        }
        None
    }

    fn surface(&self, coefficients: &[f64]) -> Surface {
        let term = |(basis, span): (&SurfaceBasis, &Range<usize>)| SurfaceTerm {
            basis: basis.clone(),
            coefficients: coefficients[span.clone()].to_vec(),
        };
        Surface {
            constant: coefficients[0],
            terms: self.bases.iter().zip(&self.spans).map(term).collect(),
            columns: self.columns,
        }
    }
}
