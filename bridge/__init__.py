"""Turn a prompt into pictures, and pictures into measurements: all that the optimizer sees of ComfyUI and the judge."""
