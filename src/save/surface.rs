//! The saved form of a surface.

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::{damaged, ensure};
use super::number::{Exact, SavedMatrix, converted};
use crate::error::Result;
use crate::kernel::BasisFunctions;
use crate::model::{Components, Surface, SurfaceBasis, SurfaceTerm};

/// A fit makes far fewer functions in one basis. Each takes time for every row.
const MOST_FUNCTIONS: usize = 128;
const MISMATCH: &str = "a surface of the noise or of rare values does not match x";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedSurface {
    constant: f64,
    terms: Vec<SavedTerm>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedTerm {
    basis: SavedBasis,
    coefficients: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum SavedBasis {
    Components { columns: SavedMatrix, centres: SavedMatrix, loadings: SavedMatrix },
    Functions { name: String, settings: Vec<Exact> },
}

impl SavedSurface {
    pub fn new(surface: &Surface) -> Self {
        let basis = |basis: &SurfaceBasis| match basis {
            SurfaceBasis::Components(Components { columns, centres, loadings }) => {
                let [columns, centres, loadings] =
                    [columns, centres, loadings].map(SavedMatrix::new);
                SavedBasis::Components { columns, centres, loadings }
            }
            SurfaceBasis::Functions(functions) => SavedBasis::Functions {
                name: functions.name().to_owned(),
                settings: converted(&functions.settings()),
            },
        };
        let term = |it: &SurfaceTerm| SavedTerm {
            basis: basis(&it.basis),
            coefficients: it.coefficients.clone(),
        };
        Self { constant: surface.constant, terms: surface.terms.iter().map(term).collect() }
    }

    pub fn restore(&self, columns: usize) -> Result<Surface> {
        let term = |SavedTerm { basis, coefficients }: &SavedTerm| {
            let basis = match basis {
                SavedBasis::Components { columns: ranges, centres, loadings } => {
                    components([ranges, centres, loadings], columns)?
                }
                SavedBasis::Functions { name, settings } => {
                    let settings: Vec<f64> = converted(settings);
                    ensure(!settings.iter().any(|it| it.is_nan()), MISMATCH)?;
                    let functions = BasisFunctions::from_settings(name, &settings)
                        .filter(|it| it.settings() == settings && it.validate(columns).is_ok());
                    SurfaceBasis::Functions(functions.ok_or_else(|| damaged(MISMATCH))?)
                }
            };
            Ok(SurfaceTerm { basis, coefficients: coefficients.clone() })
        };
        checked(Surface {
            constant: self.constant,
            terms: self.terms.iter().map(term).collect::<Result<_>>()?,
            columns,
        })
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add([self.constant]);
        for SavedTerm { basis, coefficients } in &self.terms {
            match basis {
                SavedBasis::Components { columns, centres, loadings } => {
                    [columns, centres, loadings]
                        .into_iter()
                        .for_each(|matrix| matrix.add_to(checksum));
                }
                SavedBasis::Functions { name, settings } => {
                    checksum.add_text(name);
                    checksum.add(settings.iter().map(|&setting| setting.into()));
                }
            }
            checksum.add(coefficients.iter().copied());
        }
    }
}

/// From the matrices of [`Components`], for inputs with this many columns.
pub fn components(matrices: [&SavedMatrix; 3], dimensions: usize) -> Result<SurfaceBasis> {
    let [columns, centres, loadings] = matrices.map(|it| it.restore("a surface"));
    let basis = Components { columns: columns?, centres: centres?, loadings: loadings? };
    let fits = basis.columns.shape() == (3, dimensions)
        && basis.columns.column_iter().all(|it| it[0] <= it[1] && it[2] > 0.0)
        && basis.centres.nrows() <= MOST_FUNCTIONS
        && basis.centres.ncols() == dimensions
        && basis.loadings.nrows() == basis.centres.nrows() + 1;
    ensure(fits, MISMATCH).map(|()| SurfaceBasis::Components(basis))
}

pub fn checked(surface: Surface) -> Result<Surface> {
    let fits = |SurfaceTerm { basis, coefficients }: &SurfaceTerm| {
        let count = match basis {
            SurfaceBasis::Components(components) => components.loadings.ncols(),
            SurfaceBasis::Functions(functions) => functions.len(),
        };
        count == coefficients.len()
            && count <= MOST_FUNCTIONS
            && coefficients.iter().all(|it| it.is_finite())
    };
    ensure(surface.constant.is_finite() && surface.terms.iter().all(fits), MISMATCH)
        .map(|()| surface)
}
