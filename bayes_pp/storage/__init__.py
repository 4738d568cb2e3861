"""Saved models: netCDF that ArviZ opens, with no pickle and no table of training rows."""

from bayes_pp.storage.files import load, save

__all__ = ["load", "save"]
