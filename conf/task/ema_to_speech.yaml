# @package _global_
# A speaker's speech, from their movements.
task: ema_to_speech
feature: ema
room: {steps: 0}
