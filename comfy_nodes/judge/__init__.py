"""The judge. It measures pictures (`judge`), and scores are derived from what it measured (`scoring`)."""
