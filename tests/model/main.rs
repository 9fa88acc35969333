//! Everything that users do with a fitted model, against the slow and obvious way of doing it.

mod cases;
mod compare;
mod embedding;
mod gradients;
mod joint;
mod likelihood;
mod numerics;
mod pairwise;
mod prediction;
mod textbook;
mod updates;
mod validation;
