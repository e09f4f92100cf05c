# @package _global_
# Movements from speech, learned from one speaker or many.
task: speech_to_ema
feature: emamcep
analysis: baseline
mapper: conv
generation: mlpg
synthesis: mixed       # nothing is sounded
conv: {members: 3, independent: true}
gmm: {covariance: full, temperature: 1, iterations: 10}
encoder: {layers: [1, 2, 3], copies: 0}
room: {steps: 0}
