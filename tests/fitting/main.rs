//! Fitting and its report, through the public interface.

mod automatic;
#[path = "../kernels/common.rs"]
mod common;
mod data;
mod degenerate;
mod hard_cases;
mod hidden_signal;
mod known_noise;
mod names;
mod periods;
mod real_data;
mod reference;
mod refined;
mod refit;
mod report;
mod sampled;
mod search;
mod settings;
mod targets;
mod terms;
#[path = "../kernels/user.rs"]
mod user;
