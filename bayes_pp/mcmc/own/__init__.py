"""A class density that a user writes as a function of rows."""
