# @package _global_
# A regression tree (paper, section 5.4).
mapper: tree
