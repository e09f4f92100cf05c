"""A study's or a sweep's results as a page, tables and figures."""
