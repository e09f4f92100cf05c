# USC-TIMIT: MVIEW files in which y is up and z sideways.
name: usc_timit
sensors: [UL, LL, JAW, TD, TB, TT]
optional: []
lips: [UL, LL]
forwards: +x
up: +y
units: mm
rate: null
offset: null
columns: []
axes: []
format: MVIEW
files: null
