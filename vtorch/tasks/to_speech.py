"""The base of tasks whose output is speech: it is vocoded, and scored by its MCD."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vtorch.evaluate.measures import MCD
from vtorch.rendering.settings import ConversionSettings
from vtorch.tasks.base import Task

if TYPE_CHECKING:
    from vtorch.analysis.streams import Streams
    from vtorch.evaluate import Score
    from vtorch.evaluate.held_out import HeldOut
    from vtorch.rendering.speech import Speech
    from vtorch.voice.voice import Voice


class ToSpeech(Task):
    measure = MCD
    makes_speech = True

    def speech(
        self, voice: Voice, measured: Streams, predicted: Streams, options: ConversionSettings
    ) -> Speech:
        """The spectrum, energy and F0, from the predicted streams and the input's own."""
        from vtorch.rendering.prosody import guided_by_source

        return guided_by_source(voice, measured, predicted, options)

    def render(self, voice: Voice, measured: Streams, options: ConversionSettings) -> Streams:
        predicted = voice(measured, options.generation)
        speech = self.speech(voice, measured, predicted, options)
        frames = speech.frames(measured, voice.grid, options.pitch_shift)
        frames = frames.adding(predicted=predicted["mcep"])  # which is the same at every strength
        positions = voice.target.positions(predicted)
        return frames if positions is None else frames.adding(ema=positions)

    def score(self, voice: Voice, held_out: HeldOut) -> Score:
        return held_out.distortion()
