"""Colorblind-safe colors for the light and the dark theme."""

from bokeh.palettes import Viridis256, interp_palette

# Okabe and Ito's palette, with the blue lightened to show on black.
BLUE = "#1f83c4"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
GREY = "#8a8f98"
CATEGORIES = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY, GREY)

SEQUENTIAL = Viridis256
ROUNDS = Viridis256[48:236:4]  # both ends have too little contrast with black or white
# The middle is transparent, so that zero has the background color in either theme.
DIVERGING = (
    *interp_palette([f"{ORANGE}e0", f"{ORANGE}00"], 64),
    *interp_palette([f"{BLUE}00", f"{BLUE}e0"], 64),
)
COLOR_BAR_STYLE = {
    "width": 9,
    "padding": 5,
    "background_fill_alpha": 0,
    "major_label_text_color": GREY,
    "major_tick_line_color": None,
    "title_text_color": GREY,
    "title_text_font_style": "normal",
}
