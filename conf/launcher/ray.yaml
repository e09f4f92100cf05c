# @package _global_
# Tasks on a Ray cluster. Needs the extra [ray].
defaults:
  - override /hydra/launcher: ray

hydra:
  launcher:
    ray:
      init:
        address: null  # null joins a running cluster, or else starts one on this machine
        object_store_memory: null  # the plugin's own default can't join a cluster
        include_dashboard: false
        logging_level: warning
      remote:          # what each job reserves
        num_cpus: 1
        num_gpus: null  # null is 1 if the cluster has GPUs and device= may use any
