"""`python -m scenarios.results`: the tables and plots that the docs show."""
