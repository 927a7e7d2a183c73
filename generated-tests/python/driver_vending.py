"""Connects the generated tests to the machine in `examples/vending-python`.

That folder has the class already, since one driver serves both pytest and `mbtgen run`.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples/vending-python"))

from vending_driver import VendingDriver

__all__ = ["VendingDriver"]
