//! Formats that lack something which JSON and postcard have.

use std::time::Duration;

use gaussian_process::kernel::{Kernel, Rbf, White};
use gaussian_process::save::{SavedKernel, SavedModel};
use gaussian_process::{GaussianProcessRegressor, Inducing, Solver};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::examples::{answers, data, every_kernel, loader, models};
use crate::fixtures::{file, load};
use crate::format::Format;

/// TOML has no null, and its integers have 63 bits and a sign. A `Table` enforces that.
pub fn through_toml<T: DeserializeOwned>(value: &impl Serialize) -> T {
    toml::to_string(value).unwrap().parse::<toml::Table>().unwrap().try_into().unwrap()
}

/// Packed CBOR has the places of the fields instead of their names.
fn through_packed_cbor<T: DeserializeOwned>(value: &impl Serialize) -> T {
    serde_cbor::from_slice(&serde_cbor::ser::to_vec_packed(value).unwrap()).unwrap()
}

#[track_caller]
fn assert_same_file(found: &impl Serialize, expected: &impl Serialize) {
    assert_eq!(Format::Postcard.write(found), Format::Postcard.write(expected));
}

fn check_models(through: fn(&GaussianProcessRegressor) -> GaussianProcessRegressor) {
    let refined = ["targets_updated", "similar_levels", "outputs", "neighbors", "logarithm"];
    let refined = refined.map(|name| load(2, name, Format::Postcard));
    for gp in models().into_iter().map(|(_, gp)| gp).chain(refined) {
        assert_same_file(&through(&gp), &gp);
    }
}

#[test]
fn toml_holds_models_and_kernels() {
    check_models(through_toml);
    assert_same_file(&through_toml::<Box<dyn Kernel>>(&every_kernel()), &every_kernel());
}

#[test]
fn toml_holds_limits_that_mean_none() {
    let (x, y) = data(12, 1);
    for solver in [Solver::Neighbors(usize::MAX), Solver::Sparse(Inducing::Count(usize::MAX))] {
        let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1));
        let unlimited =
            builder.memory_limit(u64::MAX).max_evaluations(usize::MAX).time_limit(Duration::MAX);
        let gp = unlimited.solver(solver).fit(&x, &y).unwrap();
        let [found, expected] = [through_toml(&gp), gp].map(|mut gp| {
            gp.refit().unwrap();
            gp
        });
        assert_eq!(found.evaluations(), expected.evaluations());
        assert_eq!(answers(&found), answers(&expected));
    }
}

#[test]
fn packed_cbor_holds_models_and_kernels() {
    check_models(through_packed_cbor);
    assert_same_file(&through_packed_cbor::<Box<dyn Kernel>>(&every_kernel()), &every_kernel());
}

#[test]
fn packed_cbor_in_older_formats_loads() {
    for version in [1, 2] {
        let saved: SavedModel = Format::Json.read(&file(version, "updated", Format::Json)).unwrap();
        let gp = loader().load(&through_packed_cbor(&saved)).unwrap();
        assert_same_file(&gp, &load(version, "updated", Format::Json));
        let saved: SavedKernel = Format::Json.read(&file(version, "kernel", Format::Json)).unwrap();
        assert_same_file(&through_packed_cbor::<Box<dyn Kernel>>(&saved), &every_kernel());
    }
}

/// serde buffers the fields of such an enum, and then claims that any format is a text.
#[test]
fn a_model_may_be_inside_a_tagged_enum_in_a_binary_format() {
    #[derive(Serialize, serde::Deserialize)]
    #[serde(tag = "kind")]
    enum Message {
        Model { gp: GaussianProcessRegressor },
    }
    let gp = load(2, "stopped", Format::Postcard);
    let bytes = serde_cbor::to_vec(&Message::Model { gp: gp.clone() }).unwrap();
    let Message::Model { gp: loaded } = serde_cbor::from_slice(&bytes).unwrap();
    assert_same_file(&loaded, &gp);
}
