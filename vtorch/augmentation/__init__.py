"""Data augmentation: recordings as they would be in other rooms, or from other speakers."""
