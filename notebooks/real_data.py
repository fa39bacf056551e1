# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real data
#
# **Do the patterns of the synthetic data hold on real tables?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "cifar100,ta-feng,jester,adult,purchase,netflix"
cifar100 = ""  # for a computed profile, the path of each data set that you have
ta_feng = ""
jester = ""
purchase = ""
netflix = ""
classes = None  # None keeps the profile's own; otherwise a list, or text such as "2,10"
methods = None
epsilons = None
repeats = None
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from IPython.display import display

from dpnotes.analysis.inflection import inflections
from dpnotes.analysis.intervals import shared_repeats, summarise
from dpnotes.book import sections, variance_repair
from dpnotes.book.profiles import results_for
from dpnotes.book.shown import like_the_papers
from dpnotes.report import charts, study_charts

files = {"cifar100": cifar100, "ta-feng": ta_feng, "jester": jester, "purchase": purchase, "netflix": netflix}
shown = results_for(
    data.split(","),
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    files=files,
    out=out,
)
averaged = shared_repeats(like_the_papers(shown.table))
paper, sound = (averaged[averaged["family"].isin(kept)] for kept in (sections.PAPER_FAMILIES, sections.SOUND_FAMILIES))
points = inflections(shown.of("paper", "sound", "own"))

# %% tags=["remove-input"]
notebook.say(sections.patterns(points), shown.note)

# %% [markdown]
# The paper uses CIFAR-100, Purchase and Netflix. The last two may not be redistributed, so **Ta-Feng's
# grocery baskets stand in for Purchase, and Jester's joke ratings for Netflix**. They are prepared in the
# same way, but they are different data. If you have the originals, pass their paths as the parameters
# `purchase` and `netflix`.
#
# Like the paper, each chart averages the data sets that share a class count, over the repeats that they all
# have. Adult, which the paper did not use, joins those averages only if it is all that there is. This table
# gives the repeats that were run.

# %% tags=["hide-input"]
runs = shown.table.groupby(["dataset", "method"], sort=False)["repeat"].nunique().astype(str)
notebook.table(runs.unstack(0, fill_value="not run").reset_index())

# %% [markdown]
# The paper does not say how it scaled its features. We divide each by its range. CIFAR's components keep their
# zero: shifted to [0, 1], they leave the paper's network guessing even without privacy.
#
# ## Accuracy loss
#
# As published, this is the paper's Figure 5. Where a line falls below zero, the noisy model beats the plain one;
# the section after next looks at why.

# %% tags=["hide-input"]
sections.curves_by_method(shown, paper)

# %% [markdown]
# With equal guarantees:

# %% tags=["hide-input"]
sections.curves_by_method(shown, sound)

# %% [markdown]
# An average can hide a disagreement, so here is each data set by itself.

# %% tags=["hide-input"]
sections.inflection_table(points, ["dataset", "classes"])

# %% [markdown]
# ## Attacks
#
# Read these as in the last two chapters. A flat line shows that this attack failed, not that the method is safe.
#
# Membership inference, as published (Figure 6):

# %% tags=["hide-input"]
sections.curves_by_method(shown, paper, "salem-mi", folded=True)

# %% [markdown]
# With equal guarantees:

# %% tags=["hide-input"]
sections.curves_by_method(shown, sound, "salem-mi", folded=True)

# %% [markdown]
# Attribute inference, as published (Figure 7):

# %% tags=["hide-input"]
sections.curves_by_method(shown, paper, "yeom-ai", folded=True)

# %% [markdown]
# With equal guarantees:

# %% tags=["hide-input"]
sections.curves_by_method(shown, sound, "yeom-ai", folded=True)

# %% [markdown]
# ## When noise helps
#
# The paper's Remark 2 notes that S3 Naive Bayes can beat its own non-private twin, and suggests that the
# noise helps it to generalise. There is a plainer explanation.
#
# In a sparse column, a class may hold nothing but zeros. Gaussian Naive Bayes then gives that class a
# variance near zero, and one stray 1 rules the class out, whatever the other columns say. Noise makes those
# variances larger, and so repairs the model by accident.
#
# If that is right, noise on the variances should help, noise on the means should not, and a floor under the
# variances should help with no noise at all. The floor is set, at each ε, to what the noise would typically
# leave. We test it live, on Adult, whose one-hot columns are sparse.
# The measure is *balanced* accuracy: this baseline is so poor that, by plain accuracy, a model that noise has
# reduced to guessing the commonest class would also look like a gain.

# %% tags=["hide-input"]
apart = variance_repair.noise_taken_apart([0.1, 1, 10, 100, 1000], repeats=5, seed=seed)
summary = summarise(apart, "acl", ["variant", "epsilon"])
at_ten = summary[summary["epsilon"] == 10].set_index("variant")["mean"]
finding = (
    f"At ε = 10, noisy variances give a loss of {at_ten['noisy variances']:.2f}, a floor with no noise "
    f"{at_ten['a floor, no noise']:.2f}, and noisy means {at_ten['noisy means']:.2f}"
)
chart = charts.curves(summary, "Loss of balanced accuracy (below 0 is a gain)", colour="variant")
charts.finish(
    chart, finding, f"Loss of balanced accuracy against ε for four variants. {finding}.", study_charts.bands(summary)
)

# %% [markdown]
# So a negative loss is a sign of a poor baseline, not of free privacy. The sound `s3-nb` treats bits as
# bits and shrinks its variances, with or without noise.
#
# ## Beside the libraries
#
# On Adult we also run the two libraries that a reader would reach for, given the same public bounds.

# %% tags=["hide-input"]
adult = shown.table[(shown.table["dataset"] == "Adult") & shown.table["family"].isin(["sound", "library"])]
if adult.empty:
    notebook.say(sections.NOT_RUN)
else:
    display(study_charts.utility_chart(adult))
    notebook.say("Accuracy, with 95% intervals:")
    sections.means_table(adult[adult["epsilon"].isin([0.1, 1, 10])], "accuracy", ["method"], "epsilon")
