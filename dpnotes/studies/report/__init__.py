"""A study's charts, and its stand-alone page.

Start at `results.py`, which a user holds, or at `page.py`, which writes `report.html`. `charts.py` has the look that
all charts share, and `display.py` shows them with no network. A *finding* is a chart's title, worked out from its data.
The *choice* is the one method and ε that a page is about.
"""
