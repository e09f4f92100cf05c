# Two synthetic speakers with EMA, written to the cache on first use.
name: demo
source: synthetic_low    # the speaker to convert from
target: synthetic_high   # the speaker to convert to
test: null               # sentences to hold out: a number, or a file that lists them; null is a tenth
train: null              # sentences to train on; null is all the rest
group: null              # pattern for the part of a name that stands for its text
channel: null            # the audio channel with the speech, from 1; null finds it
