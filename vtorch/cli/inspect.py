"""`vtorch inspect`: how a recording, a speaker or a corpus is read, and what the checks find."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import vtorch
from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.corpus import Corpus, CorpusSettings, Recording, find_recordings, pair_recordings
from vtorch.corpus.folders import assemble, found_by_name, is_synthetic, speaker_names
from vtorch.corpus.names import some_of
from vtorch.corpus.recordings import find_ema
from vtorch.corpus.speaker import make_speaker, require_clear_ema
from vtorch.errors import DataError, attempt, raise_together
from vtorch.files import ema
from vtorch.files.audio import Audio, read_audio
from vtorch.files.ema import EmaLayout
from vtorch.prepare.loading import prepare_corpus
from vtorch.settings import Settings
from vtorch.settings.config import require
from vtorch.study.values import Machine, take

DRAWN_SECONDS = 120


@dataclass(frozen=True)
class InspectRequest:
    input: Path
    target: Path | None
    channel: int | None
    plot: Path | None
    animation: Path | None
    predicted: Path | None
    palate: Path | None
    tongue: tuple[str, ...]
    overwrite: bool
    ema: EmaLayout
    target_ema: EmaLayout | None = None

    def __post_init__(self) -> None:
        for key, suffix in ("plot", ".png"), ("animation", ".html"):
            if path := getattr(self, key):
                require(path.suffix.lower() == suffix, f"{key}={path} must name a {suffix} file.")
                require(self.overwrite or not path.exists(), f"{path}: exists. Add overwrite=true.")
        for key in () if self.animation else ("predicted", "palate", "tongue"):
            require(not getattr(self, key), f"{key}= needs animation=FILE.html.")


@dataclass
class SpeakerFiles:
    """One speaker's files, as far as they could be read. Both dicts are by recording."""

    title: str
    readable: list[Recording] = field(default_factory=list)
    audio: dict[str, Audio] = field(default_factory=dict)  # the first few, to draw
    tracks: dict[str, ema.Articulation] = field(default_factory=dict)
    problems: list[DataError] = field(default_factory=list)


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    request, machine = take(InspectRequest, values), take(Machine, values)
    if request.animation:
        from vtorch.cli.inspect_animation import write_animation

        name = write_animation(request)
        print(f"Animated {name} in {request.animation}")
        if not request.plot:
            return
    places = [request.input, request.target] if request.target else _speakers(request.input)
    layouts = request.ema, request.target_ema or request.ema
    speakers = [
        _describe(place, title, *find_ema(place, request.channel, layout.files), layout)
        for place, title, layout in zip(places, speaker_names(*places), layouts, strict=False)
    ]
    problems = [problem for speaker in speakers for problem in speaker.problems]
    if all(speaker.readable for speaker in speakers):
        problems += filter(None, [attempt(_describe_corpus, speakers, layouts, machine)])
    if request.plot and any(speaker.audio or speaker.tracks for speaker in speakers):
        from vtorch.cli.inspect_plot import write_plot

        write_plot(request.plot, [(each.title, each.audio, each.tracks) for each in speakers])
        print(f"Drew {request.plot}")
    raise_together(problems)


def _speakers(place: Path) -> list[Path]:
    """The two speakers' folders in `place` if its recordings are all in two that pair."""
    if place.is_dir():
        with suppress(DataError):
            tops = defaultdict(list)
            for recording in find_recordings(place):
                tops[place / recording.audio.relative_to(place).parts[0]].append(recording)
            if len(tops) == 2 and all(top.is_dir() for top in tops):
                pair_recordings(*([_within(top, r) for r in tops[top]] for top in tops))
                return sorted(tops)
    return [place]


def _within(folder: Path, recording: Recording) -> Recording:
    return replace(recording, name=recording.name.removeprefix(f"{folder.name}/"))


