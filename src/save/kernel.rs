//! A kernel as a flat postfix list, so that reading one never recurses.

use std::any::Any;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::Loader;
use super::format::{Checksum, Versioned, ensure};
use super::loader::Description;
use crate::error::{Error, Result};
use crate::kernel::{
    Columns, Constant, Cosine, Hyperparameter, Kernel, Linear, Matern, Periodic, Polynomial, Power,
    Prior, Product, Profile, Radial, RationalQuadratic, Rbf, Sum, White, expression, free,
};
use crate::parameter::Family;

/// A kernel as it was read, for a [`Loader`] to rebuild.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedKernel(Versioned<Contents>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    postfix: Postfix,
    checksum: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Postfix(Vec<Entry>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    /// A user's kernel may share its name with one of ours.
    built_in: bool,
    operands: usize,
    settings: Vec<f64>,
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
}

impl SavedKernel {
    fn new(kernel: &dyn Kernel) -> Result<Self> {
        let postfix = Postfix::new(kernel)?;
        Ok(Self(Versioned::new(Contents { checksum: postfix.checksum().finish(), postfix })))
    }

    pub(super) fn restore(&self, loader: &Loader<'_>) -> Result<Box<dyn Kernel>> {
        let Contents { postfix, checksum } = self.0.contents()?;
        postfix.checksum().verify(checksum)?;
        postfix.restore(loader)
    }
}

impl Postfix {
    pub fn new(kernel: &dyn Kernel) -> Result<Self> {
        expression::validate_alone(kernel)?;
        Ok(Self(expression::postfix(kernel).into_iter().map(Entry::new).collect()))
    }

    pub fn restore(&self, loader: &Loader<'_>) -> Result<Box<dyn Kernel>> {
        let mut stack: Vec<Box<dyn Kernel>> = Vec::new();
        for entry in &self.0 {
            ensure(entry.operands <= stack.len(), &format!("{} lacks an operand", entry.name))?;
            let operands = stack.split_off(stack.len() - entry.operands);
            stack.push(entry.restore(operands, loader)?);
        }
        ensure(stack.len() == 1, "the kernel is not one expression")?;
        expression::validate_alone(&*stack[0])?;
        Ok(stack.swap_remove(0))
    }

    pub fn checksum(&self) -> Checksum {
        let mut checksum = Checksum::default();
        for entry in &self.0 {
            checksum.add_text(&entry.name);
            checksum.add([entry.operands as f64, f64::from(entry.built_in)]);
            checksum.add(entry.settings.iter().copied());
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
                    Some(SavedPrior::Gamma { shape, rate }) => checksum.add([-shape, rate]),
                    Some(SavedPrior::Custom { ref name }) => checksum.add_text(name),
                    None => {}
                }
            }
        }
        checksum
    }
}

impl Entry {
    fn new(kernel: &dyn Kernel) -> Self {
        let operands = expression::operands(kernel).map(|operands| operands.kernels().len());
        let own = if operands.is_some() { Vec::new() } else { kernel.hyperparameters() };
        Self {
            name: kernel.name().to_owned(),
            built_in: is_built_in(kernel),
            operands: operands.unwrap_or(0),
            settings: kernel.settings(),
            hyperparameters: own.into_iter().map(SavedHyperparameter::new).collect(),
        }
    }

    fn restore(
        &self,
        operands: Vec<Box<dyn Kernel>>,
        loader: &Loader<'_>,
    ) -> Result<Box<dyn Kernel>> {
        let mismatch = format!(
            "the settings or hyperparameters of {} are not what that kernel has",
            self.name
        );
        let mut kernel = if self.built_in {
            self.blank(operands).ok_or_else(|| Error::InvalidSave { reason: mismatch.clone() })?
        } else {
            ensure(operands.is_empty(), &mismatch)?;
            loader.make_kernel(
                &self.name,
                &Description {
                    settings: &self.settings,
                    hyperparameters: self.hyperparameters.len(),
                },
            )?
        };
        let settings = kernel.settings();
        let same = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-15 * a.abs();
        ensure(
            settings.len() == self.settings.len() && settings.iter().zip(&self.settings).all(same),
            &mismatch,
        )?;
        if self.operands == 0 {
            let slots = kernel.hyperparameters_mut();
            ensure(
                slots.iter().map(|p| p.name()).eq(self.hyperparameters.iter().map(|p| &*p.name)),
                &mismatch,
            )?;
            for (slot, saved) in slots.into_iter().zip(&self.hyperparameters) {
                *slot = saved.restore(loader)?.named(saved.name.clone(), slot.kind());
            }
        }
        Ok(kernel)
    }

