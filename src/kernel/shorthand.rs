//! Methods that many built-in kernels write alike.

/// Writes the pairwise methods of a built-in kernel as tiles of one pair, so that its formula
/// stands once.
macro_rules! pairwise_from_tiles {
    () => {
        fn value(&self, a: &[f64], b: &[f64]) -> f64 {
            let mut tile = [0.0];
            self.fill(Points::single(a), Points::single(b), &mut tile);
            tile[0]
        }

        fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
            out.fill(0.0);
            self.contract(Points::single(a), Points::single(b), &[1.0], out);
        }

        fn noise(&self, a: &[f64]) -> f64 {
            let mut variance = [Variance::default()];
            self.fill_diagonal(Points::single(a), &mut variance);
            variance[0].noise
        }

        fn noise_derivatives(&self, a: &[f64], out: &mut [f64]) {
            out.fill(0.0);
            self.contract_diagonal(Points::single(a), &[Variance { signal: 0.0, noise: 1.0 }], out);
        }
    };
}

/// Writes the diagonal methods of a kernel whose variance is 1 everywhere.
macro_rules! unit_diagonal {
    () => {
        fn has_uniform_diagonal(&self) -> bool {
            true
        }

        fn fill_diagonal(&self, _: Points<'_>, out: &mut [Variance]) {
            out.fill(Variance { signal: 1.0, noise: 0.0 });
        }

        fn contract_diagonal(&self, _: Points<'_>, _: &[Variance], _: &mut [f64]) {}
    };
}

/// Writes the two accessors from the fields that hold hyperparameters, or from the operands.
macro_rules! hyperparameters {
    (of operands) => {
        fn hyperparameters(&self) -> Vec<&Hyperparameter> {
            self.operands.kernels().iter().flat_map(|kernel| kernel.hyperparameters()).collect()
        }

        fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
            self.operands.hyperparameters_mut()
        }
    };
    ($($field:ident),+) => {
        fn hyperparameters(&self) -> Vec<&Hyperparameter> {
            vec![$(&self.$field),+]
        }

        fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
            vec![$(&mut self.$field),+]
        }
    };
}

pub(super) use {hyperparameters, pairwise_from_tiles, unit_diagonal};
