"""Time vtorch beside its peers on the same data, check that they agree, and print Markdown.

DATA_DIR holds two speakers' 16 kHz recordings. A sentence has the same file name for both:

    train/SOURCE/  train/TARGET/   to train on (the targets assume 50 sentences)
    test/SOURCE/   test/TARGET/    to convert (46)
    more/SOURCE/   more/TARGET/    optional; perturbed copies make up any shortfall

The group articulation takes one speaker's recordings and EMA from --ema.

Library peers come with `pip install -e '.[bench]'`. FESTVOXDIR names a built FestVox;
SPROCKET_DIR names a checkout of sprocket, and SPROCKET_PYTHON a Python that can run it.
method=encoder needs `pip install -e '.[encoder]'`, and is downloaded before it is timed.
A missing peer is shown as not run, and fails its check. The exit status is 1 if a check fails.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

from benchmarks import articulation, gpu, interfaces, live, scale, systems
from benchmarks.bench import Bench
from benchmarks.report import describe_machine, print_table
from benchmarks.stages import dtw, em, mcep, mlpg, mlsa
from vtorch import VtorchError

CPU_GROUPS = {"systems": systems, "mcep": mcep, "dtw": dtw, "em": em, "mlpg": mlpg, "mlsa": mlsa}
GROUPS = CPU_GROUPS | {"articulation": articulation, "interfaces": interfaces}
GROUPS |= {"live": live, "scale": scale, "gpu": gpu}


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("data", metavar="DATA_DIR", type=Path)
    groups = f"of: {' '.join(GROUPS)}\n(default: {' '.join(CPU_GROUPS)})"
    add("--only", nargs="+", choices=GROUPS, default=CPU_GROUPS, metavar="GROUP", help=groups)
    add("--device", default="cpu", help="vtorch's; mcep, dtw, em, mlpg and mlsa stay on the CPU")
    add("--speakers", nargs=2, metavar=("SOURCE", "TARGET"), help="default: in order of name")
    add("--ema", nargs=2, metavar=("FOLDER", "LAYOUT"), help="default: synthetic EMA and speech")
    add("--quick", action="store_true", help="a few sentences, once: to check, not to measure")
    options = parser.parse_args()
    logging.getLogger("vtorch").setLevel(logging.ERROR)

    with tempfile.TemporaryDirectory() as scratch:
        chosen = options.device, options.quick, options.ema
        bench = Bench(options.data, options.speakers, Path(scratch), *chosen)
        print(describe_machine(bench))
        passed = [
            print_table(name, GROUPS[name].__doc__ or "", GROUPS[name].rows(bench))
            for name in options.only
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except VtorchError as error:
        sys.exit(f"Error: {error}")
