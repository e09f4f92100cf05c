# CMU ARCTIC: audio without EMA, split in the sizes that the paper uses for MOCHA.
name: arctic
root: data/arctic   # holds cmu_us_<speaker>_arctic/wav
source: bdl         # the speaker to convert from
target: slt         # the speaker to convert to; without a source, also a list: [a,b]
source_name: null   # what to call the source; null takes the name from corpus.source
target_name: null   # what to call the target; a list for a list
test: 46            # sentences to hold out: a number, or a file that lists them
train: 50           # sentences to train on; null is all the rest
group: null         # pattern for the part of a name that stands for its text
channel: 1          # some releases have a laryngograph in channel 2
download: false     # fetch the speakers that root lacks
url: http://festvox.org/cmu_arctic/packed/   # where the archives are
