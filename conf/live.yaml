model: null            # a run that was trained with live=true; without one, the sound devices are listed
microphone: null       # a device's number, or a part of its name; null is the system's default
headphones: null
input: null            # - reads mono 16-bit PCM from a pipe, in place of the microphone
out: null              # - writes the same to a pipe, in place of the headphones; EMA goes there as CSV
rate: null             # Hz; null is the device's own, or between two pipes the model's
buffer_ms: 20          # of each device, and of the queue between; more gives fewer dropouts and a longer delay
pitch_shift: 0         # semitones
record: null           # a folder in which to save the input and the output
plugins: []            # your own .py files or modules, for a model that uses their parts
