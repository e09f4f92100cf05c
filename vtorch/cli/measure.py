"""`vtorch measure`: the landmarks and kinematics of gestures, in measured or predicted EMA."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.logs import progress_bar
from vtorch.cli.outputs import Destination, mark_origin, raise_problems
from vtorch.corpus.names import some_of
from vtorch.files.atomic import write_atomically
from vtorch.files.figures import png_bytes
from vtorch.gestures.measured import PLOT_SECONDS, Measured, Measurement
from vtorch.gestures.measuring import MeasureSettings, find_sources, measure_sources
from vtorch.study.values import take

TABLE = "gestures.csv"
_AS_TYPED = ("tokens", "signals")  # IPA and SAMPA are full of what Hydra takes for syntax


@dataclass(frozen=True)
class MeasureRequest(Destination):
    plots: bool

    def textgrid(self, name: str) -> Path:
        """Named so that it is never taken for the recording's labels."""
        return self.out / f"{name}.gestures.TextGrid"

    def plot(self, name: str, start_s: int = 0) -> Path:
        return self.out / f"{name}.gestures{f'.{start_s:04}s' if start_s else ''}.png"


def main(arguments: Arguments) -> None:
    words = list(zip(arguments.keys, arguments.words, strict=True))
    values = command_values(replace(arguments, words=[w for k, w in words if k not in _AS_TYPED]))
    values |= {key: _items(word.partition("=")[2]) for key, word in words if key in _AS_TYPED}
    request, settings = take(MeasureRequest, values), take(MeasureSettings, values)
    sources = find_sources(request.input, settings)
    outputs = [request.out / TABLE, *(request.textgrid(each.name) for each in sources)]
    outputs += [request.plot(each.name) for each in sources if request.plots]
    inputs = [path for each in sources for path in (each.ema, each.labels, each.palate)]
    request.check([path for path in inputs if isinstance(path, Path)], outputs)

    measurement, problems = measure_sources(progress_bar(sources, "Measuring"), settings)
    if measurement.files:
        request.mark()
        measurement.save_csv(request.out / TABLE)
        for file in progress_bar(measurement.files, "Writing"):
            file.save_textgrid(request.textgrid(file.name))
            if request.plots:
                outputs += _save_plots(file, request)
        mark_origin(request.out, outputs, any(file.synthetic for file in measurement.files))
        _print(measurement, len(sources))
        kinds = "TextGrids and plots" if request.plots else "TextGrids"
        print(f"Wrote {TABLE}, with {kinds}, in {request.out}")
    raise_problems(problems, len(measurement.files))


def _items(value: str) -> list[str]:
    """Those of `a`, `a,b` or `[a,b]`. Quotes are dropped only in pairs: SAMPA has single ones."""
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    items = [] if value == "null" else filter(None, map(str.strip, value.split(",")))
    return [i[1:-1] if len(i) > 2 and i[0] == i[-1] and i[0] in "'\"" else i for i in items]


def _save_plots(file: Measured, request: MeasureRequest) -> list[Path]:
    """A long recording is drawn in parts of equal length."""
    seconds = ceil(file.seconds / ceil(file.seconds / PLOT_SECONDS))
    paths = []
    for start in range(0, ceil(file.seconds), seconds):
        paths.append(request.plot(file.name, start))
        write_atomically(paths[-1], png_bytes(file.plot(start, seconds)))
    return paths


def _print(measurement: Measurement, asked: int) -> None:
    files = measurement.files
    kind = " (synthetic data)" if any(file.synthetic for file in files) else ""
    speakers = some_of(list(dict.fromkeys(file.speaker for file in files)))
    tiers = some_of(list(dict.fromkeys(f'"{file.tier}"' for file in files if file.tier)))
    kind += f", by the tier {tiers}" * bool(tiers)
    print(f"Measured {len(files)} of {asked} files of {speakers}{kind}:")
    counts: dict[str, Counter[str]] = {s.name: Counter() for file in files for s in file.signals}
    for signal, _, gesture in (row for file in files for row in file.found):
        counts[signal][gesture if isinstance(gesture, str) else ""] += 1
    for signal, reasons in counts.items():
        found = reasons.pop("", 0)
        without = ", ".join(f"{count} ({reason})" for reason, count in reasons.most_common())
        print(f"  {signal:<20} {found} gestures" + f"; tokens with none: {without}" * bool(reasons))
