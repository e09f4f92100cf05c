# MOCHA-TIMIT, the paper's corpus. The paper's lists of sentences are unpublished; the sizes are its.
name: mocha
root: data/mocha   # where the archives are unpacked, together or in a folder for each speaker
source: msak0      # the speaker to convert from
target: fsew0      # the speaker to convert to; without a source, also a list: [a,b]
source_name: null  # what to call the source; null takes the name from corpus.source
target_name: null  # what to call the target; a list for a list
test: 46           # sentences to hold out: a number, or a file that lists them
train: 50          # sentences to train on; null (or the paper's 414) is all the rest
group: null        # pattern for the part of a name that stands for its text
channel: null      # the audio channel with the speech, from 1; null finds it
download: false    # fetch the speakers that root lacks; for non-commercial use only
url: https://data.cstr.ed.ac.uk/mocha/   # where the archives are
