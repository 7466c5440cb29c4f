"""A study for every picture: `roster` says which are done, `lanes` keeps the servers busy, and `batch` runs them."""

from .batch import AllDone, Batch, BatchEvent, InStudy, PictureDone

__all__ = ["AllDone", "Batch", "BatchEvent", "InStudy", "PictureDone"]
