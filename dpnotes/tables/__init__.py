"""Users' tables in; a schema file and encoded rows out."""

from dpnotes.tables.loading import draft_schema, load_table
from dpnotes.tables.matrix import encode_frame
from dpnotes.tables.new_rows import read_for_prediction
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.schema_parsing import read_schema
from dpnotes.tables.sources import Source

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
