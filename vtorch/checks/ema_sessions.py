"""Telling speakers or recording sessions apart by where their sensors lie.

This is single-linkage clustering of each file's median positions. The limits are about twice the
widest gaps within one of STEM-E2VA's three speakers, in random sets of ten files.
"""

from collections.abc import Sequence

import numpy as np

_ALL_MOVED_MM = 3.0  # plus the movement of the stillest sensor
_MOST_MOVED_MM = 7.0  # plus each sensor's own movement


def sessions(tracks: Sequence[np.ndarray]) -> list[list[int]]:
    """The indices of each speaker's or session's tracks, (T, S, 2) mm each; the largest first.

    Two files differ if all sensors lie a little apart, or most lie far apart. So neither slow drift
    nor a sensor that came off or was glued elsewhere starts a new group.
    """
    if len(tracks) < 2 or tracks[0].shape[1] < 2:
        return [list(range(len(tracks)))] if len(tracks) else []
    centres = np.array([np.nanmedian(track, axis=0) for track in tracks])  # (U, S, 2)
    usual = np.nanmedian([movement(track) for track in tracks], axis=0)
    groups, unplaced = [], np.arange(len(tracks))
    while len(unplaced):
        group, unplaced = [int(unplaced[0])], unplaced[1:]
        for member in group:  # which grows meanwhile
            distances = np.linalg.norm(centres[unplaced] - centres[member], axis=2)
            apart = (distances > _ALL_MOVED_MM + usual.min()).all(1)
            apart |= (distances > _MOST_MOVED_MM + usual).mean(1) > 0.5
            group += unplaced[~apart].tolist()
            unplaced = unplaced[apart]
        groups.append(sorted(group))
    return sorted(groups, key=len, reverse=True)


def movement(track: np.ndarray) -> np.ndarray:
    """(S,) mm: each sensor's root-mean-square distance from its mean position."""
    return np.sqrt(np.nanvar(track, axis=0, dtype=float).sum(1))
