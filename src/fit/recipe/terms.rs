//! The terms of the default model. All are present, and their priors shrink those that are not needed.

use nalgebra::DMatrix;

use super::outputs::Regression;
use super::priors::{LENGTH_SCALE, SIGNAL_SCALE, around, length, minor_around};
use super::priors::{NOISE_SHARE, SHORT_SHARE, scaled, starting_at};
use super::units::Units;
use super::warps::warp_of;
use super::{outputs, place};
use crate::data::column;
use crate::fit::choices::Choices;
use crate::fit::scales::InputScales;
use crate::kernel::smooth::{Axis, Labels, Rough, Smooth, Smoothness};
use crate::kernel::{BasisFunctions, Group, Slope};
use crate::kernel::{
    Categorical, Constant, Coregion, Kernel, Matern, Product, Rbf, Sum, Warp, White,
};
use crate::memory::MemoryLimit;
use crate::numerics::statistics::{distinct_in_order, spread_indices};
use crate::parameter::{Hyperparameter, Prior, fixed};

/// The length scale of a column that a kernel must ignore. Any usual one would depend on its units.
const IGNORED: f64 = 1e200;
/// The length scale of a categorical column whose levels share nothing.
const UNRELATED: f64 = 1e-3;
/// The prior median of that length scale in the smooth term, at which levels have a correlation of 0.78.
const RELATED: f64 = 2.0;
/// The pieces of each column's spline, if the budget allows.
pub(super) const PIECES: usize = 16;
const FEWEST_PIECES: usize = 3;
/// The budget of basis functions for slopes, for splines and for offsets. Their cost is np², and a
/// solver holds a few copies of their np values.
const MOST_FUNCTIONS: usize = 256;
const MOST_VALUES: u64 = 5_000_000;
const BYTES_OF_LIMIT_PER_VALUE: u64 = 256;
/// The rows for each value, on average, from which a column of numbers may have offsets.
const FEWEST_REPEATS: usize = 8;
/// More rows than this would not move a quantile or a warp.
pub(super) const MOST_ROWS: usize = 20_000;

#[derive(Clone)]
pub struct Recipe {
    /// One for each output.
    pub latents: Vec<Latent>,
    /// For each column, what would take out its skew.
    pub warps: Vec<Option<Warp>>,
    /// Offsets for the columns of numbers whose values each repeat often.
    pub repeated: Vec<BasisFunctions>,
    /// Terms that each follow a few rows that lie far from the rest.
    pub features: Vec<Box<dyn Kernel>>,
    pub(super) units: Units,
}

/// A function, with the noise of the first output that it is part of.
#[derive(Clone)]
pub struct Latent {
    pub smooth: Smooth,
    /// Factors of the smooth term that let some levels be more alike than others.
    pub positions: Vec<Categorical>,
    /// Along a single column, where the filter needs it as a term of its own.
    pub rough: Option<Box<dyn Kernel>>,
    /// In a series, what takes the place of the smooth and the rough term.
    pub trend: Vec<Box<dyn Kernel>>,
    pub shifts: Vec<Box<dyn Kernel>>,
    pub seasons: Vec<Box<dyn Kernel>>,
    pub slopes: Option<Box<dyn Kernel>>,
    pub splines: Option<Box<dyn Kernel>>,
    pub offsets: Vec<Box<dyn Kernel>>,
    /// In a series, broad bumps that let the other columns act together.
    pub interactions: Option<Box<dyn Kernel>>,
    nugget: Option<Box<dyn Kernel>>,
    loadings: Option<Coregion>,
    pub noise: Hyperparameter,
    /// The likelihood of a whole number has all the noise that it needs.
    has_noise: bool,
}

/// How many basis functions a model of this many rows may have.
pub fn affordable_functions(rows: usize, limit: MemoryLimit) -> usize {
    MOST_VALUES.min(limit.0 / BYTES_OF_LIMIT_PER_VALUE) as usize / rows
}

