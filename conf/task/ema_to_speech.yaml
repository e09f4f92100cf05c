# @package _global_
# A speaker's speech, from their movements.
task: ema_to_speech
feature: ema
mapper: conv
conv: {members: 5}
gmm: {covariance: full, temperature: 1, iterations: 10}
room: {steps: 0}
