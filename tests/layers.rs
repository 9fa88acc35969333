//! Each module imports only those below it.

use std::fs;
use std::path::Path;

/// From the bottom up.
const LAYERS: &str = "error text memory numerics data optimize parameter kernel model solver \
                      posterior prediction fit regressor surrogate report save plot";

fn code_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_in(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn imports_point_down() {
    let layers = Vec::from_iter(LAYERS.split_whitespace());
    for (level, layer) in layers.iter().enumerate() {
        let code = code_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
        for above in &layers[level + 1..] {
            assert!(!code.contains(&format!("use crate::{above}")), "{layer} imports {above}");
        }
    }
}
