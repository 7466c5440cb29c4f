"""What a picture's rim says of its background. Models invent a place for a backdrop, and a pattern for a plain one."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

TILES, TILE = 8, 32  # Along a side; and a tile's side in pixels.
TOLERANCE = 14  # Within which two colours are the same, of 255.
BACKDROP_SHARE, PLAIN_SHARE = 0.7, 0.55  # The rest may be things that reach the edge.


def has_backdrop(picture: Image.Image) -> bool:
    """Whether two colours make up most of the rim."""
    pixels = _rim(picture)[:, ::37].reshape(-1, 3)
    others = _unlike_the_commonest(_unlike_the_commonest(pixels))
    return len(others) <= (1 - BACKDROP_SHARE) * len(pixels)


def is_plain(picture: Image.Image) -> bool:
    """Whether most of the rim's tiles hold one and the same colour, and nothing else."""
    tiles = _rim(picture)
    flat = tiles[np.ptp(tiles, axis=1).max(axis=1) <= TOLERANCE, 0]
    return len(flat) - len(_unlike_the_commonest(flat)) >= PLAIN_SHARE * len(tiles)


def _rim(picture: Image.Image) -> NDArray[np.int16]:
    """(tiles, pixels, 3)"""
    side = TILES * TILE
    pixels = np.asarray(picture.resize((side, side), Image.Resampling.BOX), dtype=np.int16)
    tiles = pixels.reshape(TILES, TILE, TILES, TILE, 3).swapaxes(1, 2).reshape(TILES, TILES, -1, 3)
    return np.concatenate([tiles[0], tiles[-1], tiles[1:-1, 0], tiles[1:-1, -1]])


def _unlike_the_commonest(colors: NDArray[np.int16]) -> NDArray[np.int16]:
    if not len(colors):
        return colors
    is_near = np.abs(colors - colors[:, None]).max(axis=2) <= TOLERANCE
    others: NDArray[np.int16] = colors[~is_near[is_near.sum(axis=1).argmax()]]
    return others
