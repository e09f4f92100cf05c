# The settings of a voice, at the default method's values. conf/method/ and conf/feature/ change them.
method: default
feature: mcep
analysis: world        # baseline: SPTK's mel-cepstra; world: those of WORLD's envelope
rate: 16000            # Hz; recordings are resampled to it
frames: all            # train on all frames, or on speech alone
prosody: converted     # converted: energy, pitch and voicing are mapped too; source: as in the paper
mapper: gmm
generation: mlpg_gv    # means, mlpg or mlpg_gv (MLPG with global variance)
synthesis: world       # mlsa, world or differential (filters the source's waveform)
seed: 0

gmm:
  M: 16                # components
  covariance: full     # full, or diagonal (in each quarter)
  shrinkage: 300       # frames of the pooled covariance added to each full one
  temperature: 2       # softens the mixing of components; 0 takes the likeliest alone
  iterations: 3        # of EM, at most

net:
  units: 384           # in each hidden layer
  steps: 1000          # of gradient descent

tree:
  leaf: 100            # least frames in a leaf

align:
  features: mcep       # what DTW compares: mcep, or all (EMA too)
  realignments: 2

cleanup:               # of EMA
  lowpass_hz: null
  drift: false         # subtract the slow drift of utterance means
  first_frame: keep    # keep, repeat (EMA one frame later) or delete (one earlier)

f0:
  tracker: rapt        # rapt, or harvest (slow)
  source_range: null   # [low,high] in Hz; null finds it from the recordings
  target_range: null
