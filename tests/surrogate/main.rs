//! Categories, outputs, drawn functions, the next point and sensitivity, through the public interface.

mod categories;
#[path = "../kernels/common.rs"]
#[allow(dead_code, reason = "shared with other tests")]
mod common;
#[path = "../fitting/data.rs"]
#[allow(dead_code, reason = "shared with other tests")]
mod data;
mod domains;
mod failures;
mod functions;
mod outputs;
mod sensitivity;
mod suggest;
