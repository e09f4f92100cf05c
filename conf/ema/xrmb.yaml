# Wisconsin X-ray microbeam: lips, tongue from front to back, incisor and molar.
name: xrmb
sensors: [UL, LL, T1, T2, T3, T4, MI, MM]
optional: []
lips: [UL, LL]
forwards: +x
up: +y
units: um
rate: null
offset: null
columns: []
axes: []
format: X-ray microbeam
files: null
