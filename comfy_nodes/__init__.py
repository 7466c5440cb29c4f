"""The ComfyUI nodes, the judge behind them, and what all three packages share.

ComfyUI loads this folder under a name of its own making, so every import inside it is relative.
"""
