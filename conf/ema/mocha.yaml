# MOCHA-TIMIT: seven coils, without the references (ui, bn). x grows backwards.
name: mocha
sensors: [li, ul, ll, tt, tb, td, v]
optional: [v]  # maps0 has no velum coil
lips: [ul, ll]
forwards: -x
up: +y
units: 0.01mm
rate: null
offset: null
columns:  # for copies saved as text without their header
  [time, present, ui_x, li_x, ul_x, ll_x, tt_x, ui_y, li_y, ul_y, ll_y, tt_y,
   tb_x, td_x, v_x, unused, bn_x, tb_y, td_y, v_y, unused, bn_y]
axes: []
format: EST Track
files: null
