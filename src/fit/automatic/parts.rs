//! The library's kernel for one output, taken apart for a refinement to edit.

use std::any::Any;

use crate::kernel::{Kernel, Matern, Rbf, Sum, White, expression};
use crate::model::Model;
use crate::parameter::Hyperparameter;

#[derive(Clone)]
pub struct Parts {
    /// The first term, whose first hyperparameters are these.
    main: Box<dyn Kernel>,
    pub variance: Hyperparameter,
    pub lengths: Vec<Hyperparameter>,
    /// The terms that refinements have added.
    pub added: Vec<Box<dyn Kernel>>,
    pub noise: Hyperparameter,
}

impl Parts {
    pub fn of(model: &Model) -> Self {
        let terms = expression::terms(&*model.kernel);
        let is_radial = |kernel: &dyn Any| kernel.is::<Matern>() || kernel.is::<Rbf>();
        let radial =
            expression::postfix(terms[0]).into_iter().filter(|&kernel| is_radial(kernel)).take(1);
        Self {
            main: terms[0].boxed(),
            variance: terms[0].hyperparameters()[0].clone(),
            lengths: radial.flat_map(Kernel::hyperparameters).cloned().collect(),
            added: terms[1..terms.len() - 1].iter().map(|term| term.boxed()).collect(),
            noise: terms[terms.len() - 1].hyperparameters()[0].clone(),
        }
    }

    pub fn stretched(mut self, factor: f64) -> Self {
        self.lengths
            .iter_mut()
            .filter(|p| p.is_free())
            .for_each(|p| p.set_value(factor * p.value()));
        self
    }

    pub fn into_model(mut self, like: &Model) -> Model {
        for (slot, p) in self
            .main
            .hyperparameters_mut()
            .into_iter()
            .zip([self.variance].into_iter().chain(self.lengths))
        {
            *slot = p.named(slot.name().to_owned(), slot.kind());
        }
        let terms =
            [self.main].into_iter().chain(self.added).chain([White::new(self.noise).boxed()]);
        like.with_kernel(Sum::new(terms).into())
    }
}
