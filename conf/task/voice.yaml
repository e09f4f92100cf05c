# @package _global_
# One speaker's speech to another's.
task: voice
