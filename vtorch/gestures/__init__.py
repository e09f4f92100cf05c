"""Articulatory gestures in EMA: their landmarks and kinematics. Nothing here loads torch."""
