import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization.source.indentation import dedent, indent
from tests.support import execute


@given(st.text(alphabet="a \t\n#\f\u2028", max_size=20), st.sampled_from(["", "f", "r"]))
def test_strings_keep_their_value(content, prefix):
    text = f'x = {prefix}"""{content}"""\ny = [\n    1,\n]\n'
    assert execute("if True:\n" + indent(text))["x"] == content
    assert dedent(indent(text)) == text


def test_docstrings_move_with_the_code():
    text = 'def f():\n    """One.\n\n    Two.\n    """  # why\n    return 1\n'
    assert indent(text) == textwrap.indent(text, "    ")


@pytest.mark.parametrize("text", ['x = "a\\\nb"\n', 'x = (\n"""a\nb"""\n)\n', 'x = f"""{1}\n{f\'{2}\'}\n"""\n'])
def test_other_strings_that_span_lines(text):
    assert execute("if True:\n" + indent(text))["x"] == execute(text)["x"]


def test_comments_left_of_the_margin_stay():
    assert dedent("    def f():\n# note\n        pass\n") == "def f():\n# note\n    pass\n"
