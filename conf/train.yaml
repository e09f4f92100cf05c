defaults:
  - settings
  - method: default
  - task: voice
  - feature: null      # null keeps the method's choice
  - mapper: null
  - corpus: demo
  - ema: auto
  - ema@target_ema: null
  - judging
  - machine
  - _self_
  - hydra/quiet
  - launcher: null

init: null             # a run to go on training from; settings that aren't typed are its own
labels:
  tier: null           # the TextGrids' tier to score by phone; null finds the phones
out: null              # the folder of the run, or of the sweep; null makes one under runs/
overwrite: false       # replace a finished run
