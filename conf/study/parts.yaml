# What each part of the default method adds to the paper's, and what taking it out again costs.
name: parts
title: The parts of the default method
directions: both
seeds: [0]
folds: null
# Comparable with the paper's. Test sentences come from the training room, so no enhancer is trained.
settings: {method: default, analysis: baseline, generation: mlpg, room.steps: 0}
tables:
  parts:
    condition: the default method, less one part
    rows:
      the default: {}
      no network: {mapper: gmm}
      the network alone: {mapper: net}
      no network, diagonal covariances: {mapper: gmm, gmm.covariance: diagonal, gmm.iterations: 20}
      no network, no shrinkage: {mapper: gmm, gmm.shrinkage: 0}
      no network, no soft mixing: {mapper: gmm, gmm.temperature: 0}
      no network, no pauses in training: {mapper: gmm, frames: speech}
      no network, no energy or pitch: {mapper: gmm, prosody: source}
      no network, no normalised first alignment: {mapper: gmm, align.normalise: false}
      no network, no re-alignment: {mapper: gmm, align.realignments: 0}
  paper:
    condition: the paper's method
    settings: {method: paper}
    rows: {the paper's method: {}}
