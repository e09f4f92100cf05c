# @package _global_
# Small convolutional networks with a long view, made for EMA.
mapper: conv
