"""The README's picture shows what `status` prints today."""

import re
from xml.etree import ElementTree

import pytest

from tools.status_picture import PICTURE, as_svg, status_after_edits


def words_of(svg):
    """Return the picture's text without what differs between runs: times, sizes, and a group's slowest job."""
    texts = ElementTree.fromstring(svg).iterfind(".//{*}text")
    words = " ".join(" ".join(text.text or "" for text in texts).split())
    return re.sub(r"[\d.]+ (s|kB|B)\b|\S+ and 1 more", "", words)


@pytest.mark.reference
@pytest.mark.slow
def test_picture_is_up_to_date(tmp_path):
    stored = words_of(PICTURE.read_text("utf-8"))
    assert "will run again" in stored
    assert stored == words_of(as_svg(status_after_edits(tmp_path))), "run python -m tools.status_picture"
