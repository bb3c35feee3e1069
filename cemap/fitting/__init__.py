"""From a model, inputs and labels to a bundle, without Ray. `cemap.fit` and a study both come here."""
