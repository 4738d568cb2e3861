"""Tables in and out: files become a grid of cells, and the grid's columns are given roles."""

from bayes_pp.tables.table import Table, read_table
from bayes_pp.tables.unlabelled import read_unlabelled

__all__ = ["Table", "read_table", "read_unlabelled"]
