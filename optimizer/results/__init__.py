"""Show a study: the files in its folder, the report page and the dashboard."""

from .exports import export
from .summary import Summary

__all__ = ["Summary", "export"]
