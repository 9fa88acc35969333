//! The manual, with one page for each topic.
//!
//! If you are new to the crate, read [`default_fit`] first and then [`using`].

// The pages link to each other as files. Markdown takes the first definition of a link, so these
// come before the page's own.
macro_rules! page {
    ($name:ident, $file:literal $(, $picture:literal)*) => {
        #[doc = concat!(
            "[default fit]: crate::guide::default_fit\n",
            "[effects]: crate::guide::effects\n",
            "[large data]: crate::guide::large_data\n",
            "[maps]: crate::guide::maps\n",
            "[method]: crate::guide::method\n",
            "[optimizer]: crate::guide::optimizer\n",
            "[outcomes]: crate::guide::outcomes\n",
            "[performance]: crate::guide::performance\n",
            "[report]: crate::guide::report\n",
            "[surrogates]: crate::guide::surrogates\n",
            "[tables]: crate::guide::tables\n",
            "[time series]: crate::guide::time_series\n",
            "[using]: crate::guide::using\n\n",
            include_str!(concat!("../docs/", $file)),
            $("\n\n<style>img[src^='images/'] { display: none } .docblock svg { max-width: 100%; height: auto }</style>\n\n<div>",
            include_str!(concat!("../docs/images/", $picture)), "</div>",)*
        )]
        pub mod $name {}
    };
}

page!(architecture, "architecture.md");
page!(default_fit, "default-fit.md", "plain_fit.svg", "default_fit.svg");
page!(effects, "effects.md", "effects.svg");
page!(kernels, "kernels.md", "kernels.svg");
page!(large_data, "large-data.md");
page!(maps, "maps.md", "map.svg");
page!(method, "method.md");
page!(optimizer, "optimizer.md");
page!(outcomes, "outcomes.md", "outcomes.svg");
page!(performance, "performance.md", "scaling.svg");
page!(report, "report.md");
page!(scikit_learn, "scikit-learn.md");
page!(surrogates, "surrogates.md");
page!(tables, "tables.md", "tables.svg");
page!(time_series, "time-series.md", "forecast.svg", "time_series.svg");
page!(using, "using.md");