impl Recipe {
    /// With every value at the median of its prior, and at most `affordable` basis functions.
    pub fn new(
        choices: &Choices,
        x: &DMatrix<f64>,
        inputs: &InputScales,
        units: Units,
        affordable: usize,
    ) -> Self {
        let latents = (0..units.outputs.len()).map(|j| Latent::plain(choices, inputs, &units, j));
        let mut recipe = Self {
            latents: latents.collect(),
            warps: vec![None; x.ncols()],
            repeated: Vec::new(),
            features: Vec::new(),
            units,
        };
        if let Some(location) = &choices.location {
            recipe.latents.iter_mut().for_each(|it| place::locate(&mut it.smooth, location, x));
        }
        if choices.structure != Some(false) {
            let count = recipe.latents.len();
            (0..count).for_each(|j| recipe.add_terms(j, choices, x, affordable / count));
        }
        recipe
    }

    /// The variance of y, for a model of one output.
    pub fn variance_of_y(&self) -> f64 {
        self.units.outputs[0].size.mean_square
    }

    fn add_terms(&mut self, j: usize, choices: &Choices, x: &DMatrix<f64>, affordable: usize) {
        let (variance, latent) = (outputs::minor_variance(&self.units, j), &mut self.latents[j]);
        let mut columns = Vec::from_iter(latent.smooth.axes.iter().map(|axis| axis.column));
        let sample = x.select_rows(&spread_indices(x.nrows(), MOST_ROWS));
        let is_curve = columns.len() == 1 && choices.categorical.is_empty();
        if is_curve {
            let rough = Matern::ard(0.5, lengths(&latent.smooth, x.ncols()));
            latent.rough = Some((Constant::new(variance.clone()) * rough).into());
        } else if !columns.is_empty() {
            let rough = Rough { variance: variance.clone(), length: around(1.0, LENGTH_SCALE) };
            latent.smooth = Smooth { rough: Some(rough), ..latent.smooth.clone() }.named();
            let may_warp = columns.iter().filter(|&&j| !choices.is_of_place(j));
            may_warp.for_each(|&j| self.warps[j] = warp_of(column(&sample, j)));
        }
        columns.retain(|&j| choices.sphere().is_none_or(|it| it.longitude != j));
        // A mean that the user names is what the function must revert to.
        if choices.mean.is_none() {
            let pieces = if is_curve { 0 } else { PIECES };
            latent.add_effects(&sample, &columns, &self.warps, pieces, affordable, &variance);
        }
        latent.offsets =
            offsets_within(affordable.min(MOST_FUNCTIONS), &choices.categorical, x, &variance);
        // Outputs that are measured at the same points repeat every value.
        if choices.outputs.is_some() {
            return;
        }
        let most = (x.nrows() / FEWEST_REPEATS).min(2 * MOST_FUNCTIONS).min(affordable);
        let repeats = |&&j: &&usize| distinct_in_order(column(&sample, j)).len() <= most;
        let repeated =
            columns.iter().filter(repeats).map(|&j| BasisFunctions::numeric_offsets(x, j));
        self.repeated = repeated.filter(|functions| functions.len() <= most).collect();
    }

    /// For those of its repeated columns that are among these.
    pub fn add_numeric_offsets(&mut self, columns: &[usize]) {
        let variance = minor_around(self.variance_of_y());
        let chosen =
            self.repeated.iter().filter(|it| it.columns().iter().all(|j| columns.contains(j)));
        self.latents[0]
            .offsets
            .extend(chosen.map(|it| Group::new(it.clone(), variance.clone()).boxed()));
    }

    pub fn kernel(&self) -> Box<dyn Kernel> {
        let terms = self.latents.iter().zip(&self.units.outputs).flat_map(|(latent, output)| {
            let (signal, noise) =
                (latent.signal(self.warps.len()), White::new(latent.noise.clone()));
            let terms = match &latent.loadings {
                None => [signal.boxed(), noise.boxed()],
                Some(loadings) => {
                    let own = Coregion::new(loadings.column(), &[(output.number, 1.0)]);
                    [(signal * loadings.clone()).boxed(), (noise * own).boxed()]
                }
            };
            terms.into_iter().take(1 + usize::from(latent.has_noise))
        });
        Sum::new(terms.chain(self.features.clone())).into()
    }