    /// The built-in kernel of this shape, with every hyperparameter 1.
    fn blank(&self, mut operands: Vec<Box<dyn Kernel>>) -> Option<Box<dyn Kernel>> {
        let lengths =
            vec![
                1.0;
                self.hyperparameters.iter().filter(|p| p.name.starts_with("length_scale[")).count()
            ];
        Some(match (&*self.name, &self.settings[..], operands.len()) {
            ("Sum", ..) => Sum::new(operands).into(),
            ("Product", ..) => Product::new(operands).into(),
            ("Power", &[exponent], 1) => Power::new(operands.pop()?, exponent).into(),
            ("Columns", columns, 1) => {
                Columns::new(operands.pop()?, &Vec::from_iter(columns.iter().map(|&j| j as usize)))
                    .into()
            }
            (_, _, 1..) => return None,
            ("Constant", ..) => Constant::new(1.0).into(),
            ("White", ..) => White::new(1.0).into(),
            ("Linear", ..) => Linear::new(1.0).into(),
            ("Polynomial", &[degree], _) => Polynomial::new(degree as u32, 1.0).into(),
            ("Periodic", ..) => Periodic::new(1.0, 1.0).into(),
            ("Cosine", ..) => Cosine::new(1.0).into(),
            ("Rbf", ..) if lengths.is_empty() => Rbf::new(1.0).into(),
            ("Rbf", ..) => Rbf::ard(lengths).into(),
            ("Matern", &[nu], _) if lengths.is_empty() => Matern::new(nu, 1.0).into(),
            ("Matern", &[nu], _) => Matern::ard(nu, lengths).into(),
            ("RationalQuadratic", ..) if lengths.is_empty() => {
                RationalQuadratic::new(1.0, 1.0).into()
            }
            ("RationalQuadratic", ..) => RationalQuadratic::ard(lengths, 1.0).into(),
            _ => return None,
        })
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
            Family::Gamma { shape, rate } => SavedPrior::Gamma { shape, rate },
            Family::Custom(ref custom) => SavedPrior::Custom { name: custom.name.clone() },
        });
        Self { name: p.name().to_owned(), value: p.value(), fixed: !p.is_free(), bounds, prior }
    }

    fn restore(&self, loader: &Loader<'_>) -> Result<Hyperparameter> {
        let mut p = if self.fixed { free(self.value).fix() } else { free(self.value) };
        if let Some(SavedBounds { lower, upper }) = self.bounds {
            p = p.with_bounds(lower, upper.unwrap_or(f64::INFINITY));
        }
        Ok(match self.prior {
            Some(SavedPrior::LogNormal { median, log_deviation }) => {
                p.with_prior(Prior::log_normal(median, log_deviation))
            }
            Some(SavedPrior::Gamma { shape, rate }) => p.with_prior(Prior::gamma(shape, rate)),
            Some(SavedPrior::Custom { ref name }) => p.with_prior(loader.find_prior(name)?),
            None => p,
        })
    }
}

impl Serialize for dyn Kernel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedKernel::new(self).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Box<dyn Kernel> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SavedKernel::deserialize(deserializer)?.restore(&Loader::new()).map_err(de::Error::custom)
    }
}

macro_rules! built_in {
    ($($kernel:ident),+) => {
        fn is_built_in(kernel: &dyn Any) -> bool {
            $(kernel.is::<$kernel>())||+
        }

        $(impl<'de> Deserialize<'de> for $kernel {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let kernel = Box::<dyn Kernel>::deserialize(deserializer)?;
                let message = format!("expected a {} kernel, found {}", stringify!($kernel), kernel.name());
                (kernel as Box<dyn Any>).downcast().map(|kernel| *kernel).map_err(|_| de::Error::custom(message))
            }
        })+
    };
}

macro_rules! serialize_as_boxed {
    ($($kernel:ident $(<$profile:ident>)?),+) => {$(
        impl $(<$profile: Profile>)? Serialize for $kernel $(<$profile>)? {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                (self as &dyn Kernel).serialize(serializer)
            }
        }
    )+};
}

built_in!(
    Columns,
    Constant,
    Cosine,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    Power,
    Product,
    RationalQuadratic,
    Rbf,
    Sum,
    White
);
serialize_as_boxed!(
    Columns,
    Constant,
    Cosine,
    Linear,
    Periodic,
    Polynomial,
    Power,
    Product,
    Radial<P>,
    Sum,
    White
);
