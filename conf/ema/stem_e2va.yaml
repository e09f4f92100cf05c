# STEM-E2VA: the five sensors on the midline, without the lip corners.
name: stem_e2va
sensors: [upper_lip, lower_lip, tongue_root, tongue_middle, tongue_tip]
optional: []
lips: [upper_lip, lower_lip]
forwards: +x
up: +z
units: mm
rate: 250
offset: null
columns: [upper_lip, lower_lip, left_lip, right_lip, tongue_root, tongue_middle, tongue_tip]
axes: [x, y, z, phi, theta, rms]
format: null
files: null
