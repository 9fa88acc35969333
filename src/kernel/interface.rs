//! The `Kernel` trait, and the slow but general methods that a kernel gets for free.

use std::any::{Any, type_name};
use std::fmt::Debug;

use dyn_clone::DynClone;

use super::markov::MarkovForm;
use super::{Columns, Geometry, Hyperparameter, Kind, Points, Power, expression};
use crate::error::{Result, require_positive, require_size};
use crate::numerics::simd::add_scaled;

/// The two parts of an observation's prior variance, or a weight for each.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Variance {
    /// k(x, x), the variance of the latent function.
    pub signal: f64,
    /// The variance of the noise on one observation at x.
    pub noise: f64,
}

/// A covariance function k(a, b).
///
/// To write one, derive `Clone` and `Debug` and implement the first four methods; then run
/// [`check`](super::check) on it. A function of distance alone is shorter and several times faster as
/// a [`Profile`](super::Profile).
///
/// ```
/// use gaussian_process::kernel::{Hyperparameter, Kernel, Kind, check};
///
/// /// Brownian motion: k(a, b) = rate · min(a, b), for times after 0.
/// #[derive(Clone, Debug)]
/// struct Brownian {
///     rate: Hyperparameter,
/// }
///
/// impl Kernel for Brownian {
///     fn value(&self, a: &[f64], b: &[f64]) -> f64 {
///         self.rate.value() * a[0].min(b[0])
///     }
///     fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
///         out[0] = self.value(a, b);
///     }
///     fn hyperparameters(&self) -> Vec<&Hyperparameter> {
///         vec![&self.rate]
///     }
///     fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
///         vec![&mut self.rate]
///     }
/// }
///
/// let kernel = Brownian { rate: Hyperparameter::new("rate", 2.0, Kind::Variance) };
/// check(&kernel, &[0.5, 1.0, 4.0])?;
/// # Ok::<(), gaussian_process::Error>(())
/// ```
///
/// # Tiles
/// Solvers call only the tile methods, from [`fill`](Self::fill) on, whose defaults loop over pairs.
/// A tile is column-major: the pair of point `i` of `a` and point `j` of `b` is at `j * a.len() + i`.
///
/// The pairwise and tile methods do no checking: they expect points of a dimension that
/// [`validate`](Self::validate) accepts, and buffers of the stated length.
pub trait Kernel: DynClone + Upcast + Any + Debug + Send + Sync {
    /// k(a, b), without noise.
    fn value(&self, a: &[f64], b: &[f64]) -> f64;

    /// Writes ∂k(a, b)/∂ ln p for every hyperparameter p, fixed ones included.
    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]);

    /// Every hyperparameter, in the order that the expression is written.
    fn hyperparameters(&self) -> Vec<&Hyperparameter>;

    /// The same hyperparameters, in the same order.
    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter>;

    /// The name in printed expressions and saved models: by default, the type's.
    fn name(&self) -> &str {
        short_name(type_name::<Self>())
    }

    /// Numbers that define the kernel but are never fitted, to be printed and saved.
    fn settings(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Checks the settings, and that the kernel suits inputs with this many columns.
    ///
    /// # Errors
    /// Whatever is wrong. Hyperparameters need no check here.
    fn validate(&self, _columns: usize) -> Result<()> {
        Ok(())
    }

    /// The variance of the noise on an observation at `a`. It belongs to the observation, not to
    /// the place: two observations at one point do not share it.
    fn noise(&self, _a: &[f64]) -> f64 {
        0.0
    }

    /// Writes the derivatives of [`noise`](Self::noise), as [`derivatives`](Self::derivatives) does.
    fn noise_derivatives(&self, _a: &[f64], out: &mut [f64]) {
        out.fill(0.0);
    }

    /// θ: the logarithms of the free hyperparameters.
    fn theta(&self) -> Vec<f64> {
        self.hyperparameters().iter().filter(|p| p.is_free()).map(|p| p.value().ln()).collect()
    }

    /// A unique label for each entry of θ, such as `Rbf.length_scale`, or `Rbf#2.length_scale` where
    /// the expression has several such kernels.
    fn theta_names(&self) -> Vec<String> {
        free_entries(&self.hyperparameters(), expression::labels(self.as_kernel()))
    }

    /// ∂k(a, b)/∂θ.
    fn gradient(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let hyperparameters = self.hyperparameters();
        let mut derivatives = vec![0.0; hyperparameters.len()];
        self.derivatives(a, b, &mut derivatives);
        free_entries(&hyperparameters, derivatives)
    }

    /// A copy with another θ.
    ///
    /// # Errors
    /// If `theta` has the wrong length, or an entry whose exponential is not positive and finite.
    fn clone_with_theta(&self, theta: &[f64]) -> Result<Box<dyn Kernel>> {
        let mut copy = self.boxed();
        let mut free = copy.hyperparameters_mut();
        free.retain(|p| p.is_free());
        require_size("entries of theta", free.len(), theta.len())?;
        for (hyperparameter, &theta) in free.into_iter().zip(theta) {
            hyperparameter.set_theta(theta);
            require_positive(hyperparameter.name(), hyperparameter.value())?;
        }
        Ok(copy)
    }

    /// A copy in a box. A boxed kernel of your own may stand on the left of `+` and `*`.
    fn boxed(&self) -> Box<dyn Kernel> {
        dyn_clone::clone_box(self.as_kernel())
    }

    /// This kernel to a power. See [`Power`].
    fn pow(&self, exponent: f64) -> Power {
        Power::new(self.boxed(), exponent)
    }

    /// This kernel on some columns of the input. See [`Columns`].
    fn on_columns(&self, columns: &[usize]) -> Columns {
        Columns::new(self.boxed(), columns)
    }

    /// The value, if it is the same for every pair. Sums and products then need no tile for it.
    fn uniform_value(&self) -> Option<f64> {
        None
    }

    /// Whether the signal and the noise are the same at every point, so that one can stand for all.
    #[doc(hidden)]
    fn has_uniform_diagonal(&self) -> bool {
        false
    }

    /// The kernel on one column as the state-space solver needs it, if it has such a form.
    #[doc(hidden)]
    fn markov_form(&self) -> Option<MarkovForm> {
        None
    }

    /// Where its points lie for the search for neighbours. `typical` is one of them, at which the
    /// terms of a sum are weighed.
    #[doc(hidden)]
    fn geometry(&self, typical: &[f64]) -> Geometry {
        match self.uniform_value() {
            Some(_) => Geometry::new(typical.len(), []),
            None => Geometry::from_kinds(&self.hyperparameters(), typical.len()),
        }
    }

    /// Writes k(aᵢ, bⱼ) into the tile.
    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        a.for_each_pair(b, |pair, a, b| tile[pair] = self.value(a, b));
    }

    /// Adds Σᵢⱼ wᵢⱼ ∂k(aᵢ, bⱼ)/∂ ln p to each hyperparameter's sum, and returns Σᵢⱼ wᵢⱼ k(aᵢ, bⱼ).
    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let mut derivatives = vec![0.0; sums.len()];
        let mut total = 0.0;
        a.for_each_pair(b, |pair, a, b| {
            total += weights[pair] * self.value(a, b);
            self.derivatives(a, b, &mut derivatives);
            add_scaled(sums, weights[pair], &derivatives);
        });
        total
    }

    /// Writes the prior variance at each point.
    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        points
            .for_each(|i, a| out[i] = Variance { signal: self.value(a, a), noise: self.noise(a) });
    }

    /// Adds the weighted derivatives of the signal and the noise at each point to the sums.
    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        let mut derivatives = vec![0.0; sums.len()];
        points.for_each(|i, a| {
            self.derivatives(a, a, &mut derivatives);
            add_scaled(sums, weights[i].signal, &derivatives);
            self.noise_derivatives(a, &mut derivatives);
            add_scaled(sums, weights[i].noise, &derivatives);
        });
    }

    /// Adds Σᵢ wᵢ ∂k(aᵢ, query)/∂query to `sums`. The default takes central differences.
    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        for (column, sum) in sums.iter_mut().enumerate() {
            let step = difference_step(&self.hyperparameters(), a, query, column);
            *sum += query_difference(self, a, query, weights, column, step);
        }
    }
}

