# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""python_names.py PACKAGE: prints its public names and parameters, from its source."""

import ast
import sys
from pathlib import Path


def show(name, node):
    if isinstance(node, ast.FunctionDef):
        by_place = [argument.arg for argument in node.args.args if argument.arg != "self"]
        for place, argument in enumerate(by_place):
            print(f"python {name}({argument}) at {place}")
        for argument in node.args.kwonlyargs:
            print(f"python {name}({argument.arg})")
    print(f"python {name}")


modules = {path.stem: ast.parse(path.read_text()).body for path in Path(sys.argv[1]).glob("*.py")}
exported = ast.literal_eval(modules["__init__"][-1].value)
# Users make these classes; the others they only receive.
constructed = {"Reader", "Fabric", "Job"}

defined = {node.name: node for body in modules.values() for node in body if hasattr(node, "name")}


def members(node):
    if not isinstance(node, ast.ClassDef):
        return []
    bases = [defined.get(getattr(base, "id", "")) for base in node.bases]
    return node.body + [member for base in bases for member in members(base)]


for node in (defined[name] for name in exported if name in defined):
    show(node.name, node)
    for member in members(node):
        name = member.target.id if isinstance(member, ast.AnnAssign) else getattr(member, "name", "_")
        if name == "__init__" and node.name in constructed:
            show(node.name, member)
        elif not name.startswith("_"):
            show(f"{node.name}.{name}", member)
