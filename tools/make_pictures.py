"""Redraw the index page's pictures: `python -m tools.make_pictures`.

Each is a saved figure of one plot of its page, at the page's defaults unless PICTURES says
otherwise. The label page has no data of its own, so its picture is of a simulated experiment.
"""

import io

import numpy as np
from PIL import Image
from scipy.special import expit

from explorer.active import ActiveLearner
from explorer.pages.registry import PAGES, get_picture_path
from explorer.views.export import describe_plots, serialize_plots

CARD_INCHES, BANNER_INCHES = (4.2, 2.7), (7.6, 2.7)
PIXELS_PER_INCH = 170
# The settings of each page, and the indices of the plots to show.
PICTURES = {
    "active": ({}, [0, 1]),
    "lower_bound": ({}, [1]),
    "rates": ({}, [0]),
    "dictionary": ({}, [0]),
    "density": ({}, [0]),
    "concentration": ({}, [1]),
    "label": ({}, [0]),
}


def simulate_experiment():
    rng = np.random.default_rng(0)
    learner = ActiveLearner({"temperature": (20, 80), "pressure": (1, 5)}, budget=120, seed=0)
    while not learner.done:
        points = np.asarray(learner.ask())
        temperature, pressure = points.T
        chance = expit(4 * (pressure - 1.8 - ((temperature - 20) / 38) ** 2))
        learner.tell(points, np.where(rng.random(len(points)) < chance, "pass", "fail"))
    return learner


def main():
    for name, (settings, indices) in PICTURES.items():
        source = simulate_experiment() if name == "label" else PAGES[name].load_class()(**settings)
        plots = describe_plots(source)
        size = BANNER_INCHES if len(indices) > 1 else CARD_INCHES
        png = serialize_plots([plots[index] for index in indices], "png", size)
        image = Image.open(io.BytesIO(png)).convert("RGB")
        image = image.resize([round(PIXELS_PER_INCH * x) for x in size], Image.Resampling.LANCZOS)
        image.save(get_picture_path(name), quality=82, method=6)
        print(name, get_picture_path(name).stat().st_size, "bytes", flush=True)


if __name__ == "__main__":
    main()
