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

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
jester = ""  # for the full profile, the path of the Jester file
out = None  # where a computed profile keeps its studies; by default runs/PROFILE
attacks = "none"  # the estimate needs none
jobs = None  # worker processes for a computed profile; by default, one a core
rows = 10_000
features = 20
classes = 5

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import GREY, finish, log_x, series
from dpbook.notebook import RESULTS
from dpbook.parts import error_in_words, held_out_errors, measured_shapes
from dpbook.shapes import exponents, measure_shapes, shapes_path
from dpbook.trials import TITLES

points = pd.read_csv(shapes_path(RESULTS)) if shapes_path(RESULTS).is_file() else measured_shapes()
note = f"*This page shows the **{profile}** profile.*"
if profile != "published":
    quick = {"methods": ["s1-nb", "s3-nb"]} if profile == "quick" else {}
    fresh = measure_shapes(
        Path(out or f"runs/{profile}", "shapes"), {"jester": jester}, attacks=attacks, jobs=jobs, **quick
    )
    points = pd.concat([fresh, points[points["held_out"]]])
    note += " *The fit is computed by this notebook, and tested on the published held-out points.*"
errors = held_out_errors(points).replace({"dataset": TITLES})

# %% jupyter={"source_hidden": true} tags=["remove-input"]
aim = "meets" if errors["factor"].median() <= 3 else "misses"
say(
    "Roughly. From a table's numbers of rows, features and classes, we predict the ε at which a method is half way from"
    " guessing to its best, and give a range around that.",
    f"{error_in_words(errors)} The median {aim} our aim of a factor of 3.",
    note,
)

# %% [markdown]
# Trying budgets on private data is itself a leak, so a guess from public facts is worth having.
#
# ## What arithmetic expects
#
# Take *n* rows, *p* features and *k* classes. A *central* method, one with a curator, adds up *p* features over the *n*
# / *k* rows of each class. Those sums grow as *n* / *k*, and their Gaussian noise as √*p* / ε. The two match when
#
# $$
# \varepsilon \propto \frac{k \sqrt{p}}{n}
# $$
#
# for features that each carry the same signal. A local method adds noise to every row, which averages out
# only as √*n*, so more rows should help it about half as fast.
#
# ## One power, by hand
#
# Find the ε at which `s3-nb` is half way from guessing to its best, on 2,000 rows and on 16,000.

# %%
import dpnotes

data = dpnotes.dataset("synthetic", classes=10)


def accuracy(epsilon, size):
    model = dpnotes.make_method("s3-nb", epsilon=epsilon, schema=data.schema, random_state=0)
    return model.fit(data.X[:size], data.y[:size]).score(data.X[-5000:], data.y[-5000:])


def half_way(size):
    budgets = np.geomspace(0.01, 3, 8)
    rising = np.maximum.accumulate([accuracy(epsilon, size) for epsilon in budgets])
    return np.exp(np.interp((1 / data.classes + accuracy(np.inf, size)) / 2, rising, np.log(budgets)))


# %%
few, many = half_way(2_000), half_way(16_000)
power = np.log(many / few) / np.log(16_000 / 2_000)
print(f"ε = {few:.2f} on 2,000 rows and {many:.3f} on 16,000, so ε goes as rows to the power {power:.2f}")

# %% [markdown]
# ## What we measure
#
# We cut Adult, Jester and the synthetic data down to various numbers of rows, features and classes, and find each
# method's inflection point on each. `points` holds them. Then we fit
#
# $$\varepsilon = \text{constant} \times \text{rows}^a \times \text{features}^b \times \text{classes}^c.$$
#
# Each method has its own constant. The powers are shared within three groups: local methods, [boosted](boosting.ipynb)
# ones, and the other central ones. The table gives *a*, *b* and *c*, and how many points were fitted. A power of −1 for
# rows means that twice the rows need half the ε.

# %%
powers = exponents(points)
powers.assign(**{name: powers[name].map("{:z.2f}".format) for name in ("rows", "features", "classes")})

# %% jupyter={"source_hidden": true} tags=["remove-input"]
for_rows = ", ".join(f"{row.rows:z.2f} for {row.group} methods" for row in powers.itertuples())
say(f"For rows, the arithmetic expects −1 for central methods and −0.5 for local ones. We measure {for_rows}.")

# %% [markdown]
# So a fit across methods and data sets can part from the arithmetic, even where one method on one data set, as above,
# keeps to it. We have not found why. The estimate uses the fitted powers.
#
# Fewer features need less noise, but also carry less signal. The power for features reflects both.
#
# ## On data that the fit never saw
#
# `errors` sets each point of the other data sets beside its prediction.

# %%
shown = errors[["dataset", "method", "epsilon", "expected", "low", "high"]]
y = (
    alt.Y("expected", title="Foretold (ε)")
    .scale(type="log")
    .axis(values=[10.0**power for power in range(-4, 5)], format="~g")
)
base = alt.Chart(shown).encode(x=log_x(shown, "epsilon", "Measured inflection point (ε)"))
by_data = series(shown, "dataset")
ranges = base.mark_rule(opacity=0.3).encode(y="low", y2="high", color=by_data["color"])
dots = base.mark_point(filled=True, opacity=1, size=50).encode(y=y, detail="method", **by_data)
guide = base.mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1).encode(y="guide:Q")
guides = [guide.transform_calculate(guide=alt.datum.epsilon * factor) for factor in (1 / 3, 1, 3)]

# %%
title = f"{(errors['factor'] <= 3).mean():.0%} of held-out points were foretold within a factor of 3"
subtitle = "A point is one method on one data set, with its 80% range. Dashed: exact, and a factor of 3 either way."
finish(
    alt.layer(*guides, ranges, dots, height=340), title, f"Foretold against measured, on log scales. {title}.", subtitle
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
unturned = points[points["held_out"]]["epsilon"].isna().sum()
say(f"A further {unturned} held-out curves are flat, or turn outside the grid, and so could not be tested.")

# %% [markdown]
# The estimate knows only those three numbers. It cannot see how far apart the classes lie, how lopsided they are, or
# how loose the bounds are. Take the range, not the point, and remember that the inflection point is only half way to
# full accuracy.
#
# ## Your table
#
# `dpnotes estimate --rows N --features P --classes K` does the same from the command line.

# %%
print(f"{rows:,} rows, {features} features, {classes} classes")
dpnotes.estimate(rows=rows, features=features, classes=classes)

# %% [markdown]
# ## Exercise
#
# Does the estimate's range hold the two points that we found by hand?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for size, found in {2_000: few, 16_000: many}.items():
    foretold = dpnotes.estimate(rows=size, features=50, classes=data.classes).table.set_index("method").loc["s3-nb"]
    print(f"{size:>6,} rows: found {found:.2g}, foretold {foretold['low']:.2g} to {foretold['high']:.2g}")
