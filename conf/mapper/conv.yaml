# @package _global_
# Small convolutional networks, averaged; made for EMA.
mapper: conv
