# @package _global_
# Any speaker in any room, from the target's recordings alone. It downloads a pretrained encoder.
method: encoder
mapper: neighbours
encoder: {name: openai/whisper-base}
room: {steps: 0}
