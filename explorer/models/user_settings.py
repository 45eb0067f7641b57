"""Parameters that validate a user's learners and drawing when they are assigned."""

from typing import Any

import param

from explorer.problems.drawing import parse_drawing
from explorer.studies.user_learners import check_learners


class LearnerFactories(param.Dict):  # type: ignore[type-arg]
    """Maps the name of each of a user's learners to its function (bounds, budget, seed)."""

    def __set__(self, owner: Any, value: Any) -> None:
        check_learners(value)
        super().__set__(owner, dict(value))


class DrawingString(param.String):  # type: ignore[type-arg]
    """The points of a drawn η, as the text that `parse_drawing` accepts."""

    def __set__(self, owner: Any, value: Any) -> None:
        parse_drawing(str(value))
        super().__set__(owner, value)
