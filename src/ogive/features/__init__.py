"""Examples to a matrix, with state that is plain data."""
