"""Users' tables in; a schema file and encoded rows out."""

from dpnotes.data.reading import Reading
from dpnotes.data.tables.encoding import encode_frame
from dpnotes.data.tables.loading import draft_schema, load_table
from dpnotes.data.tables.prediction import read_for_prediction
from dpnotes.data.tables.schema_file import SchemaFile
from dpnotes.data.tables.schema_parsing import read_schema
from dpnotes.data.tables.sources import Source

__all__ = [
    "Reading",
    "SchemaFile",
    "Source",
    "draft_schema",
    "encode_frame",
    "load_table",
    "read_for_prediction",
    "read_schema",
]