    /// Takes the values of its own kernel, after a search.
    pub fn take_values(&mut self, kernel: &dyn Kernel) {
        let fitted = kernel.hyperparameters().into_iter().filter(|p| p.is_free());
        let own = self.latents.iter_mut().flat_map(Latent::free_mut);
        let of_features = self.features.iter_mut().flat_map(|term| term.hyperparameters_mut());
        let own = own.chain(of_features.filter(|p| p.is_free()));
        own.zip(fitted).for_each(|(own, fitted)| own.set_value(fitted.value()));
    }

    /// Prepares for a run after a change. Among several outputs, the tiniest variances would pin the
    /// couplings too tightly for it to move.
    pub fn raise_tiny_variances(&mut self) {
        const LEAST_SHARE_OF_MEDIAN: f64 = 1e-3;
        let coupled = self.latents.iter_mut().filter(|latent| latent.loadings.is_some());
        for p in coupled.flat_map(Latent::free_mut).filter(|p| p.is_variance()) {
            let median = p.prior().and_then(Prior::median).unwrap_or(0.0);
            p.set_value(p.value().max(LEAST_SHARE_OF_MEDIAN * median));
        }
    }

    /// With these weights, and with no more in those outputs' own terms than the regressions leave.
    pub fn with_regressions(&self, regressions: &[Regression]) -> Self {
        const LEAST_SHARE: f64 = 1e-6;
        let mut recipe = self.clone();
        for (output, unit) in self.units.outputs.iter().enumerate().skip(1) {
            let Some(regression) = regressions.iter().find(|it| it.number == unit.number) else {
                continue;
            };
            let loadings = recipe.latents[0].loadings.iter_mut();
            let couplings = loadings.flat_map(Kernel::hyperparameters_mut).skip(output - 1);
            couplings.take(1).for_each(|p| p.set_value(regression.coupling(&self.units, output)));
            let (latent, whole) = (&mut recipe.latents[output], unit.size.variance);
            let most = regression.left.max(LEAST_SHARE * whole);
            latent
                .free_mut()
                .filter(|p| p.is_variance())
                .for_each(|p| p.set_value(p.value().min(most)));
            latent.noise.set_value(latent.noise.value().min(most));
            let of_slopes = latent.slopes.iter_mut().flat_map(|term| term.hyperparameters_mut());
            of_slopes.for_each(|p| p.set_value(whole));
        }
        recipe
    }

    /// Without the short lengths and the detail by which it may be following a step, a peak or an
    /// accident, so that those show in its errors. `None` if it has no short length.
    pub fn stiffened(&self) -> Option<Self> {
        let (mut stiff, mut is_changed) = (self.clone(), false);
        let latent = &mut stiff.latents[0];
        let of_rough = latent.rough.iter_mut().flat_map(|term| term.hyperparameters_mut());
        let of_rough = of_rough.filter(|p| p.is_free() && !p.is_variance());
        for length in latent.smooth.axes.iter_mut().map(|axis| &mut axis.length).chain(of_rough) {
            let usual = length.prior().and_then(Prior::median)?;
            if length.value() < SHORT_SHARE * usual {
                length.set_value(usual);
                is_changed = true;
            }
        }
        let most = latent.noise.value().max(1e-8 * self.variance_of_y());
        let rough = latent.smooth.rough.iter_mut().map(|rough| &mut rough.variance);
        let others = latent.rough.iter_mut().chain(&mut latent.splines);
        let others = others.flat_map(|term| term.hyperparameters_mut()).filter(|p| p.is_variance());
        rough.chain(others).for_each(|p| p.set_value(p.value().min(most)));
        is_changed.then_some(stiff)
    }

    /// With at least the noise that its prior expects.
    pub fn noisier(&self) -> Self {
        let mut noisier = self.clone();
        let noise = &mut noisier.latents[0].noise;
        noise.set_value(noise.value().max(NOISE_SHARE * self.variance_of_y()));
        noisier
    }

