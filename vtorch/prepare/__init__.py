"""From folders to a corpus that can be trained on: opening, cutting, analysing, screening."""
