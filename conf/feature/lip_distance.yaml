# @package _global_
# Mel-cepstra and the distance between the lips (paper, table 7).
feature: lip_distance
