"""Reading and writing audio, EMA and other files."""
