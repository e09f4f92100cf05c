defaults:
  - ema: auto
  - judging
  - machine
  - _self_

converted: ???         # the folder of any system's converted audio or predicted EMA, or several: '[a,b]'
target: ???            # the folder of the target speaker's recordings of the same sentences; for judges, of any
source: null           # the folder of the recordings that were converted, for judges
group: null            # the part of the target's names that stands for the text, if texts repeat
labels:
  tier: null           # the TextGrids' tier to score by phone; null finds the phones
out: null              # a folder for the CSV files; null makes one under runs/
overwrite: false       # replace those files
