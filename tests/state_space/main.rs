//! The state-space solver against the dense one and against formulas, and on long series.

mod agreement;
mod cases;
mod extremes;
mod fitting;
mod long;
