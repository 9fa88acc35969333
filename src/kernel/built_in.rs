//! The one list of built-in kernels. Their operators, printing and saving all come from it.

use std::fmt::{self, Display, Formatter};
use std::ops::{Add, Mul};

use super::{Kernel, Product, Profile, Radial, Sum};

/// Passes the list to another macro. Each kernel comes with the way to make one of a saved form,
/// whose hyperparameters are then overwritten. The radial ones share their impls with users' own.
macro_rules! built_in_kernels {
    ($callback:ident) => {
        $callback! {
            form;
            {
                Categorical => Categorical::new(form.setting()? as usize).with_levels(&form.settings[1..]),
                Columns => Columns::new(form.operand()?, &form.indices()),
                Constant => Constant::new(1.0),
                Coregion => Coregion::new(form.setting()? as usize, &form.pairs()),
                Cosine => Cosine::new(1.0),
                Linear => Linear::new(1.0),
                Oscillator => Oscillator::new(1.0, 1.0),
                Periodic => Periodic::new(1.0, 1.0),
                Polynomial => Polynomial::new(form.setting()? as u32, 1.0),
                Power => Power::new(form.operand()?, form.setting()?),
                Product => Product::new(form.operands.drain(..)),
                Season => Season::from_settings(form.settings)?,
                Smooth => Smooth::from_settings(form.settings)?,
                Spatial => Spatial::from_settings(form.settings)?,
                Sum => Sum::new(form.operands.drain(..)),
                Trend => Trend::from_settings(form.settings)?,
                White => White::new(1.0),
            }
            radial {
                Matern => form.radial(MaternProfile::new(form.setting()?)),
                RationalQuadratic => form.radial(RationalQuadraticProfile::new(1.0.into())),
                Rbf => form.radial(RbfProfile),
            }
        }
    };
}

#[cfg(feature = "serde")]
pub(crate) use built_in_kernels;

macro_rules! operators {
    ($kernel:ty $(, $parameter:ident)?) => {
        impl<K: Into<Box<dyn Kernel>> $(, $parameter: Profile)?> Add<K> for $kernel {
            type Output = Sum;

            fn add(self, term: K) -> Sum {
                Sum::new([Box::<dyn Kernel>::from(self), term.into()])
            }
        }

        impl<K: Into<Box<dyn Kernel>> $(, $parameter: Profile)?> Mul<K> for $kernel {
            type Output = Product;

            fn mul(self, factor: K) -> Product {
                Product::new([Box::<dyn Kernel>::from(self), factor.into()])
            }
        }
    };
}

macro_rules! operators_and_display {
    ($form:ident; { $($kernel:ident => $blank:expr,)+ } radial $radial:tt) => {
        $(operators_and_display!(super::$kernel);)+
        operators_and_display!(Radial<P>, P);
    };
    ($kernel:ty $(, $parameter:ident)?) => {
        operators!($kernel $(, $parameter)?);

        impl $(<$parameter: Profile>)? Display for $kernel {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self as &dyn Kernel, f)
            }
        }
    };
}

operators!(Box<dyn Kernel>);
built_in_kernels!(operators_and_display);
// A group is not in the list, because its name is that of its functions.
operators_and_display!(super::Group);
