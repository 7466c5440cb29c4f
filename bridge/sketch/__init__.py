"""The demo's stand-in for a diffusion model: clip art drawn from a prompt's words and a seed."""

from .scene import draw

__all__ = ["draw"]
