# Every experiment of Toth & Black (2007). docs/studies.md explains the keys.
name: paper
title: The experiments of Toth & Black (2007)
directions: both
seeds: [0]
folds: null
settings: {method: paper}
tables:
  "1":
    condition: baseline
    grid: {gmm.M: [1, 2, 4, 8, 16, 32, 64, 128], feature: [mcep, emamcep]}
  "2":
    condition: drift correction
    settings: {cleanup.drift: true}
    grid: {gmm.M: &sizes [16, 32, 64, 128], feature: [emamcep]}
  "3":
    condition: first EMA frame repeated
    settings: {cleanup.first_frame: repeat}
    grid: {gmm.M: *sizes, feature: [mcep, emamcep]}
  "4":
    condition: first EMA frame deleted
    settings: {cleanup.first_frame: delete}
    grid: {gmm.M: *sizes, feature: [mcep, emamcep]}
  "5":
    condition: DTW on MCEPs only
    settings: {align.features: mcep}
    grid: {gmm.M: *sizes, feature: [emamcep]}
  "6":
    condition: DTW on MCEPs only; no MLPG
    settings: &means {align.features: mcep, generation: means}
    grid: {gmm.M: *sizes, feature: [mcep, emamcep]}
  "7":
    condition: DTW on MCEPs only; MLPG
    settings: {align.features: mcep}
    grid: {gmm.M: *sizes, feature: [lip_distance]}
  "8":
    condition: DTW on MCEPs only; no MLPG
    settings: *means
    grid: {gmm.M: *sizes, feature: [ema_distance]}
  "9":
    condition: DTW on MCEPs only; no MLPG
    settings: *means
    grid: {gmm.M: *sizes, feature: [ema_projection]}
  lowpass45:
    condition: EMA low-passed at 45 Hz
    settings: {cleanup.lowpass_hz: 45}
    grid: {gmm.M: *sizes, feature: [emamcep]}
  lowpass10:
    condition: EMA low-passed at 10 Hz
    settings: {cleanup.lowpass_hz: 10}
    grid: {gmm.M: *sizes, feature: [emamcep]}
  cart:
    condition: regression tree
    settings: *means
    grid: {mapper: [tree], feature: [mcep, emamcep]}
