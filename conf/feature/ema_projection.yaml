# @package _global_
# Mel-cepstra and each sensor's place along its own best-fit line (paper, table 9).
feature: ema_projection
