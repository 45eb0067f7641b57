"""The checks of the exercises. `check_answer` imports `lesson_<number>` on first use."""
