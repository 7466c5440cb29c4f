"""Pictures as the judge sees them: upright, 8-bit RGB."""

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from .errors import PictureError

MAX_MEGAPIXELS = 80


def open_picture(source: Path | bytes) -> Image.Image:
    """Read a picture as a viewer shows it: turned by its EXIF tag, with transparency over white."""
    name = source if isinstance(source, Path) else "The picture"
    too_large = PictureError(f"{name} has over {MAX_MEGAPIXELS} megapixels. Scale it down.")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(source if isinstance(source, Path) else io.BytesIO(source)) as picture,
        ):
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            return as_rgb(ImageOps.exif_transpose(picture))
    except Image.DecompressionBombError:
        raise too_large from None
    except FileNotFoundError:
        raise PictureError(f"{name} does not exist. Check the path.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise PictureError(f"{name} cannot be read as a picture ({error}). Save it as PNG, JPEG or WebP.") from error


def as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey to white instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    rgb = picture.convert("RGB")
    rgb.info = {}
    return rgb


def shrink(picture: Image.Image, max_pixels: int) -> Image.Image:
    factor = (max_pixels / (picture.width * picture.height)) ** 0.5
    if factor >= 1:
        return picture
    size = max(1, int(picture.width * factor)), max(1, int(picture.height * factor))
    return picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def fingerprint(picture: Image.Image) -> str:
    """The same for the same pixels, whatever the file's name or metadata."""
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:32]


def png_bytes(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
