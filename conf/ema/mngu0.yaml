# mngu0's basic EMA files, not the normalised ones. py grows backwards.
name: mngu0
sensors: [T1, T2, T3, jaw, upperlip, lowerlip]
optional: []
lips: [upperlip, lowerlip]
forwards: -py
up: +pz
units: cm
rate: null
offset: null
columns: []
axes: []
format: EST Track
files: null
