"""A pretrained speech encoder, whose features tell what is said and little of who says it."""