def _describe(
    place: Path, title: str, recordings: list[Recording], alone: dict[str, Path], layout: EmaLayout
) -> SpeakerFiles:
    """`alone` are EMA files without audio."""
    mark = " (synthetic)" if is_synthetic(place) else ""
    speaker = SpeakerFiles(title + mark)
    print(f"{place}{mark}")
    _describe_audio(recordings, speaker)
    if layout.name == "none":
        return speaker
    if unclear := attempt(require_clear_ema, recordings):
        _show("EMA", str(unclear))
        return speaker
    files = {r.name: r.ema for r in recordings if r.ema} | alone
    _describe_ema(files, layout, speaker)
    if example := found_by_name(recordings):
        _show("Found as", example)
    if files and (without := [r.name for r in recordings if not r.ema]):
        _show("No EMA for", some_of(without, 10))
    if recordings and alone:
        _show("No audio", some_of(list(alone), 10))
    for name in filter(speaker.tracks.__contains__, alone):  # the checks of a corpus need audio
        filled = attempt(ema.fill_dropouts, speaker.tracks[name], alone[name])
        if isinstance(filled, DataError):
            _show("Left out", str(filled))
    return speaker


def _describe_audio(recordings: list[Recording], speaker: SpeakerFiles) -> None:
    kinds, lengths, seconds = [], [], 0.0
    for recording in recordings:
        try:
            audio = read_audio(recording.audio, recording.channel)
        except DataError as error:
            speaker.problems.append(error)
            continue
        speaker.readable.append(recording)
        channels = f"{audio.channels} channel{'s' if audio.channels > 1 else ''}"
        kinds.append(f"{audio.format}, {audio.rate} Hz, {channels}")
        lengths.append(len(audio.samples))
        seconds += audio.seconds
        if not speaker.audio or (recording.ema and len(speaker.audio) < 2):
            samples = audio.samples[: DRAWN_SECONDS * audio.rate]
            speaker.audio[recording.name] = Audio(samples, audio.rate)
    if kinds:
        _show("Audio", _tally(kinds))
        _show("", f"{_span(lengths)} samples; {seconds:.2f} s")


def _describe_ema(files: dict[str, Path], layout: EmaLayout, speaker: SpeakerFiles) -> None:
    """First as the files have it, which needs no layout, then as the layout reads it."""
    kinds, sensors, frames, unread = [], [], [], []
    read_as = None
    for name, file in files.items():
        try:
            raw = ema.read_raw(file, layout)
        except DataError as error:
            speaker.problems.append(error)
            continue
        rate = f"{raw.rate:.5g} Hz" if raw.rate else "rate not stated"
        kinds.append(f"{raw.format}, {rate}, {raw.values.shape[1]} columns")
        sensors.append(raw.describe_names() if raw.columns else "The columns have no names.")
        frames.append(raw.frames)
        try:
            read_as = read_as or ema.resolve_layout(file, layout)
            speaker.tracks[name] = ema.read_ema(file, read_as)
        except DataError as error:
            unread.append(error)
    if not kinds:
        _show("EMA", "none")
        return
    _show("EMA", _tally(kinds))
    _show("", f"{_span(frames)} frames")
    _show("", _tally(sensors))
    if not read_as:  # the files are sound, and all lack the same thing: a layout
        _show("Not usable", str(unread[0]))
        return
    speaker.problems += unread
    rate = f", {read_as.rate:g} Hz" if read_as.rate else ""
    axes = f"forwards {read_as.forwards}, up {read_as.up}, {read_as.units}{rate}"
    _show("Read as", f"{read_as.name}: {', '.join(read_as.sensors)}; {axes}")
    _show("", f"{sum(t.times[-1] - t.times[0] for t in speaker.tracks.values()):.2f} s")
    _describe_dropouts([gap for each in speaker.tracks.values() for gap in ema.find_dropouts(each)])


