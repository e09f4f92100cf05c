judges: []             # models' estimates of the audio: any of '[words,similarity,naturalness]'
texts: null            # a list of names and texts; null takes the recogniser's transcripts of the source
recogniser: facebook/wav2vec2-base-960h   # a CTC or Whisper model on Hugging Face, or its folder
language: null         # the code of the language for Whisper, such as de; null detects it in each file
speaker_model: resemblyzer                # or an x-vector model on Hugging Face, or its folder
