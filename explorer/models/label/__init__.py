"""The label page's state: the setup form, and then the stored experiment.

`explorer.experiments` and `explorer.tables` import pandas, so they are imported on first use.
"""

from explorer.models.label.model import LabelModel

__all__ = ["LabelModel"]
