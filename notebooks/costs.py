# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What it costs
#
# **How much time and memory does privacy add?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

import pandas as pd

from dpnotes.book import charts
from dpnotes.book.costs import measure_costs
from dpnotes.book.plans import ALL_SOUND
from dpnotes.book.profiles import published_path

if profile == "published":
    costs = pd.read_csv(published_path("costs.csv"))
elif profile == "quick":
    costs = measure_costs(["s1-nb", "s2-lr", "s3-nb"], [1, float("inf")], rows=2000)
else:
    costs = measure_costs()
private = costs[costs["epsilon"] < float("inf")]

# %% tags=["remove-input"]
sound = private[private["method"].isin(ALL_SOUND)]
plain = costs[costs["epsilon"] == float("inf")].set_index("method")["seconds"]
ratios = (sound.groupby("method")["seconds"].median() / plain).dropna()
notebook.say(
    f"A sound method takes from {ratios.min():.1f} to {ratios.max():.0f} times as long as the same model without "
    f"privacy. On {costs['rows'].iloc[0]:,} rows, that is at most {sound['seconds'].max():.1f} CPU seconds and "
    f"{sound['megabytes'].max():,} MB.",
    f"*This page shows the **{profile}** profile.*",
)

# %% [markdown]
# We fit each method once at each budget, on the synthetic data with 50 features and 10 classes. Each fit
# has a process of its own and one core; the published ones ran on the machine of [the speed
# table](../book/manual/speed.md).
#
# ## Time
#
# Time includes finding the noise that the budget allows, which a study does once and then reuses. It leaves
# out importing libraries.

# %% tags=["hide-input"]
charts.cost_chart(costs, "seconds", "CPU seconds for one fit")

# %% [markdown]
# ## Memory
#
# This is the whole process's peak, so it includes Python, the data and any library that the method loads.
# TensorFlow accounts for most of the difference between methods.

# %% tags=["hide-input"]
charts.cost_chart(costs, "megabytes", "Peak memory (MB)")

# %% [markdown]
# These fits use a study's seeded noise. A release draws exact samples from OpenDP, which is far slower for
# each number. That matters most at S1, where there is a number for each reported cell.
