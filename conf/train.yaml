defaults:
  - settings
  - method: default
  - task: voice
  - feature: null      # null keeps the method's choice
  - mapper: null
  - corpus: demo
  - ema: auto
  - ema@target_ema: null
  - machine
  - _self_
  - hydra/quiet
  - launcher: null

out: null              # the folder of the run, or of the sweep; null makes one under runs/
overwrite: false       # replace a finished run
