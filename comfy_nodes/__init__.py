"""The ComfyUI nodes, the judge behind them and the report type.

ComfyUI loads this folder under a name of its own making, so every import inside it is relative.
"""
