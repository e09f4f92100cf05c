"""The synthetic demo corpus: made-up sentences, to gestures, to coil tracks and to sound."""

from vtorch.corpus.demo.writing import load_demo, write_demo_corpus

__all__ = ["load_demo", "write_demo_corpus"]
