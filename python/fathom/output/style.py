"""The look of all pictures."""

BLUE, ORANGE, GREY = "#2166ac", "#d6604d", "#666666"
SETTINGS = {"font.size": 9.5, "axes.titlesize": 11, "legend.frameon": False}
