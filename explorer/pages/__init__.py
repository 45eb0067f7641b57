"""Models and views, laid out with Panel."""
