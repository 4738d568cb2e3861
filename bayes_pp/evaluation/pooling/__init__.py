"""Results from several sources: subgroups, sites or data sets."""
