import ast
import sys

import i6_serialization
from tests.support import ROOT


def test_type_checkers_see_the_names_that_load():
    tree = ast.parse((ROOT / "i6_serialization" / "__init__.py").read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module != "typing"]
    declared = {alias.name: node.module for node in imports for alias in node.names}
    assert declared == {name: f"i6_serialization.{module}" for name, module in i6_serialization._MODULE_OF.items()}
    assert all(getattr(i6_serialization, name) is not None for name in declared)


def test_a_star_import_hides_no_module_of_the_standard_library():

    assert sys.stdlib_module_names.isdisjoint(i6_serialization.__all__)