    /// The same priors for a y of another size.
    pub fn in_units(&self, units: Units) -> Self {
        let mut latents = self.latents.clone();
        for (j, latent) in latents.iter_mut().enumerate() {
            let [old, new] = [&self.units, &units].map(|it| it.outputs[j].size.mean_square);
            let noise = starting_at(latent.noise.value() * (new / old), units.noise(j));
            latent.free_mut().filter(|p| p.is_variance()).for_each(|p| *p = scaled(p, new / old));
            if latent.trend.is_empty() {
                latent.noise = noise;
            }
            let loadings = std::mem::replace(&mut latent.loadings, outputs::loadings(&units, j));
            let couplings = latent.loadings.iter_mut().flat_map(|it| it.hyperparameters_mut());
            let fitted = loadings.iter().flat_map(|it| it.hyperparameters());
            couplings.zip(fitted).for_each(|(own, fitted)| own.set_value(fitted.value()));
        }
        let (mut features, factor) =
            (self.features.clone(), units.outputs[0].size.mean_square / self.variance_of_y());
        let of_features = features.iter_mut().flat_map(|term| term.hyperparameters_mut());
        of_features.filter(|p| p.is_variance()).for_each(|p| *p = scaled(p, factor));
        Self { latents, units, features, ..self.clone() }
    }
}

/// The offsets of each of these columns. Those with the fewest levels get the budget of basis
/// functions, and the others stay in the kernel.
fn offsets_within(
    mut budget: usize,
    columns: &[usize],
    x: &DMatrix<f64>,
    variance: &Hyperparameter,
) -> Vec<Box<dyn Kernel>> {
    let mut all = Vec::from_iter(columns.iter().map(|&j| (j, BasisFunctions::offsets(x, j))));
    all.sort_by_key(|(_, functions)| functions.len());
    Vec::from_iter(all.into_iter().map(
        |(j, functions)| match budget.checked_sub(functions.len()) {
            Some(left) => {
                budget = left;
                Group::new(functions, variance.clone()).boxed()
            }
            None => offsets(j, variance.clone()),
        },
    ))
}

/// An offset for each level, as a kernel.
fn offsets(column: usize, variance: Hyperparameter) -> Box<dyn Kernel> {
    (Constant::new(variance) * Categorical::new(column).with_length_scale(fixed(UNRELATED))).into()
}

/// A length scale for each of this many columns.
fn lengths(smooth: &Smooth, columns: usize) -> Vec<Hyperparameter> {
    let mut lengths = vec![fixed(IGNORED); columns];
    smooth.axes.iter().for_each(|axis| lengths[axis.column] = axis.length.clone());
    lengths
}

impl Latent {
    /// That of output j, with a Matérn 5/2 kernel and offsets of levels.
    fn plain(choices: &Choices, inputs: &InputScales, units: &Units, j: usize) -> Self {
        let variance = match units.column {
            Some(_) => outputs::variance(units, j),
            None => around(units.outputs[j].size.mean_square, SIGNAL_SCALE),
        };
        let axes = (0..inputs.columns.len()).filter_map(|column| {
            let length = length(inputs, column)?;
            Some(Axis { column, length, warp: None })
        });
        // Rows differ in most of many columns, so each must part them less.
        let related = RELATED * (0.5 * choices.categorical.len() as f64).max(1.0).sqrt();
        let labels = |&column: &usize| Labels { column, length: around(related, LENGTH_SCALE) };
        let smooth = Smooth {
            smoothness: Smoothness::Matern,
            variance: variance.clone(),
            axes: axes.collect(),
            place: None,
            labels: choices.categorical.iter().map(labels).collect(),
            rough: None,
        };
        Self {
            smooth: smooth.named(),
            positions: Vec::new(),
            rough: None,
            slopes: None,
            splines: None,
            offsets: choices.categorical.iter().map(|&j| offsets(j, variance.clone())).collect(),
            trend: Vec::new(),
            shifts: Vec::new(),
            seasons: Vec::new(),
            interactions: None,
            nugget: outputs::nugget(units, j, inputs),
            loadings: outputs::loadings(units, j),
            noise: units.noise(j),
            has_noise: !choices.has_whole_numbers(),
        }
    }

