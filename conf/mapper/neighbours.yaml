# @package _global_
# A small decoder, and the target's own frames that are nearest to what it hears.
mapper: neighbours
