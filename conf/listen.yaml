systems: null          # to write a test: each system's folder of converted audio, as '[a,b]'
target: null           # the target speaker's recordings: references, and rated as hidden recordings
source: null           # the source speaker's recordings, if they are to be rated too
questions: null        # any of '[naturalness,similarity,preference]'; null asks all that apply
sentences: 40          # the most that the test uses, chosen at random
trials: 30             # for each listener and question; rounded so that systems are heard equally
group: null            # the part of the first system's names that stands for the text, if texts repeat
instructions: null     # a text file for the first screen; all other words can be edited in index.html
loudness: -26          # LUFS, of every sound; lower if one would clip
rate: null             # Hz, of every sound; null is the lowest among them
seed: 0                # chooses the sentences
test: null             # to report: the folder that the test was written to
results: null          # the folder of listeners' files
shared_links: false    # count different sittings with one number as different listeners
out: null              # the folder to write to; null makes one under runs/
