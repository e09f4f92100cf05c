"""From recordings to converted audio: read, analyse, map, generate, vocode."""
