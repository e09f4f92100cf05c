defaults:
  - ema: auto
  - _self_

input: ???             # a recording, a measured or predicted EMA file, a folder of either, or a pattern
out: runs/gestures     # the folder for gestures.csv and the TextGrids; subfolders are mirrored
signals: []            # of lip_aperture, SENSOR, SENSOR_x, SENSOR_y and SENSOR_palate; [] is the lips and each other sensor
tokens: []             # the labels to measure, such as [p,b,m]; with no setting for labels, every gesture is found
labels:
  tier: null           # the TextGrids' tier; null finds the phones
  files: null          # the folder of the label files; null looks beside the recordings
palate: null           # a table of points, in the EMA's axes and units; {speaker} stands for each one's name
speaker: null          # a name for the table; null takes it from the folders
threshold: 0.2         # of the peak velocity, for onset, target, release and offset
min_mm: 1.0            # the least closing and opening movement
lowpass_hz: 25         # smooths the signals; null leaves them as they are
tolerance_ms: 30       # by which a gesture's plateau may miss its token
plots: false           # also draw each file's signals and landmarks
overwrite: false       # replace earlier outputs; an input is never replaced