def _describe_dropouts(dropouts: list[ema.Dropout]) -> None:
    counts = Counter(dropout.sensor for dropout in dropouts)
    longest = max((dropout.seconds for dropout in dropouts), default=0)
    listed = ", ".join(f"{count} of {sensor}" for sensor, count in counts.items())
    _show("Dropouts", f"{listed}; the longest {longest * 1000:.0f} ms" if dropouts else "none")


def _describe_corpus(
    speakers: list[SpeakerFiles], layouts: Sequence[EmaLayout], machine: Machine
) -> None:
    """The readable recordings as training would pair, cut and check them."""
    sides = zip(speakers, layouts, strict=False)
    made = [make_speaker(speaker.title, speaker.readable, layout) for speaker, layout in sides]
    settings = CorpusSettings(source=Path() if len(made) > 1 else None, target=Path())
    workspace = machine.workspace()
    corpus = prepare_corpus(assemble(settings, made), machine.cache_folder, workspace)
    print("Corpus")
    if not corpus.alone:
        first = f"{corpus.pairs[0].source.audio.name} with {corpus.pairs[0].target.audio.name}"
        _show("Pairs", f"{len(corpus.pairs)}, such as {first}")
        _show("Unpaired", some_of([p.target.audio.name for p in corpus.singles], 50) or "none")
    for note in corpus.notes:
        _show("Note", note)
    for textgrid in corpus.textgrids:
        _show("Cuts", str(textgrid))
    found = _findings(corpus, workspace)
    if found or not any(speaker.problems for speaker in speakers):
        print("\n  ".join(["Checks", *(found or ["No problems found."])]))


def _findings(corpus: Corpus, workspace: "vtorch.Workspace") -> list[str]:
    """A line for each, under the default settings. It also shows how much speech there is."""
    from vtorch.analysis.f0 import range_of
    from vtorch.checks.speech import check_amount
    from vtorch.prepare.for_training import check_for_training
    from vtorch.prepare.screening import about_ema

    screened = attempt(check_for_training, corpus, Settings.create(), workspace)
    if isinstance(screened, DataError):
        return [f"Refuses: {problem}" for problem in screened.problems or [screened]]
    usable = screened.usable(corpus)[0]
    one_file = corpus.alone and len(corpus.pairs) == 1
    for side in (screened.source, screened.target)[-len(corpus.speakers) :]:
        limits = range_of(side.streams["f0"].cpu().numpy())
        pitch = "F0 range {:.0f} to {:.0f} Hz".format(*limits) if limits else "no voicing"
        seconds = side.speech_seconds([0] if one_file else usable)
        _show("Speech", f"{side.speaker.name}: {seconds:.1f} s; {pitch}")
    too_little = check_amount(corpus.target.name, seconds) if usable else []
    if one_file:  # it is taken to be for conversion, which accepts whisper and single words
        for finding in too_little:
            _show("", f"{finding.cause}.")
        if any(finding.kind == "no speech" for finding in screened.findings):
            return [f"Refuses: {screened.findings[0]}"]
        own = (f for f in screened.findings if f.effect != "refused" and f.kind != "unvoiced")
        screened, too_little = replace(screened, findings=tuple(own)), []
    lines = [f"Leaves out {name}: {why}." for name, why in screened.left_out.items()]
    for finding in (f for f in (*screened.findings, *too_little) if f.effect == "refused"):
        lines.append(f"Refuses{', if EMA is modelled' * about_ema(finding)}: {finding}")
    return lines + [f"Note: {note}" for note in screened.notes]


def _show(label: str, text: str) -> None:
    print(f"  {label:<12}{text}")


def _tally(texts: Iterable[str]) -> str:
    counts = Counter(texts)
    if counts.total() == 1:
        return next(iter(counts))
    return f"\n{'':14}".join(f"{count} x {text}" for text, count in counts.most_common())


def _span(values: Iterable[int]) -> str:
    ordered = sorted(values)
    return f"{ordered[0]}" if ordered[0] == ordered[-1] else f"{ordered[0]} to {ordered[-1]}"
