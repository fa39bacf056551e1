# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Recommendations
#
# **Given a limit on lost accuracy, or on ε, which method should you use?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic,cifar100,ta-feng,jester,adult,purchase,netflix"
cifar100 = ""  # for a computed profile, the path of each data set that you have
ta_feng = ""
jester = ""
purchase = ""
netflix = ""
classes = None  # None keeps the profile's own; otherwise a list, or text such as "2,10"
methods = None
epsilons = None
repeats = None
train_size = None  # for a computed profile, the number of training rows
attacks = None  # None keeps the profile's own; otherwise names, which run beside any that this page draws
jobs = None  # worker processes for a computed profile; by default, one a core
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import altair as alt
import numpy as np
import pandas as pd
from IPython.display import display

from dpbook.charts import GREY, attack_chart, band, finish, log_x, loss_chart, series
from dpbook.parts import TASK, nearest_epsilon, non_private_rows, private_rows, two_digits
from dpbook.profiles import load_results
from dpbook.summaries import means_table, show_readers_own
from dpbook.trials import by_family, like_the_papers, on_every_data_set, shared_repeats, with_every_method
from dpnotes import inflections, summarise

files = {"cifar100": cifar100, "ta-feng": ta_feng, "jester": jester, "purchase": purchase, "netflix": netflix}
trials, note = load_results(
    data.split(","),
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["salem-mi", "yeom-ai"],
    jobs=jobs,
    seed=seed,
    files=files,
    out=out,
)
trials = like_the_papers(trials).dropna(subset="acl")


def by_run(trials):
    return {name: own for name, own in zip(("as published", "sound"), by_family(trials), strict=True) if len(own)}


# The paper's tables average its real data. Other data counts only when there is none.
real = trials[trials["dataset"] != "synthetic"]
runs = {name: on_every_data_set(own) for name, own in by_run(real if len(real) else trials).items()}

# %% jupyter={"source_hidden": true} tags=["remove-input"]
answers = []
for name, own in reversed(runs.items()):
    means = private_rows(own).groupby([*TASK, "epsilon", "method"])[["acl", "accuracy"]].mean()
    accurate = means["accuracy"].unstack().idxmax(axis=1).value_counts(normalize=True).iloc[:2]
    least_loss = means["acl"].unstack().idxmin(axis=1).value_counts(normalize=True)
    winner = f"`{least_loss.index[0]}`, in {least_loss.iloc[0]:.0%}"
    if name == "sound":
        shares = " and ".join(f"`{method}` in {share:.0%}" for method, share in accurate.items())
        answers.append(
            f"**Try {' and '.join(f'`{method}`' for method in accurate.index)}.** Over every data set, number of"
            f" classes and budget, the most accurate sound method is {shares} of cases. The paper asks a different"
            f" question: which method keeps most of *its own* non-private accuracy. That is {winner}."
        )
    else:
        answers.append(
            f"Among the paper's own methods it is {winner}. They are here for comparison, and never for a real model."
        )
say(" ".join(answers), note)

# %% [markdown]
# These are averages over a few benchmarks. For a decision, [run the study on your own
# table](own_table.ipynb).
#
# ## Two ways to choose
#
# Fit Naive Bayes and a network to one table, at ε = 3 and without privacy. Then rank them both ways.

# %%
import dpnotes

synthetic = dpnotes.dataset("synthetic", classes=10)


def accuracy(method, epsilon):
    model = dpnotes.make_method(method, epsilon=epsilon, schema=synthetic.schema, random_state=seed)
    return model.fit(synthetic.X[:10_000], synthetic.y[:10_000]).score(synthetic.X[-10_000:], synthetic.y[-10_000:])


fits = pd.DataFrame({"method": ["s3-nb", "s2-nn"]}).set_index("method")
fits["no privacy"] = [accuracy(method, np.inf) for method in fits.index]
fits["accuracy"] = [accuracy(method, 3) for method in fits.index]

# %%
fits["loss against itself (ACL)"] = 1 - fits["accuracy"] / fits["no privacy"]
fits["loss against the best"] = 1 - fits["accuracy"] / fits["no privacy"].max()
fits

# %% [markdown]
# The paper ranks by ACL, which flatters a weak model: it had less to lose. Someone who will use the predictions wants
# the last column. Below, Tables 3 and 4 use ACL, as the paper does, and the two charts with sliders use the loss
# against the best.
#
# ## By accuracy
#
# `runs` holds the stored trials on real data: of the paper's methods, and of the sound ones. Here is the accuracy of
# the sound ones, with 95% intervals.

