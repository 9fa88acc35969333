//! Kernels and inputs, through the public interface.

mod algebra;
mod common;
mod conformance;
mod hard_cases;
mod inputs;
mod properties;
mod reference;
mod textbook;
mod user;
