# @package _global_
# The joint Gaussian mixture, refined by the network.
mapper: gmm_net
