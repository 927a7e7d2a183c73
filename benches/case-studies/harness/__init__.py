"""The code of `../run`. It needs Python 3.11, for `tomllib`."""
