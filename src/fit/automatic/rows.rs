//! Sets of rows, each kept in increasing order.

pub fn has(rows: &[usize], row: usize) -> bool {
    rows.binary_search(&row).is_ok()
}

/// Its arguments may be in any order.
pub fn union(a: &[usize], b: &[usize]) -> Vec<usize> {
    let mut rows = [a, b].concat();
    rows.sort_unstable();
    rows.dedup();
    rows
}

pub fn without(rows: &[usize], others: &[usize]) -> Vec<usize> {
    rows.iter().copied().filter(|&row| !has(others, row)).collect()
}
