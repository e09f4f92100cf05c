# What a launcher's worker composes. Jobs are planned and checked before they are queued.
defaults:
  - hydra/quiet
  - _self_

job: null              # its place in the planned list
