# @package _global_
# Mel-cepstra alone.
feature: mcep
