"""The `field` recipe: a cell finder and a small classifier, trained for whole slides."""
