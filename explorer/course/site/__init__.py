"""The course as a static site."""

from explorer.course.site.export import export_course

__all__ = ["export_course"]
