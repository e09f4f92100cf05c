"""A pretrained speech encoder, which hears what is said and little of who says it."""
