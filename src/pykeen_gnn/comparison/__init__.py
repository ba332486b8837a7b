"""Running the models of a comparison, each in a subprocess."""
