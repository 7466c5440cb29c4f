"""Keep a study: an append-only record, and the loop that adds trials to it.

`entries` is the stored format and `record` reads it. Optuna's tables are only a `mirror` of the record.
"""
