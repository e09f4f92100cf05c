# @package _global_
# Mel-cepstra and each sensor's two coordinates (paper, section 5.1).
feature: emamcep
