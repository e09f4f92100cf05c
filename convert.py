"""Convert recordings: the same as `vtorch convert`. `python convert.py --help` says how."""

from vtorch.cli import main

if __name__ == "__main__":
    main("convert")
