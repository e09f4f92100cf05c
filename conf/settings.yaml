# The settings of a voice, at the default method's values. conf/method/ and conf/feature/ change them.
method: default
task: voice            # voice, speech_to_ema or ema_to_speech
feature: mcep
analysis: world        # world: mel-cepstra of WORLD's envelope; baseline: SPTK's, as in the paper
rate: 16000            # Hz; recordings are resampled to it
frames: all            # train on all frames but long pauses, or on speech alone
prosody: full          # full: energy, pitch and voicing are mapped; converted: cautiously; source: as in the paper
matcher: dtw           # how the two speakers' frames are matched
mapper: gmm_net
generation: mlpg_gv    # means, mlpg or mlpg_gv (MLPG with global variance)
gv: full               # how much of what MLPG smooths away is restored: sentence, speech, detail or full
synthesis: learned     # learned, mlsa, mixed (MLSA with noise in the voice), world, or differential
live: false            # also train the part that converts live; with init=, train that alone
seed: 0

gmm:
  M: 32                # components
  covariance: full     # full, or diagonal (in each quarter)
  shrinkage: 600       # frames of the pooled covariance added to each full one
  temperature: 3       # softens the mixing of components; 0 takes the likeliest alone
  iterations: 1        # of EM after each alignment

net:
  units: 256           # in each hidden layer
  layers: 3            # hidden ones
  context_ms: 60       # that it sees to either side of a frame
  learning_rate: 0.003 # of AdamW, at its highest
  steps: null          # of training; null grows with the data, from 2,000 for 50 sentences
  share: 0.6           # of the prediction, with mapper=gmm_net
  lookahead_ms: null   # the most that the network reads of later frames; null sets no limit

conv:
  units: 96            # in each layer
  members: 2           # networks that are averaged
  step_ms: 20          # between the frames that a layer reads
  steps: null          # of each member's training; null grows with the data, from 500 for 50 sentences
  lookahead_ms: null   # as net.lookahead_ms
  independent: false   # in speech to EMA, add a speaker-independent network for new voices

tree:
  leaf: 100            # least frames in a leaf

encoder:               # the pretrained one of method=encoder
  name: null           # a Hugging Face name, or a folder; null does without
  layers: [3, 4]       # whose outputs are used; 0 is the input of the first
  dimensions: null     # principal components that the mapper reads; null suits the mapper
  copies: 3            # of the target's speech, augmented with rooms and speaker perturbation
  detail: 0.7          # share of the input's own fine spectrum that is kept; more is clearer
  shortest_ms: 1400    # a shorter recording, such as one word, is set in silence to this length

neighbours:            # method=encoder's mapper
  k: 12                # of the target's frames that are averaged
  share: 0.5           # of the prediction; the rest is the decoder's
  units: 192           # in each of the decoder's layers
  steps: 400           # of its training
  lookahead_ms: null   # as net.lookahead_ms

learned:               # the vocoder
  units: 128           # in each layer
  steps: 600           # of training

room:                  # speech enhancement, for input from other rooms and microphones
  steps: 1000          # of training; 0 does without it

stream:                # the part that live=true adds
  delay_ms: null       # from 20 to 80; null is 30 for speech and 80 for EMA
  units: 128           # in each layer
  steps: 1200          # of training

align:
  features: mcep       # what DTW compares: mcep, or all (EMA too)
  normalise: true      # first align each recording less its mean, energy included
  realignments: 4
  screen: true         # leave out wrong pairs and files without speech; refuse two speakers or unrelated EMA

cleanup:               # of EMA
  lowpass_hz: null
  drift: false         # subtract the slow drift of utterance means
  first_frame: keep    # keep, repeat (EMA one frame later) or delete (one earlier)

f0:
  tracker: torch       # torch (batched, needs no range), rapt, or harvest (slow)
  source_range: null   # [low,high] in Hz; null sets no limit on torch, and finds one for the others
  target_range: null
