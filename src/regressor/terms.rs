//! The posterior of each term of a sum.

use super::fitted::GaussianProcessRegressor;
use crate::data::AsRows;
use crate::error::Result;
use crate::kernel::{Group, Kernel, Season, Sum, Trend, expression, time_column};
use crate::posterior::{Component, Posterior};
use crate::prediction::Prediction;
use crate::solver::Covariance;
use crate::text::Number;

/// A prediction taken apart. The means of the parts add up to the whole; their variances do not, as
/// the parts are correlated.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Terms {
    /// The mean function.
    pub mean_function: Prediction,
    /// The kernel's terms, in the order written. A kernel that is no sum has one. In a default fit
    /// with a trend or a season, terms of one name count as one.
    pub terms: Vec<Term>,
}

/// One term of a kernel, with its share of a prediction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Term {
    /// In a default fit with a trend or a season, this is `trend`, `season 12` (with its period),
    /// `effects`, `detail` or `noise`. Otherwise it is the name of the kernel.
    pub name: String,
    /// The term.
    pub kernel: Box<dyn Kernel>,
    /// Its posterior. That of a noise term is zero, but for its observation variance.
    pub prediction: Prediction,
}

impl GaussianProcessRegressor {
    /// The posterior of the mean function and of each term of the kernel, such as trend and season.
    /// They are on the [transformed](Self::transform) scale, where they add up.
    ///
    /// The terms cover further targets only if their kernels have the same form as the first one's.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_terms(&self, x: &(impl AsRows + ?Sized)) -> Result<Terms> {
        let x = self.queries(x)?;
        let labels = self.first().model.labels();
        let alike =
            Vec::from_iter(self.posteriors().take_while(|part| part.model.labels() == labels));
        let kernels = expression::terms(self.kernel());
        let names = names(&kernels);
        let mut joined: Vec<Vec<usize>> = Vec::new();
        for (place, &kernel) in kernels.iter().enumerate() {
            let may_join = names[place].is_some()
                && Group::of(kernel).is_some()
                && place < u128::BITS as usize;
            match joined.iter_mut().find(|it| may_join && names[it[0]] == names[place]) {
                Some(places) => places.push(place),
                None => joined.push(vec![place]),
            }
        }
        let term = |places: &Vec<usize>| {
            let (first, groups) = (places[0], places[1..].iter().map(|place| 1 << place).sum());
            let predict = |part: &&Posterior| {
                x.predict(part, Component::Terms { first, groups }, Covariance::Diagonal)
            };
            Ok(Term {
                name: names[first].clone().unwrap_or_else(|| kernels[first].name().to_owned()),
                kernel: match places[..] {
                    [only] => kernels[only].boxed(),
                    _ => Sum::new(places.iter().map(|&place| kernels[place])).into(),
                },
                prediction: Prediction::new(alike.iter().map(predict))?,
            })
        };
        let terms = joined.iter().map(term).collect::<Result<_>>()?;
        Ok(Terms { mean_function: self.predict_component(Component::MeanFunction, &x)?, terms })
    }
}

impl Terms {
    /// The prediction of the first term with this [name](Term::name).
    #[must_use]
    pub fn named(&self, name: &str) -> Option<&Prediction> {
        self.terms.iter().find(|term| term.name == name).map(|term| &term.prediction)
    }
}

/// What each term is to a forecaster. All are `None` unless the model has a trend or a season.
fn names(terms: &[&dyn Kernel]) -> Vec<Option<String>> {
    let Some(time) = terms.iter().find_map(|&term| time_column(term)) else {
        return vec![None; terms.len()];
    };
    let mut names: Vec<Option<String>> = Vec::new();
    for &term in terms {
        let (functions, seasons) = (Group::of(term).map(Group::functions), Season::all_in(term));
        names.push(match (functions, &seasons[..]) {
            (Some(functions), _) if functions.are_harmonics() => names.last().cloned().flatten(),
            (Some(functions), _)
                if functions.columns().first() != Some(&time)
                    || (functions.columns().len() > 1 && functions.as_shift().is_none()) =>
            {
                Some("effects".to_owned())
            }
            _ if term.uniform_value() == Some(0.0) => Some("noise".to_owned()),
            (None, [season]) if !Trend::is_in(term) => {
                Some(format!("season {}", Number(season.period.value())))
            }
            (None, _) if !names.is_empty() && !Trend::is_in(term) => Some("detail".to_owned()),
            _ => Some("trend".to_owned()),
        });
    }
    names
}
