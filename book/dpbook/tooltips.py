"""Tooltips and readable column names for the chapters' charts, which are written in plain Altair."""

import json

from dpnotes.studies.report.display import Spec, layers_of

NUMBER = ",.4~r"
BAND_ENDS = {"low": "lower end", "high": "upper end"}
OTHER_TITLES = {
    "epsilon": "ε",
    "epsilon_low": "ε, lower end",
    "epsilon_high": "ε, upper end",
    "kind": "Part of the chart",
    "inflection": "Inflection point (ε)",
    "guess": "Always guessing the commonest class",
    "ceiling": "The most that ε and δ allow",
    "noise_ceiling": "The most that the particular noise allows",
}


def with_tooltips(spec: Spec) -> Spec:
    """Have each point name its values, in place. A mark that has a tooltip keeps it."""
    titles = column_titles(spec)
    for layer in layers_of(spec):
        has_points = layer["mark"]["type"] in ("point", "circle", "bar") or layer["mark"].get("point")
        if has_points and "tooltip" not in layer["encoding"]:
            layer["encoding"]["tooltip"] = _tooltip(layer["encoding"], spec.get("facet", {}), titles)
        if isinstance(layer["encoding"].get("tooltip"), list):
            _leave_out_missing_values(layer)
    return spec


def _leave_out_missing_values(layer: Spec) -> None:
    """Vega-Lite would print "null" for the interval of a point that has none. So each point works out its own lines."""
    lines = []
    for line in layer["encoding"]["tooltip"]:
        value = f"datum[{json.dumps(line['field'])}]"
        shown = f"format({value}, '{line['format']}')" if "format" in line else value
        lines.append(f"isValid({value}) ? {{{json.dumps(line['title'], ensure_ascii=False)}: {shown}}} : {{}}")
    layer["transform"] = [*layer.get("transform", []), {"calculate": f"merge({', '.join(lines)})", "as": "tooltip"}]
    layer["encoding"]["tooltip"] = {"field": "tooltip", "type": "nominal"}


def column_titles(spec: Spec) -> dict[str, str]:
    """A reader's name for each column of the chart's data: its axis's title, or else its own name as words."""
    columns = [column for rows in spec.get("datasets", {}).values() for row in rows[:1] for column in row]
    titles = {column: OTHER_TITLES.get(column, column[:1].upper() + column[1:].replace("_", " ")) for column in columns}
    on_axes = [layer["encoding"][axis] for layer in layers_of(spec) for axis in "xy" if axis in layer["encoding"]]
    named = {each["field"]: each["title"] for each in on_axes if "field" in each and each.get("title")}
    measured = [each["field"] for each in on_axes if each.get("type") == "quantitative" and each.get("field") in named]
    measure = "mean" if "mean" in named else next((field for field in measured[::-1] if field not in BAND_ENDS), None)
    if measure:
        named |= {end: f"{named[measure]}, {words}" for end, words in BAND_ENDS.items()}
    return titles | {column: title for column, title in named.items() if column in titles}


def _tooltip(encoding: Spec, facet: Spec, titles: dict[str, str]) -> list[Spec]:
    """Each field that places or colours the point, then its interval, if it stands for a measure."""
    channels = [facet, *(encoding.get(name, {}) for name in ("detail", "color", "shape", "x", "y"))]
    kinds = {channel["field"]: channel["type"] for channel in channels if channel.get("field") in titles}
    if "field" in encoding.get("x", {}) and "field" in encoding.get("y", {}):
        kinds |= {column: "quantitative" for column in (*BAND_ENDS, "repeats") if column in titles}
    return [
        {"field": field, "type": kind, "title": titles[field]} | ({"format": NUMBER} if kind == "quantitative" else {})
        for field, kind in kinds.items()
    ]
