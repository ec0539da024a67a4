"""The bundle and what it holds: the cell finder, preprocessing, networks and heads."""
