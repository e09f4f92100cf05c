method: default
task: voice
feature: mcep
analysis: world
rate: 8000
frames: all
prosody: full
matcher: dtw
mapper: gmm_net
generation: mlpg_gv
gv: detail
synthesis: learned
seed: 0
gmm:
  M: 2
  covariance: diagonal
  shrinkage: 600
  temperature: 3
  iterations: 1
net:
  units: 8
  layers: 1
  context_ms: 60
  learning_rate: 0.003
  steps: 20
  share: 0.6
conv:
  units: 96
  members: 2
  step_ms: 20
  steps: null
tree:
  leaf: 100
encoder:
  name: null
  layers:
  - 3
  - 4
  dimensions: null
  copies: 3
  detail: 0.5
neighbours:
  k: 12
  share: 0.5
  units: 192
  steps: 400
learned:
  units: 8
  steps: 3
room:
  steps: 0
align:
  features: mcep
  normalise: true
  realignments: 0
  screen: true
cleanup:
  lowpass_hz: null
  drift: false
  first_frame: keep
f0:
  tracker: torch
  source_range: null
  target_range: null
corpus:
  name: folders
  source: voices/synthetic_low
  target: voices/synthetic_high
  test: test.txt
  train: null
  group: null
  channel: null
ema:
  name: auto
  sensors: []
  optional: []
  lips: null
  forwards: null
  up: null
  units: null
  rate: null
  columns: []
  axes: []
  format: null
  files: null
device: cpu
cache: cache
plugins: []
out: 0.2.0/run
overwrite: false
