//! Recognising and making the built-in kernels, and their serde impls.

use std::any::Any;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::kernel::built_in::built_in_kernels;
use crate::kernel::*;

/// What was saved of a kernel, besides the state of its hyperparameters.
pub struct Form<'a> {
    pub settings: &'a [f64],
    /// The number of length scales that are each for one column.
    pub lengths: usize,
    pub operands: Vec<Box<dyn Kernel>>,
}

impl Form<'_> {
    fn setting(&self) -> Option<f64> {
        self.settings.first().copied()
    }

    fn indices(&self) -> Vec<usize> {
        self.settings.iter().map(|&index| index as usize).collect()
    }

    /// The settings after the first, two at a time.
    fn pairs(&self) -> Vec<(f64, f64)> {
        self.settings[1..].chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()
    }

    fn operand(&mut self) -> Option<Box<dyn Kernel>> {
        self.operands.pop()
    }

    fn radial<P: Profile>(&self, profile: P) -> Radial<P> {
        match self.lengths {
            0 => Radial::isotropic(profile, 1.0),
            count => Radial::per_column(profile, vec![1.0; count]),
        }
    }
}

macro_rules! saving {
    ($form:ident; { $($kernel:ident => $blank:expr,)+ } radial { $($radial:ident => $of_radial:expr,)+ }) => {
        saving!(all $form; $($kernel => $blank,)+ $($radial => $of_radial,)+);
        $(saving!(serialize $kernel);)+
        saving!(serialize Radial<P>, P);
    };
    (serialize $kernel:ty $(, $profile:ident)?) => {
        impl $(<$profile: Profile>)? Serialize for $kernel {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                (self as &dyn Kernel).serialize(serializer)
            }
        }
    };
    (all $form:ident; $($kernel:ident => $blank:expr,)+) => {
        pub fn contains(kernel: &dyn Any) -> bool {
            kernel.is::<Group>() $(|| kernel.is::<$kernel>())+
        }

        /// The kernel of this name and form, if there is one.
        pub fn blank(name: &str, mut $form: Form<'_>) -> Option<Box<dyn Kernel>> {
            let kernel = match name {
                $(stringify!($kernel) => $blank.into(),)+
                _ => Group::new(BasisFunctions::from_settings(name, $form.settings)?, 1.0).into(),
            };
            $form.operands.is_empty().then_some(kernel)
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

built_in_kernels!(saving);
