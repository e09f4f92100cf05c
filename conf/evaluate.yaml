defaults:
  - machine
  - _self_

converted: ???         # the folder of any system's converted audio
target: ???            # the folder of the target speaker's recordings of the same sentences
