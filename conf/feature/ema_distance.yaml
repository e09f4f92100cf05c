# @package _global_
# Mel-cepstra and how far each sensor moves from frame to frame (paper, table 8).
feature: ema_distance
