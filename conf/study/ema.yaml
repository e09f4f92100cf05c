# Each EMA feature against MCEPs alone, cross-validated. method= and gmm.M= choose the model.
name: ema
title: Does articulatory data help voice conversion?
directions: both
seeds: [0]
folds: 4
settings:
  generation: mlpg       # global variance sounds better but adds to the MCD
  align.features: mcep   # so that EMA changes the mapping, not the first alignment
  room.steps: 0          # test sentences come from the training room, so no enhancer is trained
tables:
  features:
    condition: each EMA feature and MCEPs alone
    grid: {feature: [mcep, emamcep, lip_distance, ema_distance, ema_projection]}
