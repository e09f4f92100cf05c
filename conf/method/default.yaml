# @package _global_
# The best voice from a few dozen sentences; its values are in conf/settings.yaml.
method: default
