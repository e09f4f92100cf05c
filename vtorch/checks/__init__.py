"""Checks of recordings and EMA, which every command and the library share."""
