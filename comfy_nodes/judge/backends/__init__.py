"""Vision models behind one protocol, in `base`. Only this folder imports torch, and no token id leaves it."""
