# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Computing time and memory
#
# **How much time and memory does privacy add to training?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import finish, log_x, series
from dpbook.costs import measure_costs
from dpbook.parts import budget_names
from dpbook.plans import EVERY_SOUND
from dpbook.profiles import published_path

if profile == "published":
    costs = pd.read_csv(published_path("costs.csv"))
elif profile == "quick":
    costs = measure_costs(["s1-nb", "s2-lr", "s3-nb"], [1, np.inf], rows=2000)
else:
    costs = measure_costs()

# %% jupyter={"source_hidden": true} tags=["remove-input"]
sound = costs[np.isfinite(costs["epsilon"]) & costs["method"].isin(EVERY_SOUND)]
plain = costs[np.isinf(costs["epsilon"])].set_index("method")["seconds"]
ratios = (sound.groupby("method")["seconds"].median() / plain).dropna()
say(
    f"Against the same model without privacy, a sound method takes from {ratios.min():.1f} times as long "
    f"(`{ratios.idxmin()}`) to {ratios.max():.0f} times (`{ratios.idxmax()}`). On {costs['rows'].iloc[0]:,} rows, that"
    f" is at most {sound['seconds'].max():.1f} CPU seconds and {sound['megabytes'].max():,} MB.",
    f"*This page shows the **{profile}** profile.*",
)

# %% [markdown]
# ## Time one fit
#
# These times are measured as the page is built, so they change from run to run.

# %%
import time

import dpnotes

data = dpnotes.dataset("synthetic", classes=10)


def seconds(method, epsilon, random_state=0):
    model = dpnotes.make_method(method, epsilon=epsilon, schema=data.schema, random_state=random_state)
    started = time.perf_counter()
    model.fit(data.X[:10_000], data.y[:10_000])
    return time.perf_counter() - started


# %%
seconds("s3-nb", 2)  # the first fit also imports libraries
pd.DataFrame(
    {"method": name, "no privacy": seconds(name, np.inf), "ε = 1": seconds(name, 1)} for name in ("s3-nb", "s1-nb")
)

# %% [markdown]
# ## Time, for every method
#
# We fit each method once at each budget, on the synthetic data with 50 features and 10 classes. Each fit has a
# process of its own and one core; the published ones ran on the machine of [the speed
# table](../book/manual/speed.md). Time includes working out how much noise ε needs, which a study of many fits does
# only once. It leaves out importing libraries.
#
# The titles compare different models. For the cost of privacy itself, compare the marks within one row.


# %%
def cost_chart(measure, x, noun):
    typical = costs.groupby("method")[measure].median().sort_values()
    fits = costs.set_index("method").loc[typical.index].reset_index()
    fits = fits.assign(budget=budget_names(fits["epsilon"]))[["method", "budget", measure]]
    dots = alt.Chart(fits, height=alt.Step(20)).mark_point(filled=True, opacity=0.85, size=60)
    dots = dots.encode(x=x, y=alt.Y("method", sort=None).axis(title=None, grid=True), **series(fits, "budget"))
    title = (
        f"{typical.index[-1]} takes {typical.iloc[-1] / typical.iloc[0]:,.0f} times the {noun} of {typical.index[0]}"
    )
    return finish(dots, title, f"The {noun} for each method and budget. {title}.", "Each mark is one fit.")


cost_chart("seconds", log_x(costs, "seconds", "CPU seconds for one fit"), "time")

# %% [markdown]
# ## Memory
#
# This is the whole process's peak, so it includes Python, the data and any library that the method loads.
# TensorFlow accounts for most of the difference between methods.

# %%
cost_chart("megabytes", alt.X("megabytes", title="Peak memory (MB)"), "memory")

# %% [markdown]
# These fits use quick, seeded noise, which suits experiments. A *release*, a model that you will publish, needs noise
# that cannot leak through its last digits. The library OpenDP draws that exactly, and far more slowly. That matters
# most at S1, where there is a number for each reported cell.
#
# ## Exercise
#
# `random_state=None` draws a release's noise. How much slower is that, at S3 and at S1?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
seconds("s3-nb", 1, None)  # this one imports OpenDP
pd.DataFrame(
    {"method": name, "seeded": seconds(name, 1), "exact": seconds(name, 1, None)} for name in ("s3-nb", "s1-nb")
)
