"""Talk to a ComfyUI server."""