/// Of one entry for each hyperparameter, those of the free ones.
pub(crate) fn free_entries<T>(hyperparameters: &[&Hyperparameter], entries: Vec<T>) -> Vec<T> {
    entries
        .into_iter()
        .zip(hyperparameters)
        .filter_map(|(entry, p)| p.is_free().then_some(entry))
        .collect()
}

/// Replaces a kernel's hyperparameters in their order. Each keeps its name and its kind.
pub(crate) fn replace_hyperparameters(
    kernel: &mut dyn Kernel,
    values: impl IntoIterator<Item = Hyperparameter>,
) {
    for (own, value) in kernel.hyperparameters_mut().into_iter().zip(values) {
        *own = value.named(own.name().to_owned(), own.kind());
    }
}

/// A type's name without its path or parameters.
pub(super) fn short_name(type_name: &str) -> &str {
    let path = type_name.split('<').next().unwrap_or(type_name);
    path.rsplit("::").next().unwrap_or(path)
}

/// Lets a provided method see its kernel as a trait object. Every kernel has it.
pub trait Upcast {
    fn as_kernel(&self) -> &dyn Kernel;
}

impl<K: Kernel> Upcast for K {
    fn as_kernel(&self) -> &dyn Kernel {
        self
    }
}

dyn_clone::clone_trait_object!(Kernel);

impl<K: Kernel> From<K> for Box<dyn Kernel> {
    fn from(kernel: K) -> Self {
        Box::new(kernel)
    }
}

impl From<&dyn Kernel> for Box<dyn Kernel> {
    fn from(kernel: &dyn Kernel) -> Self {
        kernel.boxed()
    }
}

/// A step that is small against the kernel's own lengths, or else against the points' distances.
pub(super) fn difference_step(
    hyperparameters: &[&Hyperparameter],
    a: Points<'_>,
    query: &[f64],
    along: usize,
) -> f64 {
    let lengths = hyperparameters.iter().filter_map(|p| match p.kind() {
        Kind::Length { column } | Kind::Period { column } => {
            column.is_none_or(|c| c == along).then(|| p.value())
        }
        _ => None,
    });
    let reach = a.coordinate(along).iter().map(|a| (a - query[along]).abs()).fold(0.0, f64::max);
    let fallback =
        [reach, query[along].abs()].into_iter().find(|scale| *scale > 0.0).unwrap_or(1.0);
    let scale = lengths.reduce(f64::min).unwrap_or(fallback);
    (1e-5 * scale).max(4.0 * f64::EPSILON * query[along].abs())
}

/// Σᵢ wᵢ ∂k(aᵢ, query)/∂query along one column.
pub(super) fn query_difference(
    kernel: &(impl Kernel + ?Sized),
    a: Points<'_>,
    query: &[f64],
    weights: &[f64],
    along: usize,
    step: f64,
) -> f64 {
    let (mut below, mut above) = (query.to_vec(), query.to_vec());
    below[along] -= step;
    above[along] += step;
    let mut rise = 0.0;
    a.for_each(|i, a| rise += weights[i] * (kernel.value(a, &above) - kernel.value(a, &below)));
    rise / (above[along] - below[along])
}
