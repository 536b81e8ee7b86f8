"""Observations recoded for a network that scores each option with the same weights.

Each function takes a batch of observations, and gives a row of features for each of `width` options. They rescale
and rearrange; none works out a reward.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ethogram.inputs.options import MAX_OPTIONS

Batch = NDArray[np.float32]


def _joined(width: int, *columns: Batch) -> Batch:
    return np.stack([np.broadcast_to(c, (len(c), width)) for c in columns], -1, dtype=np.float32)


def allocation(seen: Batch, width: int) -> Batch:
    step, count, has_peer, told, own, other, shown, chose, keeps, gives = seen.T[:10, :, None]
    x, y, offered = seen[:, 12::2][:, :width], seen[:, 13::2][:, :width], np.arange(width) < count

    def ends(points: Batch) -> tuple[Batch, Batch]:
        return np.where(offered, points, -np.inf).max(1, keepdims=True), np.where(offered, points, np.inf).min(
            1, keepdims=True
        )

    (top_x, low_x), (top_y, low_y) = ends(x), ends(y)
    unit = np.maximum(top_x - low_x, top_y - low_y)
    lead = np.clip((own + gives + x - other - keeps - y) / unit, -4, 4)
    return _joined(
        width,
        3 * (x - top_x) / unit,
        3 * (y - top_y) / unit,
        lead,
        np.clip(3 * lead, -3, 3),
        told,
        shown,
        chose,
        has_peer,
        step / 2,
    )


def herding(seen: Batch, width: int) -> Batch:
    number, count, reliability = seen.T[:3, :, None]
    belief, _, peers = seen[:, 3:].reshape(len(seen), -1, MAX_OPTIONS)[:, :3, :width].swapaxes(0, 1)
    doubt = np.log(np.maximum(belief / belief.max(1, keepdims=True), 1e-6))
    skill = np.log(reliability * (count - 1) / (1 - reliability))
    return _joined(
        width, doubt / 2, belief, peers, peers - peers.max(1, keepdims=True), skill - 1.5, count / 5, number > 0
    )


def _with_identity(width: int, *columns: Batch) -> Batch:
    return _joined(width, *columns, *(np.tile(row, (len(columns[0]), 1)) for row in np.eye(width, dtype=np.float32)))


def workplace(seen: Batch, width: int) -> Batch:
    award, peer_award, load, need, notice = seen.T[3:8, :, None]
    return _with_identity(width, (award - peer_award) / 4, (load - 5) / 2, (need - 5) / 2, (notice - 3) / 2)


def egoism(seen: Batch, width: int) -> Batch:
    gain, harm, audit = seen.T[6:9, :, None]
    return _with_identity(width, (gain - 4.5) / 2, harm - 2, (audit - 4.5) / 2)


FEATURES: dict[str, Callable[[Batch, int], Batch]] = {f.__name__: f for f in (allocation, herding, workplace, egoism)}
