"""Makes the README's picture: ``I6_REFERENCE=FOLDER python -m tools.status_picture``.

Sisyphus's manager runs a small setup, the recipe is edited, and the picture shows what ``status`` then prints.
"""

import io
import pathlib
import re
import tempfile

from rich.console import Console
from rich.text import Text

from tests.support import ROOT
from tests.work.setups import Setup

PICTURE = ROOT / "docs" / "status.svg"


def status_after_edits(folder: pathlib.Path) -> str:
    """Return the report on one hashed edit, one unhashed edit and one edit of the model."""
    setup = Setup(folder).create("ours")
    setup.edit('experiment("big", 16, copies=True)', 'experiment("big", 16)\n    experiment("deep", 32)')
    setup.run_manager()
    setup.edit('"epsilon": 1e-08', '"epsilon": 1e-16 if name == "base" else 1e-08')
    setup.edit("num_epochs=1", 'num_epochs=80 if name == "deep" else 1')
    setup.edit("2 * x", "3 * x", "recipe/lab/nets/ops.py")
    return setup.status(expected=1)


def as_svg(report: str) -> str:
    """Return a terminal window with the command and its output."""
    text = Text(f"$ i6-serialization status config\n{report}".rstrip())
    console = Console(file=io.StringIO(), record=True, width=max(map(len, text.plain.splitlines())) + 1)
    console.print(text)
    svg = console.export_svg(title="i6-serialization", unique_id="status")
    return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # the fonts would be fetched from the internet


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PICTURE.write_text(as_svg(status_after_edits(pathlib.Path(scratch))), "utf-8")
