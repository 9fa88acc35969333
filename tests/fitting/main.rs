//! Fitting and its report, through the public interface.

mod automatic;
#[path = "../kernels/common.rs"]
mod common;
mod data;
mod hard_cases;
mod periods;
mod reference;
mod report;
mod search;
#[path = "../kernels/user.rs"]
mod user;
