defaults:
  - ema: auto
  - _self_

model: ???             # a run's folder, or its model.safetensors
input: ???             # a recording or EMA file, a folder of them, or a pattern; subfolders are mirrored
out: converted         # the folder to write to; for one recording, a file such as a.wav will do
overwrite: false       # replace earlier outputs; a recording given as input is never replaced

live: false            # give what `vtorch live` would, less its delay, at the input's rate
generation: null       # means, mlpg or mlpg_gv; null keeps the model's choice
synthesis: null        # learned, mlsa, mixed, world or differential; null keeps the model's choice
pitch: converted       # converted: into the target's range; melody: as it is, every interval kept
pitch_shift: 0         # semitones
strength: 1            # 0 keeps the source's voice. Lists, such as 0,0.5,1, make a grid of stimuli
pitch_strength: null   # null is strength=, as in the next two
spectrum_strength: null
timing_strength: null
timing: source         # source; target (its pace, as learned); reference (that of reference=)
reference: null        # a folder of other readings of the same sentences, paired by name
speed: 1               # 2 halves the duration and 0.5 doubles it; the pitch stays
prosody_from: null     # for EMA to speech: the unedited track or its audio, whose prosody is kept
shift: null            # for EMA to speech: mm to add, as in shift.tongue_tip_y=[-3,0,3]
speaker: null          # for a model of many speakers: whose mm to give; null is a mean speaker's
force: false           # also convert what seems to hold no speech, too much echo, or a wrong reference
without_ema: false     # make a model trained with EMA do without it
channel: null          # from 1; null finds the speech

loudness: null         # level every file to this many LUFS, such as -23
out_rate: null         # Hz; null is the target's own with synthesis=learned, and else the model's
out_format: wav        # wav or flac, of 16 bits; wav24 or flac24

save_features: false   # also write <name>.mcep.npy: frames x coefficients, c0 first
save_ema: false        # also write <name>.ema.csv: the target's predicted EMA, in mm
save_sd: false         # with a speech_to_ema model, add each coordinate's standard deviation to it
device: auto           # auto, cpu, cuda or cuda:N
plugins: []            # your own .py files or modules, for a model that uses their parts
