"""From analysed frames to the vectors that are modelled; fitted on training sentences."""
