# For --help: what each command does, and then examples of it, one to a line.
train: |
  Train a voice, or a model from speech to EMA or back.
  vtorch train feature=ema_projection gmm.M=32
  vtorch train corpus=folders corpus.source=DIR corpus.target=DIR method=paper out=RUN
  vtorch train corpus=folders corpus.source=ann.wav corpus.target=bob.wav
  vtorch train corpus=stem_e2va corpus.root=DIR corpus.source=CXYF corpus.target=DPM
  vtorch train method=encoder corpus=folders corpus.target=DIR out=RUN
  vtorch train task=speech_to_ema corpus=folders corpus.target=DIR ema=stem_e2va out=RUN
  vtorch train task=ema_to_speech corpus=mocha corpus.root=DIR corpus.target=fsew0 out=RUN
  vtorch train init=RUN corpus=folders corpus.source=DIR corpus.target=DIR out=NEW_RUN
  vtorch train init=RUN live=true corpus=folders corpus.source=DIR corpus.target=DIR out=NEW_RUN
  vtorch train -m gmm.M=16,32,64 seed=0,1,2 launcher=local out=SWEEP
convert: |
  Convert recordings, or EMA files, with a trained model.
  vtorch convert model=RUN input=FILE_OR_DIR out=DIR
  vtorch convert model=RUN input=talk.wav pitch_shift=2 save_features=true
  vtorch convert model=SPEECH_TO_EMA_RUN input=DIR out=predicted save_sd=true
  vtorch convert model=RUN input=DIR timing=target pitch_strength=0,1 spectrum_strength=0,0.5,1
  vtorch convert model=RUN input=DIR strength=0,0.25,0.5,0.75,1 loudness=-23 out_rate=44100
live: |
  Convert from a microphone or a pipe as you speak, or list the sound devices.
  vtorch live
  vtorch live model=RUN microphone=USB headphones=USB record=DIR
  vtorch live model=RUN input=- out=- rate=48000
study: |
  Run a study's cells and write its report. Other settings change every cell.
  vtorch study study=paper out=DIR
  vtorch study study=ema corpus=stem_e2va corpus.root=DIR out=DIR
  vtorch study study=mine.yaml corpus=folders corpus.source=DIR corpus.target=DIR study.folds=4 out=DIR
report: |
  Write a sweep's, study's or evaluation's page, CSV, LaTeX tables and PDF figures.
  vtorch report DIR
evaluate: |
  Score any systems' converted audio or predicted EMA, and compare them.
  vtorch evaluate converted=DIR target=DIR
  vtorch evaluate 'converted=[DIR,DIR]' target=DIR out=SCORES
  vtorch evaluate converted=DIR target=DIR source=DIR 'judges=[words,similarity,naturalness]'
listen: |
  Write a listening test for a browser, or report on its answers.
  vtorch listen 'systems=[DIR,DIR]' target=DIR out=TEST
  vtorch listen test=TEST results=ANSWERS out=DIR
inspect: |
  Show what vtorch makes of a recording or a corpus, or animate its EMA.
  vtorch inspect input=msak0_001.wav plot=msak0_001.png
  vtorch inspect input=DIR target=DIR ema=stem_e2va
  vtorch inspect input=msak0_001.wav predicted=DIR animation=msak0_001.html
export: |
  Write recorded or predicted EMA as CSV, as MVIEW, or as a WAV file for Praat.
  vtorch export input=FILE_OR_DIR out=DIR format=mview
  vtorch export input='wavfiles/DPM*' ema=stem_e2va format=wav
measure: |
  Measure gestures' landmarks, velocities and durations in recorded or predicted EMA.
  vtorch measure input=DIR ema=stem_e2va 'signals=[lip_aperture,tongue_tip]' out=DIR
  vtorch measure input=DIR signals=lip_aperture 'tokens=[p,b,m]' labels.tier=phones plots=true
  vtorch measure input=DIR signals=tt_palate palate=palate.csv
cache: |
  Show the cache's place and size, or clear its features and cut takes.
  vtorch cache
  vtorch cache clear [cache=DIR]
