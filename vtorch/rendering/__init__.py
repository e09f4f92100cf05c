"""From a model's predicted streams to the final frames, which are vocoded, saved or scored."""
