# Ignore EMA files.
name: none
sensors: []
optional: []
lips: null
forwards: null
up: null
units: null
rate: null
offset: null
columns: []
axes: []
format: null
files: null
