"""Pictures: the HTML page and the Matplotlib figures."""

COLOURS = ("#2f6fb3", "#e08a1e", "#2e9e6b", "#a355b8", "#c9473f", "#5fb4c9", "#8a6d3b", "#8c929c")
