"""The README's table: python -m benchmarks.quality DATA OUT [key=value ...]

DATA holds arctic/ and vcc/, each with train/SPEAKER, test/SPEAKER and test/prompts.tsv. All runs
go in the folder OUT, so the last report is of every pair of speakers, and a second start does only
what has changed. Any settings go to `vtorch train`, in place of those below.
"""

import sys
from itertools import permutations, product
from pathlib import Path

from vtorch.cli import run

PAIRS = {
    "vcc": list(product(["SF2", "SM2"], ["TF2", "TM2"])),
    "arctic": list(permutations(["bdl", "slt"])),
}
SWEEPS = [
    {"judges": "[words,similarity,naturalness]"},
    {"method": "default,paper", "analysis": "baseline", "generation": "mlpg"},  # the paper's MCD
]


def main(data: str, out: str, *words: str) -> int:
    given = dict(word.split("=", 1) for word in words)
    for corpus, pairs in PAIRS.items():
        texts = Path(data, corpus, "test", "prompts.tsv")
        for pair, sweep in product(pairs, SWEEPS):
            settings = sweep | {"corpus": "folders", "corpus.test": texts, "texts": texts}
            for role, speaker in zip(("source", "target"), pair, strict=True):
                settings[f"corpus.{role}"] = Path(data, corpus, "t*", speaker)  # train and test
                settings[f"corpus.{role}_name"] = speaker
            typed = [f"{key}={value}" for key, value in (settings | given).items()]
            if status := run(["train", "-m", *typed, f"out={out}"]):
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[2:] else __doc__)
