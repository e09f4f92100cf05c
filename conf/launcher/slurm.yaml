# @package _global_
# A Slurm job array. Needs the extra [slurm].
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    partition: null    # null is the cluster's default
    account: null
    gpus_per_node: null
    cpus_per_task: 1
    mem_gb: 8
    timeout_min: 60
    array_parallelism: 64  # jobs running at once
    additional_parameters: {requeue: true}  # a pre-empted job goes back in the queue
    setup: ["export OMP_NUM_THREADS=${hydra.launcher.cpus_per_task}"]
