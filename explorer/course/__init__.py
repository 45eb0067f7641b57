"""The course: checks of its exercises, its proofs in steps, and its export as a static site."""

from explorer.course.checking import Feedback, check_answer

__all__ = ["Feedback", "check_answer"]
