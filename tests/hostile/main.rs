//! The whole public API under hostile input. Every call must give finite values with variances of
//! at least 0, or an error: no panic, abort or hang, and no great use of memory.
//!
//! Each case is a function of its number. `HOSTILE_CASES` sets how many run, and `HOSTILE_FIRST`
//! the number of the first, so a failure can be run alone.

mod dice;
mod domains;
#[cfg(feature = "serde")]
mod files;
mod kernels;
mod longer;
mod models;
mod optimizer;
#[cfg(feature = "plot")]
mod pictures;
mod queries;
mod runner;
mod tables;
