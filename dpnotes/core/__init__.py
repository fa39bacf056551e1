"""Files and named data sets in; a Schema and a Dataset out."""
