"""The pipeline, and the three places where noise can go, as HTML that wraps to fit a phone."""

from html import escape

from dpnotes.report.charts import colour_of

_STEPS = (
    ("Private rows", "S1: noise on the input", "Each row is randomised before anyone learns from it.", "S1"),
    ("Training", "S2: noise in training", "Each step's gradients are clipped, summed and noised.", "S2"),
    ("Fitted parameters", "S3: noise on the result", "The model is fitted on clean rows, then noised.", "S3"),
    ("Published model", "What we measure", "Accuracy on new rows, and what attacks learn of the old.", ""),
)


def stages() -> str:
    boxes = "".join(
        f'<div style="flex: 1 1 8.5em"><div style="border: 1px solid #808080; padding: 0.5em; text-align: center">'
        f"<strong>{escape(step)}</strong>{' →' if stage else ''}</div>"
        f'<div style="text-align: center">{"↑" if stage else "↓"}</div>'
        f'<div style="border-top: 4px solid {colour_of(stage) if stage else "#808080"}; padding: 0.4em; font-size:'
        ' 0.9em">'
        f"<strong>{escape(heading)}</strong><br>{escape(text)}</div></div>"
        for step, heading, text, stage in _STEPS
    )
    return (
        '<div role="figure" aria-label="The three stages" style="display: flex; flex-wrap: wrap; gap:'
        f' 0.8em">{boxes}</div>'
    )
