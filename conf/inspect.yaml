defaults:
  - ema: auto
  - ema@target_ema: null
  - machine
  - _self_

input: ???             # an audio or EMA file, a pattern, a speaker's folder, or a folder of two speakers
target: null           # a second speaker's folder or pattern, to see how the recordings pair
channel: null          # from 1; null finds the speech
plot: null             # a .png file to draw the sensors and the first recording in
animation: null        # an .html file in which the first recording's sensors move with its audio
predicted: null        # NAME.ema.csv, or the folder that convert wrote it to, to animate as well
palate: null           # a trace of the palate to draw in the animation: a table of points, in the EMA's axes
tongue: []             # the sensors that the animation joins by a line; [] finds them by name
overwrite: false       # replace those files
