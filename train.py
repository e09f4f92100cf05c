"""Train a voice: the same as `vtorch train`. `python train.py --help` lists the settings."""

from vtorch.cli import main

if __name__ == "__main__":
    main("train")
