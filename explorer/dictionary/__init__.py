"""Entropy-penalized mixtures over dictionaries (chapter III).

The exports are listed in `__init__.pyi` and load on first use, because the estimators import
pandas and scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
