# Speech to EMA for each speaker of corpus.target=[a,b,c], trained on the others' other texts.
name: speakers
title: How well is a new speaker's articulation predicted?
leave_speaker_out: true
seeds: [0]
folds: 4
settings: {task: speech_to_ema}
tables:
  speakers:
    condition: each speaker left out
    grid: {mapper: [conv]}
