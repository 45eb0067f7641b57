from explorer.pages.label.page import LabelPage

__all__ = ["LabelPage"]
