//! A kernel as a flat postfix list, so that reading one never recurses.

use serde::{Deserialize, Serialize};

use super::built_in::{self, Form};
use super::checksum::Checksum;
use super::format::{damaged, ensure};
use super::number::{Exact, Number, converted};
use super::registry::{Description, Registry};
use crate::error::Result;
use crate::kernel::{Kernel, expression};
use crate::parameter::{Family, Hyperparameter, Prior, free};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Postfix<N = f64>(Vec<Entry<N>>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry<N = f64> {
    name: String,
    /// A user's kernel may share its name with a built-in one.
    built_in: bool,
    operands: usize,
    settings: Vec<N>,
    hyperparameters: Vec<SavedHyperparameter>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedHyperparameter {
    name: String,
    value: f64,
    fixed: bool,
    bounds: Option<SavedBounds>,
    prior: Option<SavedPrior>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedBounds {
    lower: f64,
    /// `None` for ∞, which JSON lacks.
    upper: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum SavedPrior {
    LogNormal { median: f64, log_deviation: f64 },
    Gamma { shape: f64, rate: f64 },
    Custom { name: String },
    LogStudent { median: f64, log_scale: f64 },
    TwoPiece { centre: f64, below: f64, above: f64 },
}

impl<N: Number> Postfix<N> {
    pub fn new(kernel: &dyn Kernel) -> Result<Self> {
        expression::validate_alone(kernel)?;
        Ok(Self(expression::postfix(kernel).into_iter().map(Entry::new).collect()))
    }

    pub fn restore(&self, registry: &Registry<'_>) -> Result<Box<dyn Kernel>> {
        let mut stack: Vec<Box<dyn Kernel>> = Vec::new();
        for entry in &self.0 {
            ensure(entry.operands <= stack.len(), &format!("{} lacks an operand", entry.name))?;
            let operands = stack.split_off(stack.len() - entry.operands);
            stack.push(entry.restore(operands, registry)?);
        }
        ensure(stack.len() == 1, "the kernel is not one expression")?;
        expression::validate_alone(&*stack[0])?;
        Ok(stack.swap_remove(0))
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        for entry in &self.0 {
            checksum.add_text(&entry.name);
            checksum.add([entry.operands as f64, f64::from(entry.built_in)]);
            checksum.add(entry.settings.iter().map(|&setting| setting.into()));
            for p in &entry.hyperparameters {
                checksum.add([p.value, f64::from(p.fixed)]);
                checksum.add(
                    p.bounds
                        .iter()
                        .flat_map(|bounds| [bounds.lower, bounds.upper.unwrap_or(f64::INFINITY)]),
                );
                match p.prior {
                    Some(SavedPrior::LogNormal { median, log_deviation }) => {
                        checksum.add([median, log_deviation])
                    }
                    Some(SavedPrior::TwoPiece { centre, below, above }) => {
                        checksum.add([centre, below, above])
                    }
                    Some(SavedPrior::LogStudent { median, log_scale }) => {
                        checksum.add([median, -log_scale])
                    }
                    Some(SavedPrior::Gamma { shape, rate }) => checksum.add([-shape, rate]),
                    Some(SavedPrior::Custom { ref name }) => checksum.add_text(name),
                    None => {}
                }
            }
        }
    }
}

impl Postfix {
    pub fn migrate(&self) -> Postfix<Exact> {
        let entry = |Entry { name, built_in, operands, settings, hyperparameters }: Entry| Entry {
            name,
            built_in,
            operands,
            settings: converted(&settings),
            hyperparameters,
        };
        Postfix(self.0.iter().cloned().map(entry).collect())
    }

    /// Its size in memory, counted in `f64`s.
    pub fn values(&self) -> usize {
        let bytes = |entry: &Entry| {
            size_of::<Entry>()
                + size_of_val(&entry.settings[..])
                + size_of_val(&entry.hyperparameters[..])
        };
        self.0.iter().map(bytes).sum::<usize>() / size_of::<f64>()
    }

    /// The kernel times `factor`, given that its `Constant` and `White` parts carry its units.
    pub fn scaled(&self, factor: f64) -> Self {
        let mut scaled = self.clone();
        let carriers =
            scaled.0.iter_mut().filter(|entry| ["Constant", "White"].contains(&&*entry.name));
        for p in carriers.flat_map(|entry| &mut entry.hyperparameters) {
            p.value *= factor;
            if let Some(SavedPrior::LogNormal { median, .. }) = &mut p.prior {
                *median *= factor;
            }
        }
        scaled
    }
}

impl<N: Number> Entry<N> {
    fn new(kernel: &dyn Kernel) -> Self {
        let operands = expression::operands(kernel).map(|operands| operands.kernels().len());
        let own = if operands.is_some() { Vec::new() } else { kernel.hyperparameters() };
        Self {
            name: kernel.name().to_owned(),
            built_in: built_in::contains(kernel),
            operands: operands.unwrap_or(0),
            settings: converted(&kernel.settings()),
            hyperparameters: own.into_iter().map(SavedHyperparameter::new).collect(),
        }
    }

    fn restore(
        &self,
        operands: Vec<Box<dyn Kernel>>,
        registry: &Registry<'_>,
    ) -> Result<Box<dyn Kernel>> {
        let mismatch = format!(
            "the settings or hyperparameters of {} are not what that kernel has",
            self.name
        );
        let saved_settings: Vec<f64> = converted(&self.settings);
        let mut kernel = if self.built_in {
            let lengths =
                self.hyperparameters.iter().filter(|p| p.name.starts_with("length_scale[")).count();
            let form = Form { settings: &saved_settings, lengths, operands };
            built_in::blank(&self.name, form).ok_or_else(|| damaged(&mismatch))?
        } else {
            ensure(operands.is_empty(), &mismatch)?;
            registry.make_kernel(
                &self.name,
                &Description {
                    settings: &saved_settings,
                    hyperparameters: self.hyperparameters.len(),
                },
            )?
        };
        // A sum within a sum is never saved. Opening up one after another would take quadratic time.
        let count = expression::operands(&*kernel).map_or(0, |operands| operands.kernels().len());
        ensure(count == self.operands, &mismatch)?;
        let settings = kernel.settings();
        let same = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-15 * a.abs();
        ensure(
            settings.len() == saved_settings.len()
                && settings.iter().zip(&saved_settings).all(same),
            &mismatch,
        )?;
        if self.operands == 0 {
            let slots = kernel.hyperparameters_mut();
            ensure(
                slots.iter().map(|p| p.name()).eq(self.hyperparameters.iter().map(|p| &*p.name)),
                &mismatch,
            )?;
            for (slot, saved) in slots.into_iter().zip(&self.hyperparameters) {
                *slot = saved.restore(registry)?.named(saved.name.clone(), slot.kind());
            }
        }
        Ok(kernel)
    }
}

impl SavedHyperparameter {
    fn new(p: &Hyperparameter) -> Self {
        let bounds = p.bounds().map(|bounds| SavedBounds {
            lower: *bounds.start(),
            upper: Some(*bounds.end()).filter(|end| end.is_finite()),
        });
        let prior = p.prior().map(|prior| match prior.0 {
            Family::LogNormal { median, log_deviation } => {
                SavedPrior::LogNormal { median, log_deviation }
            }
            Family::LogStudent { median, below, above } if below != above => {
                SavedPrior::TwoPiece { centre: median, below, above }
            }
            Family::LogStudent { median, below: log_scale, .. } => {
                SavedPrior::LogStudent { median, log_scale }
            }
            Family::Gamma { shape, rate } => SavedPrior::Gamma { shape, rate },
            Family::Custom(ref custom) => SavedPrior::Custom { name: custom.name.clone() },
        });
        Self { name: p.name().to_owned(), value: p.value(), fixed: !p.is_free(), bounds, prior }
    }

    fn restore(&self, registry: &Registry<'_>) -> Result<Hyperparameter> {
        let mut p = if self.fixed { free(self.value).fix() } else { free(self.value) };
        if let Some(SavedBounds { lower, upper }) = self.bounds {
            p = p.with_bounds(lower, upper.unwrap_or(f64::INFINITY));
        }
        Ok(match self.prior {
            Some(SavedPrior::LogNormal { median, log_deviation }) => {
                p.with_prior(Prior::log_normal(median, log_deviation))
            }
            Some(SavedPrior::TwoPiece { centre, below, above }) => {
                p.with_prior(Prior::two_piece(centre, below, above))
            }
            Some(SavedPrior::LogStudent { median, log_scale }) => {
                p.with_prior(Prior::log_student(median, log_scale))
            }
            Some(SavedPrior::Gamma { shape, rate }) => p.with_prior(Prior::gamma(shape, rate)),
            Some(SavedPrior::Custom { ref name }) => p.with_prior(registry.find_prior(name)?),
            None => p,
        })
    }
}
