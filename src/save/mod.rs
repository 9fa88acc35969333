//! Saving and loading, with the feature `serde`.
//!
//! [`GaussianProcessRegressor`](crate::GaussianProcessRegressor), the built-in kernels and
//! `Box<dyn Kernel>` implement `Serialize` and `Deserialize`, in any format:
//!
//! ```
//! use gaussian_process::GaussianProcessRegressor;
//!
//! let gp = GaussianProcessRegressor::fit(&[0.0, 1.0, 2.0, 3.0], &[0.1, 0.9, 0.8, 0.2])?;
//! let loaded: GaussianProcessRegressor = serde_json::from_str(&serde_json::to_string(&gp)?)?;
//! assert_eq!(loaded.predict(&[1.5])?, gp.predict(&[1.5])?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A saved model holds its data, kernel, settings and search record, but not its factor, which
//! loading rebuilds within the saved memory limit. It carries a format version, and every later
//! release opens it. A checksum over all of it refuses an edited file.
//!
//! The checksum detects accidents, and anyone can recompute it. So every field is checked too, and
//! for a file from elsewhere you should replace its limit with [`Loader::memory_limit`].
//!
//! The vectors and matrices that the crate returns are serialisable too, and so are a
//! [`Report`](crate::report::Report) and [`Scores`](crate::Scores). These carry no format version, so
//! another release may not read them.
//!
//! Without its feature `float_roundtrip`, `serde_json` may change a number's last digit, and
//! predictions then differ by rounding error. Labels never change, because text formats get x, the
//! inducing points and a kernel's settings as strings. In files from 0.2 these are numbers, so read
//! such a file with `float_roundtrip` if it has labels with many digits, such as 1/11.
//!
//! A kernel or a prior of your own is saved like any other. To load it, use a [`Loader`].
//! A loader also returns a typed [`Error`](crate::Error), where a format such as postcard drops the
//! message of an error in `Deserialize`.

mod built_in;
mod checksum;
mod encoding;
mod errors;
mod format;
mod kernel;
mod loader;
mod number;
mod observation;
mod outcome;
mod record;
mod registry;
mod route;
mod settings;
mod surface;
mod v1;
mod v2;
mod v3;

pub use loader::{Loader, SavedKernel, SavedModel};
pub use registry::Description;
