# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Predicting the inflection point
#
# **Can you tell what ε you will need, before you touch the data?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
jester = ""  # for the full profile, the path of the Jester file
out = None  # where a computed profile keeps its studies; by default runs/PROFILE
rows = 10_000
features = 20
classes = 5

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from pathlib import Path

import pandas as pd

import dpnotes
from dpnotes.analysis import estimate
from dpnotes.book import charts, shapes
from dpnotes.book.profiles import published_path
from dpnotes.book.shown import TITLES

points = pd.read_csv(published_path("shapes.csv"))
note = f"*This page shows the **{profile}** profile.*"
if profile != "published":
    quick = {"methods": ["s1-nb", "s3-nb"]} if profile == "quick" else {}
    fresh = shapes.measure_shapes(Path(out or f"runs/{profile}", "shapes"), {"jester": jester}, **quick)
    points = pd.concat([fresh, points[points["held_out"]]])
    note += " *The fit is computed by this notebook, and tested on the published held-out points.*"
errors = estimate.held_out_errors(points).replace({"dataset": TITLES})

# %% tags=["remove-input"]
aim = "meets" if errors["factor"].median() <= 3 else "misses"
notebook.say(f"Roughly. {estimate.error_in_words(errors)} The median {aim} our aim of a factor of 3.", note)

# %% [markdown]
# Trying budgets on private data is itself a leak, so a guess from public facts is worth having.
#
# ## What arithmetic expects
#
# A central method must estimate about *p* numbers for each of *k* classes, from *n* / *k* rows each.
# Gaussian noise on those sums grows as √*p* / ε. It matches the signal when
#
# $$
# \varepsilon \propto \frac{k \sqrt{p}}{n}
# $$
#
# for features that each carry the same signal. A local method adds noise to every row, which averages out
# only as √*n*, so more rows should help it about half as fast.
#
# ## What we measure
#
# We cut Adult, Jester and the synthetic data down to various numbers of rows, features and classes, find
# each method's inflection point on each, and fit powers of the three. A power of −1 for rows means that
# twice the rows need half the ε.

# %% tags=["hide-input"]
powers = estimate.exponents(points)
notebook.table(powers, float_format="{:z.2f}".format)
for_rows = " and ".join(f"{row.rows:.2f} for {row.trust} methods" for row in powers.itertuples())
notebook.say(f"For rows, the arithmetic expects −1 for central methods and −0.5 for local ones. We measure {for_rows}.")

# %% [markdown]
# Where they disagree, the estimate follows the measurements. We have not found the cause.
#
# Each method has a constant of its own. The powers are shared by the local methods, and by the central ones.
#
# Dropping features from a table also drops their signal, so the power for features mixes less noise with a
# harder task.
#
# ## On data that the fit never saw

# %% tags=["hide-input"]
unturned = points[points["held_out"]]["epsilon"].isna().sum()
notebook.say(f"A further {unturned} held-out curves are flat, or turn outside the grid, and so could not be tested.")
charts.estimate_chart(errors)

# %% [markdown]
# Shape is not everything. It cannot see how far apart the classes lie, how lopsided they are, or how loose
# the bounds are. Take the range, not the point, and remember that the inflection point is only half way to
# full accuracy.
#
# ## Your table
#
# `dpnotes estimate --rows N --features P --classes K` does the same from the command line.

# %%
print(f"{rows:,} rows, {features} features, {classes} classes")
dpnotes.estimate(rows=rows, features=features, classes=classes)
