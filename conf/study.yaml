defaults:
  - settings
  - method: default
  - task: voice
  - feature: null
  - mapper: null
  - study: paper
  - corpus: demo
  - ema: auto
  - ema@target_ema: null
  - machine
  - _self_
  - hydra/quiet
  - launcher: null

out: null              # the study's folder; give it again to resume. null makes one under runs/
