# @package _global_
# The convolutional networks, averaged with the joint Gaussian mixture.
mapper: gmm_conv
