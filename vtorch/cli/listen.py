"""`vtorch listen`: write a listening test, or report on its answers."""

from dataclasses import dataclass, fields
from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values, listed, out_folder
from vtorch.errors import SettingsError
from vtorch.settings.config import require
from vtorch.study.values import take

USAGE = (
    "Give systems= and target= to write a listening test, "
    "or test= and results= to report on its answers."
)


@dataclass(frozen=True)
class Listening:
    systems: tuple[Path, ...] | None
    target: Path | None
    source: Path | None
    test: Path | None
    results: Path | None
    shared_links: bool
    out: str | None


def main(arguments: Arguments) -> None:
    values = command_values(arguments)

    from vtorch.listening import ListeningSettings, report_listening_test, write_listening_test

    for name in "systems", "questions":
        if isinstance(typed := values[name], str):
            values[name] = [typed] if Path(typed).expanduser().exists() else listed(typed)
    asked, settings = take(Listening, values), take(ListeningSettings, values)
    out, keys = out_folder(asked.out, "", "listen"), set(arguments.keys)
    writing = keys & {"systems", "target", "source", *(each.name for each in fields(settings))}
    require(not (writing and keys & {"test", "results", "shared_links"}), f"{USAGE} Not both.")
    if asked.systems and asked.target:
        print(write_listening_test(asked.systems, asked.target, out, asked.source, settings))
    elif asked.test and asked.results:
        print(report_listening_test(asked.test, asked.results, out, asked.shared_links))
        print(f"Wrote {out / 'report.html'} and, beside it, CSV files, tables/ and figures/")
    else:
        raise SettingsError(USAGE)
