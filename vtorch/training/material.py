"""Which of a corpus's recordings a voice learns from."""

from dataclasses import dataclass, replace

from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus
from vtorch.corpus.pairing import NotParallel
from vtorch.encoder.encoder import Encoder
from vtorch.features.speaker import Profile
from vtorch.prepare.for_training import screen_for_training
from vtorch.prepare.screening import AnalysedSpeaker, ScreenedCorpus
from vtorch.settings import Settings
from vtorch.training.profiles import profile_of
from vtorch.training.requirements import require_fitting

_MOST_MINUTES = 30  # for an encoder's voice, whose file grows with them


@dataclass(frozen=True)
class Material:
    corpus: Corpus  # the target alone, if an encoder's voice found the pairs not to be parallel
    sentences: ScreenedCorpus
    usable: list[int]
    left_out: dict[str, str]
    notes: tuple[str, ...]
    # The target's recordings. An encoder's voice also learns from those that have no partner.
    own: AnalysedSpeaker
    own_usable: list[int]

    @classmethod
    def of(
        cls, corpus: Corpus, settings: Settings, workspace: Workspace, encoder: Encoder | None
    ) -> "Material":
        try:
            sentences = screen_for_training(corpus, settings, workspace, encoder)
        except NotParallel as error:
            if not settings.any_speaker:
                raise
            alone = cls.of(corpus.target_alone(), settings, workspace, encoder)
            note = f"Only {corpus.target.name}'s recordings are used. {error.args[0]}"
            return replace(alone, notes=(note, *alone.notes))
        usable, left_out = sentences.usable(corpus)
        notes = require_fitting(corpus, settings) + sentences.notes
        if settings.any_speaker:
            lengths, grid = sentences.target.streams.lengths, sentences.target.analyser.grid
            minutes = sum(lengths[index] for index in usable) * grid.frame_seconds / 60
            if minutes > _MOST_MINUTES:
                count = int(len(usable) * _MOST_MINUTES / minutes)
                usable = [usable[at * len(usable) // count] for at in range(count)]
                notes += (f"Of {minutes:.0f} minutes, {_MOST_MINUTES} are used, evenly spread.",)
        found = cls(corpus, sentences, usable, left_out, notes, sentences.target, usable)
        if corpus.alone or not settings.any_speaker:
            return found
        alone = cls.of(corpus.target_alone(), settings, workspace, encoder)
        more = {name: why for name, why in alone.left_out.items() if name not in left_out}
        notes += tuple(f"Left out {name}: {why}." for name, why in more.items())
        return replace(found, notes=notes, own=alone.own, own_usable=alone.own_usable)

    def profiles(self, settings: Settings) -> tuple[Profile, Profile]:
        source = profile_of(self.sentences.source, "source", self.usable, settings)
        if settings.any_speaker and self.corpus.alone:  # nobody's sensors lie as the target's do
            source = replace(source, layout=None, ema_statistics=None, drift={})
        return source, profile_of(self.own, "target", self.own_usable, settings)
