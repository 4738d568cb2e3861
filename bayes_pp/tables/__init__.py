"""Tables in and out: files become a grid of cells, and the grid's columns are given roles."""

from bayes_pp.tables.table import Table, read_table

__all__ = ["Table", "read_table"]
