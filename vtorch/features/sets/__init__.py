"""The values of `feature=` that vtorch has."""
