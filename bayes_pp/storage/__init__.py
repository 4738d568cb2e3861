"""Saved models: netCDF that ArviZ opens, with no pickle and no table of training rows."""
