from tests.support import run_code, run_python, write_files

SCRIPT = """
    import dataclasses, functools, pathlib
    from fractions import Fraction
    import cloudpickle
    from i6_serialization.source.definition import definition_of, remember_source
    SIZE = 3

    def logged(func):
        @functools.wraps(func)
        def wrapper(*args):
            return func(*args)
        return wrapper

    @logged
    def decorated(x: Fraction, size=SIZE):
        return x * size

    @dataclasses.dataclass
    class Point:
        x: Fraction = SIZE

    class Shape:
        def area(self):
            return SIZE

    objects = [decorated, (lambda k: lambda x: k * x)(2), Point, Shape]
    pathlib.Path("notes.pickle").write_bytes(cloudpickle.dumps([(obj, remember_source(obj)) for obj in objects]))
    for obj in objects:
        print(definition_of(obj).text, list(definition_of(obj).needs))
"""


def test_definitions_survive_the_loss_of_their_file(tmp_path):
    write_files(tmp_path, {"script.py": SCRIPT})
    before = run_python("script.py", cwd=tmp_path).stdout
    (tmp_path / "script.py").unlink()
    after = run_code(
        """
        import pathlib, pickle
        from i6_serialization.source.definition import definition_of, restore_source
        for obj, note in pickle.loads(pathlib.Path("notes.pickle").read_bytes()):
            definition = definition_of(restore_source(obj, note))
            print(definition.text, list(definition.needs))
        """,
        cwd=tmp_path,
    )
    assert after == before
    assert "['logged', 'Fraction', 'SIZE']" in after
