//! Names, levels and gaps survive saving.

use gaussian_process::GaussianProcessRegressor;

use crate::{Planks, plank, planks};

#[test]
fn a_loaded_model_answers_the_same_tables() {
    let Planks { table, prices } = planks(45, 4);
    let mut gp = GaussianProcessRegressor::fit(&table, &prices).unwrap();
    gp.predict(&plank(None, None)).unwrap();
    gp.add_observations(&plank(Some(0.9), Some("alder")), &[3.0]).unwrap();
    let json = serde_json::to_string(&gp).unwrap();
    let loaded: [GaussianProcessRegressor; 3] = [
        serde_json::from_str(&json).unwrap(),
        toml::from_str(&toml::to_string(&gp).unwrap()).unwrap(),
        postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap(),
    ];
    for loaded in loaded {
        assert_eq!(loaded.level_names(1), gp.level_names(1));
        for query in [plank(Some(0.3), Some("alder")), plank(None, Some("oak")), plank(None, None)]
        {
            let [found, expected] = [&loaded, &gp].map(|it| it.predict(&query).unwrap());
            assert!((found.mean() - expected.mean()).amax() < 1e-8);
            assert!((found.observation_std() - expected.observation_std()).amax() < 1e-8);
        }
    }
    for (from, to, expected) in [
        ("\"elm\"", "\"yew\"", "checksum"),
        ("\"indicated\":[0]", "\"indicated\":[7]", "missing cells"),
        ("\"indicated\":[0]", "\"indicated\":[]", "kinds of the columns"),
    ] {
        let error = serde_json::from_str::<GaussianProcessRegressor>(&json.replace(from, to));
        assert!(error.unwrap_err().to_string().contains(expected), "{to}");
    }
}

#[test]
fn earlier_formats_load_without_a_table() {
    for json in [
        include_str!("../saving/fixtures/v1/automatic.json"),
        include_str!("../saving/fixtures/v2/categorical.json"),
    ] {
        let gp: GaussianProcessRegressor = serde_json::from_str(json).unwrap();
        assert!(gp.level_names(0).is_empty());
        assert_eq!(gp.predict_mean(gp.x()).unwrap().len(), gp.x().nrows());
    }
}
