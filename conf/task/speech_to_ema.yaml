# @package _global_
# A speaker's movements, from speech.
task: speech_to_ema
feature: emamcep
generation: mlpg
synthesis: mixed       # nothing is sounded
room: {steps: 0}
