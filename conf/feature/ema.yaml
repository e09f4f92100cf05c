# @package _global_
# Sensor coordinates alone: speech is predicted from articulation.
feature: ema
