# STEM-E2VA: sixteen Mandarin sentences in seven emotions, with EMA.
name: stem_e2va
root: data/stem_e2va   # holds wavfiles and matfiles
source: CXYF           # the speaker to convert from
target: DPM            # the speaker to convert to; without a source, also a list: [a,b]
source_name: null      # what to call the source; null takes the name from corpus.source
target_name: null      # what to call the target; a list for a list
test: null             # utterances to hold out: a number, or a file that lists them; null is a tenth
train: null            # utterances to train on; null is all the rest
group: '\d+$'          # a sentence's number, so that all its emotions stay on one side of a split
channel: null          # the audio channel with the speech, from 1; null finds it
