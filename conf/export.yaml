defaults:
  - ema: auto
  - _self_

input: ???             # a recording, an EMA file, a folder of either, or a pattern
out: exported          # the folder to write to; subfolders are mirrored
format: csv            # csv; mview, with the audio; or wav, the audio and the EMA as channels
channel: null          # the audio channel with the speech, from 1; null finds it
overwrite: false       # replace earlier outputs; an input is never replaced
