//! What the default fit takes for signal and for noise, and its means and intervals.

mod calibration;
#[path = "../kernels/common.rs"]
#[allow(dead_code)]
mod common;
mod data;
mod features;
mod means;
mod rare;
mod spread;