# %%
run = runs.get("sound", runs.get("as published"))
means_table(run[run["epsilon"] == nearest_epsilon(run)], "accuracy", ["classes", "epsilon"], "method", digits=2)

# %% [markdown]
# ## Limited loss (Table 3)
#
# The paper's Table 3 gives the smallest ε that keeps ACL within a limit, and the method that needs it. For each curve
# we find where it first falls to the limit. We interpolate in log ε, since the grid is logarithmic; the paper
# interpolates in ε, which gives larger values.


# %%
def crossing(epsilons, losses, limit):
    """The ε at which `losses` first fall to `limit`. It is infinite if they never do."""
    epsilons, losses = np.asarray(epsilons), np.asarray(losses)
    if np.isnan(losses).all():
        return np.nan
    within = np.flatnonzero(losses <= limit)
    if len(within) == 0:
        return np.inf
    step = [within[0], max(within[0] - 1, 0)]
    return np.exp(np.interp(limit, losses[step], np.log(epsilons[step])))


# %%
LIMITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


def least_epsilon(losses):
    options = pd.DataFrame(
        {"limit": limit, "classes": classes, "method": method}
        | {line: crossing(curve["epsilon"], curve[line], limit) for line in ("mean", "low", "high")}
        for (classes, method), curve in losses.sort_values("epsilon").groupby(["classes", "method"])
        for limit in LIMITS
    )
    return options[np.isfinite(options["mean"])].sort_values("mean").drop_duplicates(["limit", "classes"])


losses = {name: summarise(private_rows(own), "acl", ["classes", "method", "epsilon"]) for name, own in runs.items()}

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the paper's own figures"} tags=["hide-cell"]
# As Zhao, Kaafar and Kourtellis print them, for 2, 10, 20, 50 and 100 classes.
TABLE_3 = {
    0.01: (50.00, 16.52, 38.11, 31.71, 30.17),
    0.02: (47.23, 14.18, 35.99, 30.01, 28.61),
    0.05: (37.62, 9.47, 29.61, 24.89, 23.92),
    0.10: (21.61, 7.31, 18.99, 16.37, 16.10),
    0.20: (7.70, 4.52, 8.16, 8.32, 8.52),
    0.30: (1.14, 3.48, 4.99, 5.64, 6.08),
}
TABLE_4 = {
    0.01: (0.321, 0.804, 0.863, 0.950, 0.958),
    0.1: (0.321, 0.802, 0.858, 0.949, 0.952),
    1: (0.301, 0.540, 0.634, 0.717, 0.727),
    10: (0.136, 0.038, 0.142, 0.137, 0.139),
    100: (0.001, -0.141, -0.055, -0.124, -0.135),
    1000: (-0.001, -0.127, -0.042, -0.109, -0.121),
}


def printed(table, won_by_s1_nn):
    """Every entry is S3 Naive Bayes's, but for the class counts that `won_by_s1_nn` gives for its limit."""
    return pd.DataFrame(
        {"limit": limit, "classes": classes, "mean": value}
        | {"method": "paper-s1-nn" if classes in won_by_s1_nn.get(limit, ()) else "paper-s3-nb"}
        for limit, values in table.items()
        for classes, value in zip((2, 10, 20, 50, 100), values, strict=True)
    )


printed_3 = printed(TABLE_3, {0.01: [2]})
printed_4 = printed(TABLE_4, {0.01: [2, 10, 20, 50, 100], 0.1: [2, 10, 50]})


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the code for the layout"} tags=["hide-cell"]
def side_by_side(heading, tables, number):
    """The paper's table with ours beneath each of its rows, in a column for each number of classes."""

    def cell(row):
        interval = "" if pd.isna(row.low) else f" ({number(row.low)} to {number(row.high).replace('inf', '∞')})"
        return f"{number(row.mean)} {row.method.replace('paper-', 'paper ')}{interval}"

    rows = pd.concat(table.assign(source=name) for name, table in tables.items())
    rows = rows.assign(cell=list(map(cell, rows.itertuples())), source=pd.Categorical(rows["source"], list(tables)))
    wide = rows.pivot(index=["limit", "source"], columns="classes", values="cell")
    return (
        wide.rename(columns="{} classes".format)
        .rename(index="{:g}".format, level="limit")
        .rename_axis([heading, "source"])
    )


