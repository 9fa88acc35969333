//! Gradients with respect to the query.

use crate::cases::cases;
use crate::compare::assert_close;
use crate::textbook::rows;

#[test]
fn query_gradients_are_the_slopes_of_the_textbook_posterior() {
    const STEP: f64 = 5e-5;
    for case in cases() {
        let queries = case.queries();
        for column in 0..queries.ncols() {
            let [below, above] = [-STEP, STEP].map(|step| {
                let mut moved = queries.clone();
                moved.column_mut(column).add_scalar_mut(step);
                case.solved.posterior(&moved)
            });
            let means = (above.means - below.means) / (2.0 * STEP);
            let latent = (above.latent - below.latent) / (2.0 * STEP);
            for (i, query) in rows(&queries).iter().enumerate() {
                let all = case.gp.predict_gradient(query).unwrap();
                for target in 0..means.ncols() {
                    let one = all.target(target).unwrap();
                    let found = [one.mean()[column], one.latent_variance()[column]];
                    let name = format!("{} at {query:?}", case.name);
                    assert_close(&found, &[means[(i, target)], latent[(i, i)]], 1e-5, &name);
                }
            }
        }
    }
}
