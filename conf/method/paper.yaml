# @package _global_
# The baseline of Toth & Black (2007), section 3.
method: paper
analysis: baseline
frames: speech
prosody: source
mapper: gmm
generation: mlpg_gv
gv: sentence
synthesis: mlsa
gmm: {M: 32, covariance: diagonal, temperature: 0, iterations: 20}
align: {features: all, normalise: false, realignments: 2}
room: {steps: 0}
