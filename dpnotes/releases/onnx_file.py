"""A released model as ONNX: raw columns in, and probabilities or a number out."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np

from dpnotes.core.methods.graph import Graph
from dpnotes.core.schema import Categorical, Column, Numeric, Schema
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError, quote, quoted
from dpnotes.plugins import check_extra
from dpnotes.releases.released import Release
from dpnotes.tables.cells import LARGEST, MISSING, Cells, cell_text
from dpnotes.tables.matrix import marked_numbers, match_categories
from dpnotes.tables.schema_file import SchemaFile, plain_classes

FORMAT_VERSION = 1
# Old enough for onnxruntime 1.19, which newer ONNX libraries' defaults are not.
OPSETS, IR_VERSION = {"": 18, "ai.onnx.ml": 2}, 8
OUTPUTS = {CLASSIFICATION: "probabilities", REGRESSION: "prediction"}
PRODUCER = "dpnotes"


def content(release: Release) -> bytes:
    check_extra("onnx", "Exporting to ONNX")
    from onnx import TensorProto, helper, numpy_helper

    schema = release.schema
    if "" in schema.names:
        raise InputError("ONNX names each input as its column, and one of this model's columns has no name.")
    graph, output = Graph(schema.names), _output_name(schema)
    last = _answers(graph, release)
    nodes = [
        helper.make_node(operator, operands, [output if result == last else result], **attributes)
        for operator, operands, result, attributes in graph.nodes
    ]
    types = {Numeric: TensorProto.DOUBLE, Categorical: TensorProto.STRING}
    inputs = [helper.make_tensor_value_info(each.name, types[type(each)], ["n", 1]) for each in schema.columns]
    outputs = [helper.make_tensor_value_info(output, TensorProto.DOUBLE, ["n", len(schema.classes) or 1])]
    constants = [numpy_helper.from_array(array, name) for name, array in graph.constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, release.method, inputs, outputs, constants),
        opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name=PRODUCER,
        producer_version=version("dpnotes"),
        doc_string="\n\n".join(instructions(release)),
    )
    helper.set_model_props(model, _metadata(release))
    return model.SerializeToString()


def is_export(path: Path) -> bool:
    with path.open("rb") as stream:
        return PRODUCER.encode() in stream.read(32)  # it follows the IR version


def _output_name(schema: Schema) -> str:
    """An input and an output cannot share a name, and inputs keep their columns'."""
    name = OUTPUTS[schema.task]
    while name in schema.names:
        name += "_"
    return name


def _answers(graph: Graph, release: Release) -> str:
    schema = release.schema
    X = graph("Concat", *(_read(graph, column, release.schema_file) for column in schema.columns), axis=1)
    X = graph("Where", graph("Greater", graph("Abs", X), LARGEST), np.nan, X)
    # A runtime cannot refuse a row that a closed column has no place for, as `predict` does, so its answer is NaN.
    closed = np.array([column.closed for column in schema.columns])
    unplaced = graph("And", graph("IsNaN", X), closed)
    logits = release.model.export(graph, graph("Where", unplaced, 0.0, X))
    if isinstance(schema.outcome, Numeric):
        answers = graph("Clip", logits, float(schema.outcome.lower), float(schema.outcome.upper))
    else:
        answers = graph("Softmax", logits, axis=1)
    refused = graph("Greater", graph("ReduceSum", graph.cast(unplaced, float), [1]), 0.0)
    return graph("Where", refused, np.nan, answers)


def _read(graph: Graph, column: Column, schema_file: SchemaFile) -> str:
    """One column's codes or numbers, with NaN for a missing number and for what a closed column has no code for."""
    markers = schema_file.reading.markers(column.name)
    if isinstance(column, Numeric):
        numbers = column.name
        for marker in marked_numbers(markers, schema_file.reading, schema_file.kind(column.name)).tolist():
            numbers = graph("Where", graph("Equal", numbers, marker), np.nan, numbers)
        return numbers
    spellings = _spellings([*map(cell_text, column.categories), *markers, *sorted(MISSING), "NaN"])
    codes, _ = match_categories(Cells.of_objects(spellings), column.categories, markers)
    found = np.where(codes < column.levels, codes, np.nan)
    coded = graph(
        "LabelEncoder", column.name, domain="ai.onnx.ml", keys_strings=spellings, values_floats=found.tolist(),
        default_float=np.nan if column.closed else float(column.unknown_code),
    )  # fmt: skip
    return graph.cast(coded, float)


def _spellings(words: list[str]) -> list[str]:
    """The usual ways to write each word. A runtime compares text exactly, so these are listed in the graph."""
    cased = [form for word in words for form in (word, word.lower(), word.upper(), word.capitalize(), word.title())]
    as_floats = [f"{word}.0" for word in words if word.removeprefix("-").isdecimal()]
    dotted = [f"{word}." for word in cased if "." in word[:-1]]  # N.A.
    return list(
        dict.fromkeys(form for word in (*cased, *as_floats, *dotted) for form in (word, f" {word}", f"{word} "))
    )


def _metadata(release: Release) -> dict[str, str]:
    schema = release.schema
    return {
        "format_version": str(FORMAT_VERSION),
        "label": schema.label,
        "classes": json.dumps(plain_classes(schema), ensure_ascii=False),
        "instructions": "\n\n".join(instructions(release)),
        "guarantee": json.dumps(release.guarantee.to_json(), ensure_ascii=False),
        "privacy_statement": repr(release),
        "schema": release.schema_file.to_toml(),
        "weights_sha256": release.checksum,
    }


def instructions(release: Release) -> Iterator[str]:
    """What the graph expects, and what it gives."""
    schema_file, schema = release.schema_file, release.schema
    yield "Give one input for each column, named as the column, of shape (n, 1)."
    kinds = [schema_file.kind(each.name) if isinstance(each, Numeric) else "category" for each in schema.columns]
    for kind, expected in _EXPECTED.items():
        if names := [name for name, own in zip(schema.names, kinds, strict=True) if own == kind]:
            yield expected.format(quoted(names))
    if closed := [column.name for column in schema.columns if column.closed]:
        yield f"Closed columns ({quoted(closed)}) take no missing or unknown value. A row with one is answered NaN."
    output = _output_name(schema)
    if schema.classes:
        yield f"The output `{output}` has a double for each class, in this order: {quoted(schema.classes)}."
    else:
        yield f"The output `{output}` is the predicted {quote(schema.label)}: a double, of shape (n, 1)."
    if output != OUTPUTS[schema.task]:
        yield f"The output is not named `{OUTPUTS[schema.task]}`, as it usually is, because a column has that name."


_EXPECTED = {
    "number": "Numbers ({}) are doubles, with NaN for missing. Turn text such as $1,200 or true into a number first. "
    "The graph clips to the schema's bounds, and takes infinities and the schema's markers as missing.",
    "date": "Dates ({}) are doubles: days since 1970-01-01 UTC, with the time of day as a fraction, and NaN for "
    "missing. The graph reads no date from text.",
    "duration": "Durations and times of day ({}) are doubles: seconds, with NaN for missing. The graph reads no "
    "duration from text.",
    "category": 'Categories ({}) are strings, spelt as in the schema, with "" for missing; ?, NA and the schema\'s '
    "markers are missing too. The graph also knows each spelling in lower, upper and title case, with one space "
    "before or after it, and 3.0 for 3. Anything else is an unknown category, even where `dpnotes predict` would "
    "have matched it despite its spacing or punctuation.",
}
