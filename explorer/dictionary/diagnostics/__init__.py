"""The geometry of a dictionary: the quantities that the bounds of chapter III depend on.

The exports are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