    /// The slopes of these columns, and their splines of up to this many pieces.
    pub(super) fn add_effects(
        &mut self,
        x: &DMatrix<f64>,
        columns: &[usize],
        warps: &[Option<Warp>],
        pieces: usize,
        affordable: usize,
        variance: &Hyperparameter,
    ) {
        let group = |functions: BasisFunctions| {
            (functions.len() > 0).then(|| Group::new(functions, variance.clone()).boxed())
        };
        let raw = columns.iter().map(|&column| Slope { column, warp: None });
        let warped =
            raw.clone().filter_map(|it| Some(Slope { warp: Some(warps[it.column]?), ..it }));
        let (slopes, budget) = (Vec::from_iter(raw.chain(warped)), affordable.min(MOST_FUNCTIONS));
        self.slopes =
            (slopes.len() <= budget).then(|| group(BasisFunctions::slopes(x, &slopes))).flatten();
        let pieces = pieces.min(budget / columns.len().max(1));
        self.splines = (pieces >= FEWEST_PIECES)
            .then(|| group(BasisFunctions::splines(x, columns, pieces)))
            .flatten();
    }

    pub fn has_numeric_offsets(&self) -> bool {
        self.offsets
            .iter()
            .filter_map(|term| Group::of(&**term))
            .any(|it| it.functions().label_column().is_none())
    }

    /// A factor that gives these levels positions.
    pub fn positioned(column: usize, levels: &[f64], coordinates: &[f64]) -> Categorical {
        let factor = Categorical::new(column).with_length_scale(fixed(IGNORED));
        factor.with_positions(levels, coordinates.iter().copied())
    }

    /// The smooth term in public kernels where they can say it, as the exact solvers know those.
    fn smooth_factors(&self, columns: usize) -> Vec<Box<dyn Kernel>> {
        let Smooth { smoothness, variance, axes, place, labels, rough } = &self.smooth;
        if rough.is_some() || place.is_some() || axes.iter().any(|axis| axis.warp.is_some()) {
            return vec![self.smooth.boxed()];
        }
        let radial = match smoothness {
            Smoothness::Matern => Matern::ard(2.5, lengths(&self.smooth, columns)).boxed(),
            Smoothness::Rbf => Rbf::ard(lengths(&self.smooth, columns)).boxed(),
        };
        let factors = [Constant::new(variance.clone()).boxed(), radial];
        factors.into_iter().chain(labels.iter().map(Labels::kernel)).collect()
    }

    fn signal(&self, columns: usize) -> Sum {
        let mut factors = self.smooth_factors(columns);
        factors.extend(self.positions.iter().map(Kernel::boxed));
        let smooth =
            if factors.len() == 1 { factors.remove(0) } else { Product::new(factors).into() };
        let Self { rough, trend, shifts, seasons, slopes, splines, offsets, interactions, .. } =
            self;
        let of_time = rough.iter().chain(trend).chain(shifts).chain(seasons);
        let others = of_time.chain(slopes).chain(splines).chain(offsets).chain(interactions);
        let smooth = trend.is_empty().then_some(smooth);
        Sum::new(smooth.into_iter().chain(others.chain(&self.nugget).cloned()))
    }

    /// In the order of the kernel.
    pub fn free_mut(&mut self) -> impl Iterator<Item = &mut Hyperparameter> {
        let Self { smooth, positions, rough, trend, shifts, seasons, slopes, splines, .. } = self;
        let mut all = if trend.is_empty() { smooth.hyperparameters_mut() } else { Vec::new() };
        let of_time = rough.iter_mut().chain(trend).chain(shifts).chain(seasons);
        let others = of_time.chain(slopes).chain(splines).chain(&mut self.offsets);
        let others = others.chain(&mut self.interactions);
        all.extend(positions.iter_mut().flat_map(Kernel::hyperparameters_mut));
        all.extend(others.chain(&mut self.nugget).flat_map(|term| term.hyperparameters_mut()));
        all.extend(self.loadings.iter_mut().flat_map(Kernel::hyperparameters_mut));
        all.into_iter().chain(self.has_noise.then_some(&mut self.noise)).filter(|p| p.is_free())
    }
}
