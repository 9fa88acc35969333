//! Saving and loading, in a text format and in a binary one that does not describe itself.

#![cfg(feature = "serde")]

#[path = "../model/compare.rs"]
mod compare;
mod damage;
mod default_models;
mod examples;
mod fixtures;
mod format;
mod neighbors;
mod other_formats;
#[path = "../model/pairwise.rs"]
mod pairwise;
mod results;
mod round_trip;
mod stability;
mod unusual_fits;
