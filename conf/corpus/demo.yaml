# Two synthetic speakers with EMA, written to the cache on first use.
name: demo
source: synthetic_low    # the speaker to convert from
target: synthetic_high   # the speaker to convert to; without a source, also a list: [a,b]
source_name: null        # what to call the source; null takes the name from corpus.source
target_name: null        # what to call the target; a list for a list
test: null               # sentences to hold out: a number, or a file that lists them; null is a tenth
train: null              # sentences to train on; null is all the rest
group: null              # pattern for the part of a name that stands for its text
channel: null            # the audio channel with the speech, from 1; null finds it
