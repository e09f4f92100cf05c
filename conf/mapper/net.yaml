# @package _global_
# A small network over neighbouring frames.
mapper: net
