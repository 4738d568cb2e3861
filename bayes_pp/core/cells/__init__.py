"""What cells of text mean. A file and a data frame are read by these same rules."""
