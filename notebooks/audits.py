# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Auditing the guarantees
#
# **Does each method's code keep the promise that its ε makes?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # "published" reads stored audits, "quick" runs a few, and "full" runs them all
methods = None  # names or groups, such as ["s3-nb", "paper"]; None means all that the profile has
epsilon = 1.0
seed = 0  # for the audits that run live

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from dpnotes.book.audit_charts import NOT_CAUGHT, VIOLATED, audit_table, bounds_chart, with_bounds
from dpnotes.book.audits import audits_for

results = audits_for(profile, methods, epsilon, seed)
audits = audit_table(results)
controls, tested = audits[audits.group == "control"], audits[audits.group != "control"]
sound = tested[tested.group == "sound"]

# %% tags=["remove-input"]
caught = tested[tested.verdict == VIOLATED]
notebook.say(
    f"Not every one. These leak more than they claim: {', '.join(f'`{name}`' for name in caught.method.unique())}."
    if len(caught)
    else "No audit on this page refutes a method's claim.",
    f"Of the sound methods, {len(sound)} audited, **{(sound.verdict == VIOLATED).sum() or 'none'}** caught. "
    f"The bounds proved for them run from {sound.proved.min():.2f} to {sound.proved.max():.2f}, against a "
    f"claim of {epsilon:g}."
    if len(sound)
    else "",
    "An audit can refute a guarantee. It can never confirm one, since a stronger attack may exist.",
    f"*This page shows the **{profile}** profile at ε = {epsilon:g}: {len(audits)} audits, from "
    f"{audits.fits.sum():,} fits, {'read from a file' if profile == 'published' else 'run live'}.*",
    "*Quick audits train fewer models than published ones, and so prove less.*" if profile == "quick" else "",
)

# %% [markdown]
# ## A game with a coin
#
# A proof covers an algorithm, and a bug lives in code. An audit tests the code.
#
# Build a table with one conspicuous row, the *canary*. Toss a coin: heads, the canary stays; tails, it
# is blank. Train, look at the model, and guess how the coin fell. If the method is (ε, δ)-DP, then for
# any rule that calls heads,
#
# $$\Pr[\text{call} \mid \text{heads}] \le e^{\varepsilon} \Pr[\text{call} \mid \text{tails}] + \delta,$$
#
# and likewise for tails. So a rule that is right too often proves that ε is large. We choose the rule on
# a third of the fits and score it on the rest, so that a lucky choice cannot pass for a leak.
#
# Where training is slow, one table holds many canaries, each with its own coin, and we use the bound of
# Steinke, Nasr and Jagielski (2023). The [manual](../book/manual/audit.md) lists the tables.
#
# Start with a case whose answer is known. A count with Laplace noise has exactly the ε that it claims.

# %%
results[0]

# %% [markdown]
# ## Can the audit catch a bug?
#
# An audit that catches nothing may simply be blind. So we break some methods on purpose, leave their
# claims as they were, and audit them as we do the originals.

# %% tags=["remove-input"]
bounds_chart(controls, "A correct count, then methods that were broken on purpose")

# %% tags=["remove-input"]
broken = controls[controls.method != results[0].method]
missed = broken[broken.verdict != VIOLATED]
notebook.say(
    f"The audit catches **{len(broken) - len(missed)} of {len(broken)}** broken methods."
    if len(broken)
    else "No audit of a broken method is published at this ε.",
    f"It misses {with_bounds(missed)}." if len(missed) else "",
)

# %% [markdown]
# ## Every method's claim
#
# The tick is the claim, and the dot is what the audit proves. The diamond is what an attack that never
# errs would have proved from the same number of fits. Methods that you have not met yet are in [the next
# chapter](stage_or_model.ipynb), and a word in brackets names the [design](../book/manual/audit.md#designs).

# %% tags=["remove-input"]
bounds_chart(tested)

# %% tags=["remove-input"]
findings = {
    "paper-s1-nb": "It adds noise to features and none to labels, so we planted the only row of a class.",
    "paper-s1-nn": "It too leaves labels as they are, and gets the same canary.",
    "paper-s3-nb (outlier)": "Its class counts are exact, and its noise follows the private rows' range.",
    "paper-s3-nb (equal-counts)": "Here counts and ranges are held equal, by replacing the canary with "
    "another row of its class. That leaves only the rule that divides a mean's sensitivity by the size of "
    "the table, not of the class. We double the claim, as we would for a sound method under replacement.",
    "diffprivlib-nb (rare-label)": "It takes its list of classes from the private rows, as its guarantee "
    "here warns, so we planted the only row of a class.",
}
notebook.say(
    *(
        f"**`{row.audit}`: {row.verdict}.** {findings[row.audit]} The audit proves ε ≥ {row.proved:.2f} "
        f"against a claim of {row.claimed:g}, and could have proved {row.ceiling:.2f} at most."
        for row in tested.itertuples()
        if row.audit in findings
    ),
    "Each bound holds with 95% confidence by itself. Among many audits, one may pass its claim by chance.",
)

# %% [markdown]
# ## Where an audit is blind
#
# A bound near the claim says that the method could not have claimed much less. A bound far below it says
# little: either the method adds more noise than it needs, or the attack is weak.

# %% tags=["remove-input"]
standing = tested[tested.verdict == NOT_CAUGHT].sort_values("proved", ascending=False)
is_close = standing.proved >= standing.claimed / 2
notebook.say(
    f"These reach at least half of their claim: {with_bounds(standing[is_close])}." if is_close.any() else "",
    f"These do not: {with_bounds(standing[~is_close])}." if not is_close.all() else "",
)
shown = audits.drop(columns=["audit", "group"]).rename(columns={"ceiling": "most provable"})
notebook.table(shown, float_format="{:.2f}".format)

# %% [markdown]
# - **Gaussian noise** reaches its ε only in events about as rare as δ, which an audit of this size does not
#   see. We assume nothing about the noise's shape, so bounds for DP-SGD stay well below the claim.
# - **The attacker sees only the final model.** The proofs also cover every noisy report, sum and gradient on
#   the way. A learner that runs on noisy reports hides much of what they leak.
# - **Each table has one column.** A bug that needs many columns, or the other type of column, would pass.
#   The test suite checks those sensitivities directly, on neighbouring tables.
# - **Low bits and timing** are not attacked.
#
# ## What to take with you
#
# - Test the code as well as the proof, and test the audit on code that you know is broken.
# - Read a bound beside the most that was provable. An audit with too few fits could not have caught anything.
# - "Not caught" is not "private".
#
# To audit your own estimator, call `dpnotes.audit`.
