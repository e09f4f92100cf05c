# @package _global_
# Table 9 of Toth & Black (2007), the paper's one win for EMA.
method: paper_best
feature: ema_projection
analysis: baseline
frames: speech
prosody: source
mapper: gmm
generation: means
gv: sentence
synthesis: mlsa
gmm: {M: 32, covariance: diagonal, temperature: 0, iterations: 20}
align: {features: mcep, normalise: false, realignments: 2}
room: {steps: 0}
