//! Fitting and its report, through the public interface.

mod automatic;
#[path = "../kernels/common.rs"]
mod common;
mod data;
mod hard_cases;
mod hidden_signal;
mod known_noise;
mod periods;
mod reference;
mod report;
mod search;
mod targets;
#[path = "../kernels/user.rs"]
mod user;
