"""Tables of experiments: `flatten` a config, `build_table` from such rows, and `render` it in one of five formats."""

from i6_serialization.table.building import Table, build_table
from i6_serialization.table.cells import Cell, cell_text, is_same
from i6_serialization.table.columns import Row
from i6_serialization.table.flattening import flatten
from i6_serialization.table.formats import FORMATS, render
from i6_serialization.table.result_files import final_scores

__all__ = [
    "FORMATS",
    "Cell",
    "Row",
    "Table",
    "build_table",
    "cell_text",
    "final_scores",
    "flatten",
    "is_same",
    "render",
]
