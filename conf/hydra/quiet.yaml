# The commands name their own folders and keep their own logs, so Hydra writes nothing.
defaults:
  - override job_logging: none
  - override hydra_logging: none
  - _self_

output_subdir: null
run: {dir: ""}                # out= says the same
sweep: {dir: "", subdir: ""}  # a job's folder is named after its settings, not its number
job: {chdir: false}
