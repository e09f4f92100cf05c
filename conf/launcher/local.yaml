# @package _global_
# Processes that share this machine's cores and GPUs. Needs the extra [local].
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: -1         # workers; -1 is one for each GPU or, without any, for each core
    batch_size: 1
