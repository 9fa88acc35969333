//! Reports and scores.

use gaussian_process::report::{Finding, Report};
use gaussian_process::{Refinement, Scores};
use serde_json::json;

use crate::fixtures::load;
use crate::format::{FORMATS, Format};
use crate::other_formats::through_toml;

#[test]
fn reports_come_back_whole() {
    for name in ["targets_updated", "outputs", "neighbors", "sparse_points", "every_kernel"] {
        let mut report = load(2, name, Format::Postcard).report();
        report.findings.push(Finding::NotApplied { refinement: Refinement::Season });
        for format in FORMATS {
            assert_eq!(format.round_trip::<Report>(&report), report);
        }
        assert_eq!(through_toml::<Report>(&report), report);
    }
}

#[test]
fn scores_come_back_whole_and_hold_plain_lists() {
    let gp = load(2, "transform", Format::Postcard);
    let scores = gp.leave_one_out().unwrap().score(gp.y()).unwrap();
    for format in FORMATS {
        assert_eq!(format.round_trip::<Scores>(&scores), scores);
    }
    assert_eq!(through_toml::<Scores>(&scores), scores);
    assert_eq!(json!(scores)["log_densities"], json!(scores.log_densities.as_slice()));
}
