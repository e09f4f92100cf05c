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
  - judging
  - machine
  - _self_
  - hydra/quiet
  - launcher: null

labels:
  tier: null           # the TextGrids' tier to score by phone; null finds the phones
out: null              # the study's folder; give it again to resume. null makes one under runs/
