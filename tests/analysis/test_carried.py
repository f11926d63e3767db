import dataclasses

import pytest

from i6_serialization import CodeFromFunction, ReturnnConfig, check


def own_decorator(cls):
    return cls


@own_decorator
@dataclasses.dataclass
class Decorated:
    size: int = 1


@dataclasses.dataclass
class Plain:
    size: int = 1


def codes(*epilog):
    config = ReturnnConfig({}, python_prolog=["import dataclasses", own_decorator], python_epilog=list(epilog))
    return [problem.code for problem in check(config)]


def test_a_pasted_class_that_no_worker_can_define_is_reported():
    assert codes(Plain) == []
    assert codes(Decorated) == ["carried-code"]


def test_a_class_that_a_job_cannot_copy_is_reported(tmp_path, monkeypatch):
    pytest.importorskip("pydantic")
    source = (
        "import pydantic\nclass Model(pydantic.BaseModel):\n    size: int = 1\ndef size():\n    return Model().size\n"
    )
    (tmp_path / "with_a_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert codes(CodeFromFunction("size", __import__("with_a_model").size)) == ["carried-code"]


def is_plain(value):
    return isinstance(value, Plain)


@pytest.mark.parametrize("code", [Plain, CodeFromFunction("is_plain", is_plain)])
def test_a_class_that_is_both_copied_and_imported_is_reported(code):
    def found(prolog, epilog):
        config = ReturnnConfig({"plain": Plain()}, python_prolog=["import dataclasses", prolog], python_epilog=epilog)
        return [problem.code for problem in check(config)]

    assert found(code, None) == []
    assert found(None, code) == ["carried-code"]