# %% [markdown]
# Each cell gives the smallest ε, the method that achieves it, and an interval. Each limit has three rows: "printed" is
# copied from the paper, "as published" is our rerun of its methods, and "sound" is our own methods.

# %%
ours = {name: least_epsilon(own) for name, own in losses.items()}
side_by_side("ACL", {"printed": printed_3, **ours}, two_digits)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
say(
    "A cell is empty where no method met the limit, and 0.01 means that or less. The interval is where the curve's 95%"
    " band crosses the limit; it does not allow for having picked the best method.",
    " ".join(
        f'Rows marked "{name}" average {", ".join(own["dataset"].unique())}, and choose among'
        f" {', '.join(f'`{method}`' for method in own['method'].unique())}."
        for name, own in runs.items()
    )
    + " A column averages only the data sets that have its number of classes.",
)

# %% [markdown]
# ### Set your own limit
#
# Here the loss is against the best model without privacy, so methods compete on accuracy itself.

# %%
accuracies = summarise(run, "accuracy", ["classes", "method", "epsilon"])
best = non_private_rows(accuracies).groupby("classes", as_index=False).agg(best=("mean", "max"))
choices = private_rows(accuracies).merge(best).assign(loss=lambda rows: 1 - rows["mean"] / rows["best"])


def choose(classes, largest_loss):
    """The smallest measured ε that keeps within the limit, and the most accurate method there."""
    allowed = choices[(choices["classes"] == classes) & (choices["loss"] <= largest_loss)]
    return allowed.sort_values(["epsilon", "loss"]).head(1)[["classes", "method", "epsilon", "mean", "loss"]]


