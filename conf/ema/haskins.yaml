# Haskins HPRC: the six sensors on the midline, without ML and JAWL.
name: haskins
sensors: [TR, TB, TT, UL, LL, JAW]
optional: []
lips: [UL, LL]
forwards: +x
up: +z
units: mm
rate: null
offset: null
columns: []
axes: []
format: MVIEW
files: null
