"""Finding recordings that repeat a text, so that a split can keep them on one side.

A fingerprint is the trajectory of a recording's mel cepstrum, resampled to a fixed length.
Fingerprints are clustered by average linkage. This is NumPy and no part of the analysis, so a split
is the same for every method and device, and is made before torch is loaded.

The constants were chosen so that STEM-E2VA's emotional readings merge, while the distinct sentences
of CMU ARCTIC and VCC 2016 don't.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vtorch.analysis.cache import FeatureCache, key_for
from vtorch.corpus import Corpus, Pair, Recording
from vtorch.corpus.names import natural_order, some_of
from vtorch.corpus.takes import read_sentence
from vtorch.errors import DataError
from vtorch.files.audio import Audio
from vtorch.files.reading import file_digest
from vtorch.settings.code import code_digest

_WINDOW_SECONDS, _HOP_SECONDS, _LOW_HZ, _HIGH_HZ = 0.032, 0.02, 100, 7000
_BANDS, _CEPSTRA, _PARTS = 24, 12, 24
_GATES = (0.003, 0.02)  # of the speech's power: with its faint sounds, and without
_LEAST_LINK = 1.5  # between two clusters that merge, in standard deviations of chance
# A cluster's score is 1 where chance would just give it, and reaches 1.42 for distinct sentences.
_CERTAIN, _LIKELY, _POSSIBLE = 1.5, 1.1, 0.9
_MOST_BY_CHANCE = 0.25  # of the recordings, in likely clusters; distinct sentences reach 0.07
_ROWS_AT_ONCE = 1000

Tree = list[tuple[float, list[int]]]  # each cluster's score and members, with parts before wholes


def merge_repeats(store: FeatureCache, corpus: Corpus) -> Corpus:
    """With one group for all the pairs of a text."""
    clusters = _repeats(corpus, store)
    merged = _merged(corpus.pairs, clusters)
    largest = max(Counter(merged.values()).values())
    if clusters and len(corpus.by_speaker()) > 1 and 2 * largest > len(merged):
        # Like names chain all texts together if each speaker read them in another order.
        corpus = corpus.with_pairs(replace(pair, group=pair.name) for pair in corpus.pairs)
        corpus = corpus.noting("Names don't tell which texts the speakers share. Set corpus.group.")
        merged = _merged(corpus.pairs, clusters)
    pairs = [replace(pair, group=merged[pair.group]) for pair in corpus.pairs]
    singles = [replace(pair, group=merged.get(pair.group, pair.group)) for pair in corpus.singles]
    if singles:  # they follow the pairs, and don't move them, since not every method uses them
        alone = replace(corpus, pairs=tuple(pairs), singles=tuple(singles)).target_alone()
        paired, found = {pair.name for pair in pairs}, dict[Recording, str]()
        for cluster in _repeats(alone, store):
            members = [alone.pairs[index] for index in cluster]
            found |= {a.target: b.group for a in members for b in members if b.name in paired}
        singles = [replace(pair, group=found.get(pair.target, pair.group)) for pair in singles]
    corpus = replace(corpus, pairs=tuple(pairs), singles=tuple(singles))
    if not clusters:
        return corpus
    example = some_of([pairs[index].name for index in clusters[0]], 3)
    texts = len({pairs[cluster[0]].group for cluster in clusters})
    return corpus.noting(
        f"{sum(map(len, clusters))} recordings share {texts} texts, as {example} do. Each text "
        "stays on one side of the split. To name the texts yourself, set corpus.group."
    )


def _repeats(corpus: Corpus, store: FeatureCache) -> list[list[int]]:
    """Each repeated text's pairs, by index. Several targets are each compared with themselves."""
    found, places = [], {pair.name: index for index, pair in enumerate(corpus.pairs)}
    for pairs in (part.pairs for part in corpus.by_speaker() if part.pairs):
        sides = [pair.source for pair in pairs], [pair.target for pair in pairs]
        order = np.sum([pair.file_sizes() for pair in pairs], 0).argsort()  # alike when reversed
        tree = _tree(fingerprints := _fingerprints(sides[order[0]], store))
        if not corpus.alone and _clusters(tree, _LIKELY):  # only then is the other speaker read
            tree = _tree(np.dstack([fingerprints, _fingerprints(sides[order[1]], store)]))
        # Where repeats are common, weaker evidence will do, as with a false discovery rate.
        common = sum(map(len, _clusters(tree, _LIKELY))) > _MOST_BY_CHANCE * len(pairs)
        clusters = _clusters(tree, _POSSIBLE if common else _CERTAIN)
        found += [[places[pairs[index].name] for index in cluster] for cluster in clusters]
    return found


def _merged(pairs: Sequence[Pair], clusters: Iterable[list[int]]) -> dict[str, str]:
    """For each group, the first by name of those that the clusters connect it with."""
    merged = {pair.group: pair.group for pair in pairs}
    for cluster in clusters:
        joined = {merged[pairs[index].group] for index in cluster}
        first = min(joined, key=natural_order)
        merged = {group: first if now in joined else now for group, now in merged.items()}
    return merged


