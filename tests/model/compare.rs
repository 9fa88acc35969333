//! Comparison of arrays.

/// Asserts that every entry is within `tolerance` × (1 + the size of the expected one).
#[track_caller]
pub fn assert_close<'a, 'b>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'b f64>,
    tolerance: f64,
    what: &str,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len(), "{what}: lengths");
    for (i, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(close, "{what}: entry {i} is {found:e}, not {expected:e}");
    }
}
