//! Each module imports only those below it, and the solvers' files import each other one way.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: &str = "error text memory numerics data optimize parameter kernel model solver \
                      posterior prediction fit regressor classifier surrogate report save plot";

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

/// Every file under `folder` but the tests.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] });
    paths.filter(|path| !path.ends_with("tests.rs")).collect()
}

/// The paths that a `use` names, with its braces multiplied out.
fn paths_in(tree: &str) -> Vec<Vec<&str>> {
    let (mut paths, mut path, mut prefixes) = (Vec::new(), Vec::new(), vec![0]);
    for token in tree.split_inclusive([':', '{', '}', ',', ';']) {
        let (name, separator) = token.split_at(token.len() - 1);
        path.extend(name.split_whitespace().next());
        match separator {
            ":" => {}
            "{" => prefixes.push(path.len()),
            _ => {
                let prefix = prefixes[prefixes.len() - 1];
                paths.extend((path.len() > prefix).then(|| path.clone()));
                if separator == "}" {
                    prefixes.pop();
                }
                path.truncate(prefixes[prefixes.len() - 1]);
            }
        }
    }
    paths
}

/// The other files of the crate that `file` imports from.
fn imports_of(file: &Path, source: &Path) -> Vec<PathBuf> {
    let own = match file.ends_with("mod.rs") {
        true => file.parent().unwrap().to_owned(),
        false => file.with_extension(""),
    };
    let file_of = |module: &Path| {
        [module.with_extension("rs"), module.join("mod.rs")].into_iter().find(|it| it.is_file())
    };
    let resolve = |path: Vec<&str>| {
        let mut module = own.clone();
        for name in path {
            match name {
                "crate" => module = source.to_owned(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if file_of(&module.join(name)).is_some() && name.to_lowercase() == name => {
                    module.push(name)
                }
                _ => break,
            }
        }
        file_of(&module).filter(|found| found != file)
    };
    let code = fs::read_to_string(file).unwrap();
    let code = String::from_iter(code.split_inclusive('\n').filter(|line| !line.contains("//")));
    let trees = code.split_inclusive(';').filter_map(|statement| statement.split_once("use "));
    trees.flat_map(|(_, tree)| paths_in(tree)).filter_map(resolve).collect()
}

#[test]
fn the_solvers_have_no_import_circle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let solver = source.join("solver");
    let files = files_in(&solver).into_iter();
    let mut imports = BTreeMap::from_iter(files.map(|it| (it.clone(), imports_of(&it, &source))));
    assert!(imports[&solver.join("backend.rs")].contains(&solver.join("dense/mod.rs")));
    // Each solver is a folder, and each imports the factor, so the factor can import none of them.
    loop {
        let is_lowest = |file: &&PathBuf| !imports[*file].iter().any(|it| imports.contains_key(it));
        let Some(lowest) = imports.keys().find(is_lowest).cloned() else { break };
        imports.remove(&lowest);
    }
    assert!(imports.is_empty(), "in or above a circle: {:#?}", imports.keys());
}
