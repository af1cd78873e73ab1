"""The colour of each class, which the page, the figures and the report share."""

import colorsys
from collections.abc import Mapping

from ..evaluation.experiment import Experiment

# Five of Okabe and Ito's, then seven that differ from those in lightness too. Only one is blue.
PALETTE = (
    *("#E69F00", "#2B7BCC", "#009E73", "#CC79A7", "#B3204B", "#7FD8C4"),
    *("#8C5A3C", "#D6CF3A", "#A23BB0", "#5E7A1E", "#D55E00", "#F5B49E"),
)
UNKNOWN_COLOUR = "#8A93A3"

Colours = Mapping[str, str]


def class_colours(experiment: Experiment) -> Colours:
    """Return each class's own colour, by its name."""
    return {name: colour_at(index) for name, index in experiment.colours.items()}


def colour_at(index: int) -> str:
    """Return the palette's colour number `index`, as "#RRGGBB". The palette has no end."""
    if index < len(PALETTE):
        return PALETTE[index]
    # Hues run from purple round to green, so that classes side by side differ.
    hue = (0.78 + 0.68 * (index * 0.618 % 1)) % 1
    channels = colorsys.hls_to_rgb(hue, (0.38, 0.52, 0.68)[index % 3], 0.62)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)
