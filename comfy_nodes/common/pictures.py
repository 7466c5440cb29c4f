"""Pictures as the judge sees them: upright, 8-bit RGB."""

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from .errors import PictureError

MAX_MEGAPIXELS = 80
_BRIGHTEST_HIGHLIGHT = 16  # In a float picture white is 1, but HDR highlights go beyond it.
_EMPTY_PNG_BYTES, _FLAT_BYTES_PER_PIXEL, _NEAR_BLACK = 200, 0.05, 2
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")


def open_picture(source: Path | bytes, name: str = "The picture") -> Image.Image:
    name = str(source) if isinstance(source, Path) else name
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(source if isinstance(source, Path) else io.BytesIO(source)) as picture,
        ):
            return as_viewed(picture, name)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except FileNotFoundError:
        raise PictureError(f"{name} does not exist. Check the path.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise PictureError(f"{name} cannot be read as a picture ({error}). Save it as PNG, JPEG or WebP.") from error


def as_viewed(picture: Image.Image, name: str) -> Image.Image:
    """As a viewer shows it: turned by its EXIF tag, with transparency over white."""
    if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
        raise _too_large(name)
    return as_rgb(ImageOps.exif_transpose(picture))


def _too_large(name: str) -> PictureError:
    return PictureError(f"{name} has over {MAX_MEGAPIXELS} megapixels. Scale it down.")


def as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        picture = _as_bytes(picture)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    rgb = picture.convert("RGB")
    rgb.info = {}
    return rgb


def _as_bytes(grey: Image.Image) -> Image.Image:
    """Scale deep grey to 8 bits. Pillow would clip it, which turns 16 bits white and floats black."""
    levels = np.nan_to_num(np.asarray(grey, dtype=np.float64), posinf=1)
    if grey.mode.startswith("I;16"):
        white = 2**16 - 1
    elif grey.mode == "F" and levels.max() < _BRIGHTEST_HIGHLIGHT:
        white = 1
    else:  # Such a file does not say what white is, so take the smallest usual scale that holds it.
        white = next((top for top in (2**8 - 1, 2**16 - 1) if levels.max() <= top), 2**31 - 1)
    return Image.fromarray(np.rint(255 * (levels / white).clip(0, 1)).astype(np.uint8))


def shrink(picture: Image.Image, max_pixels: int) -> Image.Image:
    factor = (max_pixels / (picture.width * picture.height)) ** 0.5
    if factor >= 1:
        return picture
    size = max(1, int(picture.width * factor)), max(1, int(picture.height * factor))
    return picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def fingerprint(picture: Image.Image) -> str:
    """The same for the same pixels, whatever the file's name or metadata."""
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:32]


def is_black(png: bytes) -> bool:
    """As a failed decoder or a safety filter leaves a picture. Only a tiny file can be, so no other is decoded."""
    with Image.open(io.BytesIO(png)) as picture:
        if len(png) > _EMPTY_PNG_BYTES + picture.width * picture.height * _FLAT_BYTES_PER_PIXEL:
            return False
        return bool(np.asarray(as_rgb(picture)).max() <= _NEAR_BLACK)


def png_bytes(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def without_metadata(picture: bytes) -> bytes:
    """The picture as a PNG without its texts. ComfyUI puts the whole graph there, with any API key in it.

    Chunks are dropped rather than the picture encoded anew, since the GPU would wait for that.
    """
    if not picture.startswith(_PNG_SIGNATURE):
        return png_bytes(open_picture(picture))
    kept, start = [_PNG_SIGNATURE], len(_PNG_SIGNATURE)
    while start < len(picture):
        # A chunk is its length, its type, its data and a checksum.
        end = start + 12 + int.from_bytes(picture[start : start + 4])
        if picture[start + 4 : start + 8] not in _PNG_METADATA:
            kept.append(picture[start:end])
        start = end
    return b"".join(kept)
