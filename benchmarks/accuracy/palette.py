"""Print how far apart the plots' colors are in grayscale and under color vision deficiency."""

from itertools import combinations

import numpy as np
from colorspacious import cspace_convert
from matplotlib.colors import to_rgba_array

from benchmarks.harness import print_table
from explorer.views import theme
from explorer.views.export.patterns import MIN_LIGHTNESS_GAP

NAMES = "BLUE", "ORANGE", "GREEN", "RED", "PURPLE", "SKY", "GREY"


def main():
    colors = to_rgba_array([getattr(theme, name) for name in NAMES])[:, :3]
    coordinates = {"grayscale (L*)": cspace_convert(colors, "sRGB1", "CIELab")[:, :1]}
    for deficiency in "protanomaly", "deuteranomaly", "tritanomaly":
        space = {"name": "sRGB1+CVD", "cvd_type": deficiency, "severity": 100}
        simulated = cspace_convert(colors, space, "sRGB1").clip(0, 1)
        coordinates[f"{deficiency} (ΔE)"] = cspace_convert(simulated, "sRGB1", "CAM02-UCS")
    pairs, rows = list(combinations(range(len(NAMES)), 2)), []
    for vision, points in coordinates.items():
        distances = np.array([np.linalg.norm(points[i] - points[j]) for i, j in pairs])
        closest = " and ".join(NAMES[index].lower() for index in pairs[distances.argmin()])
        close_count = f"{(distances < MIN_LIGHTNESS_GAP).sum()} of {len(pairs)}"
        rows.append([vision, closest, float(distances.min()), close_count])
    print_table(["Vision", "Closest pair", "Distance", f"Pairs under {MIN_LIGHTNESS_GAP}"], rows)


if __name__ == "__main__":
    main()
