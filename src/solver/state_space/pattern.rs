//! Where the entries of a system's matrices lie.

/// An entry of a table, and its place in a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SparseEntry {
    pub row: usize,
    pub column: usize,
    pub entry: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Pattern {
    pub states: usize,
    pub transitions: Vec<SparseEntry>,
    pub noise: Vec<SparseEntry>,
    /// The stationary covariance at each link of the noise.
    pub stationary: Vec<f64>,
    /// For each feature, its state.
    pub observed: Vec<usize>,
    /// Whether any feature differs from 1.
    pub has_features: bool,
}