def _fingerprints(recordings: Sequence[Recording], store: FeatureCache) -> np.ndarray:
    """(B, parts, D) one speaker's trajectories, less their mean, whitened and of norm 1."""
    trajectories = np.stack([_cached_trajectories(each, store) for each in recordings], 1)
    fingerprints = []
    for each in trajectories:
        moving = np.abs(each).max((1, 2), keepdims=True) > 1e-3  # not silent or unreadable
        each = (each - each.sum(0) / max(1, moving.sum())) * moving
        rows = each.reshape(-1, _CEPSTRA)
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        each = each @ (axes / np.sqrt(variances + 0.01 * variances.mean() + 1e-3)) @ axes.T
        each /= np.sqrt(np.linalg.norm(each, axis=2, keepdims=True) + 1e-9)  # tempers outliers
        fingerprints.append(each / (np.linalg.norm(each, axis=(1, 2), keepdims=True) + 1e-9))
    return np.dstack(fingerprints)


def _cached_trajectories(recording: Recording, store: FeatureCache) -> np.ndarray:
    """Zeros for a file that can't be read. Analysis reports that, and any other fault of it."""
    reader_log = logging.getLogger(Audio.__module__)
    try:
        key = key_for(code_digest(_trajectories), file_digest(recording.audio), recording.channel)
        if not (entry := store.read(key)):
            reader_log.disabled = True
            store.write(key, entry := {"trajectories": _trajectories(read_sentence(recording))})
        return entry["trajectories"]
    except DataError:
        return np.zeros((len(_GATES), _PARTS, _CEPSTRA), np.float32)
    finally:
        reader_log.disabled = False


def _trajectories(audio: Audio) -> np.ndarray:
    """(gates, parts, cepstra) without pauses, in parts that each hold an equal spectral change."""
    window, filters, cosines = _transforms(audio.rate)
    frames = sliding_window_view(audio.samples, len(window))[:: round(_HOP_SECONDS * audio.rate)]
    spectra = np.fft.rfft(frames * window)
    bands = (spectra.real**2 + spectra.imag**2) @ filters
    power = bands.sum(1)
    level = np.sort(power)[len(power) * 9 // 10]
    cepstra = np.log(bands + 1e-5 * level + 1e-20) @ cosines
    trajectories, along = [], (np.arange(4 * _PARTS) + 0.5) / (4 * _PARTS)
    for gate in _GATES:
        speech = cepstra[power >= gate * level]
        change = np.linalg.norm(np.diff(speech, axis=0, prepend=speech[:1]), axis=1).cumsum()
        rows = np.interp(along * change[-1], change, np.arange(len(speech))).round().astype(int)
        trajectories.append(speech[rows].reshape(_PARTS, 4, -1).mean(1) - speech.mean(0))
    return np.array(trajectories, np.float32)


@cache
def _transforms(rate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A Hann window, (bins, bands) triangular mel filters, and (bands, cepstra) a DCT."""
    window = np.hanning(64 * round(_WINDOW_SECONDS * rate / 64))  # a length that FFTs are quick at
    mels = np.log1p(np.fft.rfftfreq(len(window), 1 / rate) / 700)
    edges = np.linspace(np.log1p(_LOW_HZ / 700), np.log1p(_HIGH_HZ / 700), _BANDS + 2)
    filters = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / (edges[1] - edges[0]))
    cosines = np.cos(np.outer(np.arange(_BANDS) + 0.5, np.arange(_CEPSTRA)) * np.pi / _BANDS)
    return window.astype(np.float32), filters.astype(np.float32), cosines


def _tree(fingerprints: np.ndarray) -> Tree:
    """Agglomerative clustering of fingerprints (B, parts, D).

    Similarity is in standard deviations of that with reversed fingerprints. Among B unrelated
    items, the best k have a mean similarity of about 2 sqrt(ln B / (k - 1)), which scores 1.
    """
    vectors = fingerprints.reshape(len(fingerprints), -1)
    backwards = fingerprints[:200, ::-1].reshape(-1, vectors.shape[1])
    vectors = vectors / np.sqrt(np.sqrt(np.mean((vectors @ backwards.T) ** 2)) + 1e-6)
    members, tree = [[index] for index in range(len(vectors))], []
    means, log_count = vectors.copy(), np.log(max(len(vectors), 100))
    while links := _reciprocal_neighbours(means):
        for first, second in links:
            cluster = members[first] = sorted(members[first] + members[second])
            members[second], own, size = [], vectors[cluster], len(cluster)
            means[first] = own.mean(0)
            similarity = (np.sum(own.sum(0) ** 2) - np.sum(own**2)) / (size * (size - 1))
            tree.append((similarity / (2 * np.sqrt(log_count / (size - 1))), cluster))
        means, members = means[list(map(bool, members))], list(filter(None, members))
    return tree


def _clusters(tree: Tree, least_score: float) -> list[list[int]]:
    """The largest clusters with that score."""
    found = {index: cluster for score, cluster in tree if score > least_score for index in cluster}
    return [cluster for index, cluster in sorted(found.items()) if index == cluster[0]]


def _reciprocal_neighbours(means: np.ndarray) -> list[tuple[int, int]]:
    """The clusters that are each other's most similar. A product of means is an average linkage."""
    nearest: list[int] = []
    for start in range(0, len(means), _ROWS_AT_ONCE):
        similarity = means[start : start + _ROWS_AT_ONCE] @ means.T
        np.fill_diagonal(similarity[:, start:], 0)
        nearest += np.where(similarity.max(1) > _LEAST_LINK, similarity.argmax(1), -1).tolist()
    return [(at, other) for at, other in enumerate(nearest) if at < other and nearest[other] == at]
