# @package _global_
# A joint Gaussian mixture.
mapper: gmm
