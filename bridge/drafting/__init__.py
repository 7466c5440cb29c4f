"""The judge's own words: a first space from the reference, and more options from the renders."""
