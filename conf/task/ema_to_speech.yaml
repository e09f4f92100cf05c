# @package _global_
# A speaker's speech, from their movements.
task: ema_to_speech
feature: ema
mapper: gmm_conv
gv: detail
conv: {members: 4, step_ms: 10}
gmm: {covariance: full, temperature: 0, iterations: 10}
room: {steps: 0}
