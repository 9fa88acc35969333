//! Linear algebra, vector code and threads. Nothing here knows of kernels or models.

pub mod cholesky;
pub mod clock;
pub mod elementary;
pub mod matrix;
pub mod pivoted;
pub mod simd;
pub mod special;
pub mod square;
pub mod statistics;
pub mod threads;
pub mod triangular;
