# Take what the file says, and recognise MOCHA, mngu0, Haskins, USC-TIMIT and microbeam files.
# Any value set here, such as ema.rate=200, wins over the file.
name: auto
sensors: []  # those to use, in order; [] is all that hold data
optional: []  # those of `sensors` that a speaker may lack
lips: null  # [upper, lower]; null looks for ul and ll, ulip and llip, or upper_lip and lower_lip
forwards: null  # the axis that grows forwards, such as +x; -x if x grows backwards
up: null
units: null  # mm, cm, m, 0.01mm or um
rate: null  # Hz
offset: null  # seconds added to the EMA's times: -0.05 for EMA that is 50 ms late
columns: []  # names for a file that has none
axes: []  # if given, each of `columns` is a sensor with these columns
format: null  # in a shipped layout, the format in which `auto` recognises it
files: null  # which file is a recording's EMA, if several may be: pos, or ema/*_BPC.tsv