choose(classes=choices["classes"].min(), largest_loss=0.02).rename(columns={"mean": "accuracy"})


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
def slider_chart(slider, allowed, ranking, limit):
    """Accuracy for a chosen number of classes, with a ring on the first allowed point in the order of `ranking`.

    `allowed` is a Vega expression. `limit` places the dashed line: a column, and an expression for its value.
    """
    counts = sorted(choices["classes"].unique().tolist())
    menu = alt.param(
        name="classes", value=counts[len(counts) // 2], bind=alt.binding_select(options=counts, name="Classes ")
    )
    base = alt.Chart(choices).transform_filter(alt.datum.classes == menu)
    x, y = log_x(choices), alt.Y("mean", title="Accuracy").scale(domain=[0, 1])
    line = base.mark_line(point=True).encode(x=x, y=y, **series(choices, "method"))
    rule = base.transform_aggregate(best="max(best)").transform_calculate(**limit)
    rule = rule.mark_rule(color=GREY, strokeDash=[4, 4], clip=True).encode(x if "epsilon" in limit else y)

    chosen = base.transform_filter(allowed).transform_window(
        rank="row_number()", sort=list(map(alt.SortField, ranking))
    )
    chosen = chosen.transform_filter(alt.datum.rank == 1)
    ring = chosen.mark_point(size=260, color=GREY, strokeWidth=2.5, opacity=1).encode(x=x, y=y)
    label = {"align": "left", "x": 0, "y": -10, "fontSize": 13, "fontWeight": "bold"}
    answer = "datum.method + ' at ε = ' + datum.epsilon + ': accuracy ' + format(datum.mean, '.2f')"
    answer = chosen.transform_calculate(answer=answer).mark_text(**label).encode(text="answer:N")
    nothing = base.transform_calculate(fits=f"{allowed} ? 1 : 0").transform_aggregate(fits="max(fits)")
    nothing = nothing.transform_filter(alt.datum.fits == 0).mark_text(text="No method meets this limit", **label)
    return (band(line) + line + rule + ring + answer + nothing).add_params(menu, slider)


slider = alt.param(name="limit", value=0.2, bind=alt.binding_range(min=0, max=1, step=0.01, name="Largest loss "))
finish(
    slider_chart(slider, "datum.loss <= limit", ["epsilon", "loss"], {"mean": "datum.best * (1 - limit)"}),
    title="The more accuracy you can spare, the smaller the ε that you can have",
    description="Accuracy against ε, with a slider for the largest loss against the best model without privacy.",
    subtitle="The ring marks the smallest measured ε that reaches the dashed line. Bands are 95% intervals.",
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
fewest = non_private_rows(accuracies[accuracies["classes"] == accuracies["classes"].min()]).sort_values("mean")
weakest, strongest = fewest.iloc[0], fewest.iloc[-1]
if "s3-nb" in set(fewest["method"]):
    weakest = fewest[fewest["method"] == "s3-nb"].iloc[0]
example = (
    f" With {weakest['classes']} classes and no privacy, `{weakest['method']}` scores {weakest['mean']:.2f} and"
    f" `{strongest['method']}` {strongest['mean']:.2f}, so the first can keep all of its own accuracy and still trail."
)
say(
    "**Why the sliders and the tables can differ.** The tables measure each model against itself, and the sliders"
    f" against the best.{example if weakest['mean'] < strongest['mean'] else ''} The ring also stays on budgets that"
    " were run, where Table 3 interpolates between them."
)

# %% [markdown]
# ## Limited budget (Table 4)
#
# The paper's Table 4 gives the smallest ACL at each budget. Its one entry "S2-NB" can only mean S3-NB, and is shown so.


# %%
def least_loss(losses):
    options = losses[losses["epsilon"].isin([0.01, 0.1, 1, 10, 100, 1000])].rename(columns={"epsilon": "limit"})
    return options.sort_values("mean").drop_duplicates(["limit", "classes"])


ours = {name: least_loss(own) for name, own in losses.items()}
side_by_side("ε", {"printed": printed_4, **ours}, "{:z.2f}".format)

# %% [markdown]
# Each cell gives the smallest ACL, then its method. Compare the "printed" rows at ε = 0.01 and 0.1. Where S1 wins, its
# loss barely changes when ε grows tenfold, which is how a model behaves when it ignores the features. `paper-s1-nn`
# sees every true label, so it can always guess the commonest class.
#
# Set your own budget. Again the ring is on the most accurate method, which need not be the one with the smallest ACL.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
powers = alt.binding_range(min=-2, max=3, step=0.1, name="Largest ε, as a power of 10 ")
slider = alt.param(name="log_epsilon", value=0, bind=powers)
allowed = "datum.epsilon <= 1.01 * pow(10, log_epsilon)"
finish(
    slider_chart(slider, allowed, ["loss", "epsilon"], {"epsilon": "pow(10, log_epsilon)"}),
    title="A limit on ε sets the most accuracy that you can have",
    description="Accuracy against ε, with a slider for the largest ε.",
    subtitle="The ring marks the most accurate method within your limit. Bands are 95% intervals.",
)

# %% [markdown]
# ## By stage (Figure 8)
#
# The paper's Figure 8 averages everything by stage. Stage and model are mixed up here, since no model
# appears at all three; [a later chapter](stage_or_model.ipynb) separates them.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show how the tasks are matched"} tags=["hide-input"]
by_stage = []
for name, own in by_run(trials).items():
    own = with_every_method(own)
    # Keep the repeats that every task has, so that each repeat's mean is over the same tasks.
    tasks = own.assign(dataset=own["dataset"] + own["classes"].astype(str), classes=0)
    by_stage.append(own.loc[shared_repeats(tasks).index].assign(run=name))
    say(f"{name.capitalize()}: {own.groupby(list(TASK)).ngroups} tasks, from {', '.join(own['dataset'].unique())}.")
by_stage = pd.concat(by_stage)

# %%
curve, panels = ["run", "stage"], {"colour": "stage", "panel": "run"}
display(loss_chart(by_stage, inflections=inflections(by_stage, "acl", curve), **panels))
display(attack_chart(by_stage, "salem-mi", inflections=inflections(by_stage, "salem_mi", curve), **panels))
display(attack_chart(by_stage, "yeom-ai", inflections=inflections(by_stage, "yeom_ai", curve), **panels))

# %% jupyter={"source_hidden": true} tags=["remove-input"]
show_readers_own(trials, "accuracy")

# %% [markdown]
# ## Exercises
#
# **1.** You can spare a tenth of the best accuracy. How does the ε that you need grow with the number of classes?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
pd.concat(choose(classes, largest_loss=0.1) for classes in sorted(choices["classes"].unique())).rename(
    columns={"mean": "accuracy"}
)

# %% [markdown]
# **2.** How much does the way of interpolating matter? A curve falls from a loss of 0.4 at ε = 10 to 0 at ε = 50. Where
# does it cross 0.2, by our rule and by the paper's?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
print(f"in log ε: {crossing([10, 50], [0.4, 0], 0.2):.0f}; in ε: {np.interp(0.2, [0, 0.4], [50, 10]):.0f}")
