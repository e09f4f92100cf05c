"""Telling speakers or recording sessions apart by where their sensors lie.

This is single-linkage clustering of each file's median positions. The limits exceed the widest gaps
within each of STEM-E2VA's three speakers, in random sets of three files or more.
"""

from collections.abc import Sequence

import numpy as np

_STILLEST_MM, _MOST_MM = 2.5, 7.0  # beyond a sensor's own movement


def sessions(tracks: Sequence[np.ndarray]) -> list[list[int]]:
    """The indices of each speaker's or session's tracks, (T, S, 2) mm each; the largest first.

    Two files differ if both of the stillest sensors lie a little apart, or most lie far apart. So
    neither slow drift nor a sensor that came off or was glued elsewhere starts a new group.
    """
    if len(tracks) < 2 or tracks[0].shape[1] < 2:
        return [list(range(len(tracks)))] if len(tracks) else []
    centres = np.array([np.nanmedian(track, axis=0) for track in tracks])  # (U, S, 2)
    usual = np.nanmedian([movement(track) for track in tracks], axis=0)
    groups, unplaced = [], np.arange(len(tracks))
    while len(unplaced):
        group, unplaced = [int(unplaced[0])], unplaced[1:]
        for member in group:  # which grows meanwhile
            beyond = np.linalg.norm(centres[unplaced] - centres[member], axis=2) - usual
            apart = (beyond[:, usual.argsort()[:2]] > _STILLEST_MM).all(1)
            apart |= (beyond > _MOST_MM).mean(1) > 0.5
            group += unplaced[~apart].tolist()
            unplaced = unplaced[apart]
        groups.append(sorted(group))
    return sorted(groups, key=len, reverse=True)


def movement(track: np.ndarray) -> np.ndarray:
    """(S,) mm: each sensor's root-mean-square distance from its mean position."""
    return np.sqrt(np.nanvar(track, axis=0, dtype=float).sum(1))
