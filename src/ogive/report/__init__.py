"""Plain results to plots and an HTML page."""
