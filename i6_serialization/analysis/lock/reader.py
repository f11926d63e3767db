"""Reads a lock file. Nothing in it is run, and any damage is reported with its line."""

from __future__ import annotations

import ast
import graphlib
import os
import re
from typing import NamedTuple

from i6_serialization.analysis.lock.writer import FORMAT, MAX_BYTES, VERSION
from i6_serialization.analysis.lock_errors import LockFileError
from i6_serialization.analysis.snapshot import KINDS, LITERAL, Edge, Node, Role, Snapshot, clipped
from i6_serialization.errors import LimitError

_VERSION = re.compile(rf"{FORMAT} ([0-9]{{1,9}})")
_TITLE = re.compile(r"(?:shared|(config|job|input) (.+)) @([0-9a-f]{16})")
_NAME = re.compile(r"  ((?:alias|output) ['\"].*)")
_START = re.compile(r"((?:  )+)(?:(unhashed|watched|unsure) )?(?=[.\[{=])")
_VALUE = re.compile(rf"({'|'.join(KINDS)})(?: ([^#]+))?")
_HASH = re.compile(r" #[0-9A-Za-z]{12}")
_ESCAPE = re.compile(r"\\(?:[\\'nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")
_MERGE_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_RESTORE = "Restore it from version control, or run `i6-serialization lock` on code whose hashes are right."


class DamagedLockError(LockFileError):
    """The file was a lock file, so `lock` may replace it."""


class _Line(NamedTuple):
    number: int
    depth: int
    role: Role
    step: str
    value: str


class _Section(NamedTuple):
    number: int
    kind: str
    name: str
    key: str
    names: list[str]
    lines: list[_Line]


class _Fault(Exception):
    """Its arguments are a line number and what is wrong there."""


def read_lock(path: str | os.PathLike[str]) -> Snapshot:
    """Return what the file holds."""
    try:
        # Undecodable bytes become unprintable characters, which are refused with their line.
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            is_too_large = os.fstat(file.fileno()).st_size > MAX_BYTES
            text = "" if is_too_large else file.read(MAX_BYTES)
    except FileNotFoundError:
        raise LockFileError(f"there is no lock file {path}; make it with `i6-serialization lock TARGET`.") from None
    if is_too_large:
        raise LimitError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for a lock file.")
    return parse_lock(text, os.fspath(path))


def parse_lock(text: str, file_name: str) -> Snapshot:
    """Return what the text of a lock file holds."""
    stripped = enumerate((line.rstrip() for line in text.split("\n")), 1)
    lines = [(number, line) for number, line in stripped if line and not line.lstrip().startswith("#")]
    number, first = next((each for each in lines if not each[1].startswith(_MERGE_MARKERS)), (1, ""))
    version = _VERSION.fullmatch(first)
    if lines and not version:
        raise LockFileError(
            f"{file_name}, line {number}: this is no lock file, which is UTF-8 text that starts with "
            f"`{FORMAT} {VERSION}`. Name another file, or restore this one from version control."
        )
    if version and int(version[1]) != VERSION:
        raise LockFileError(
            f"{file_name}, line {number}: the format is {version[1]}, and this release reads {VERSION}; "
            "upgrade i6-serialization."
        )
    try:
        return _snapshot(_sections(lines))
    except _Fault as fault:
        raise DamagedLockError(f"{file_name}, line {fault.args[0]}: {fault.args[1]}. {_RESTORE}") from None


def _sections(lines: list[tuple[int, str]]) -> list[_Section]:
    for number, line in lines:
        if line.startswith(_MERGE_MARKERS):
            raise _Fault(number, "a merge has left a conflict marker")
        if not line.isprintable():
            raise _Fault(number, "it holds a tab, a control character, or bytes that are not UTF-8")
    if not lines or lines[-1][1] != "end":
        raise _Fault(lines[-1][0] if lines else 1, "the file stops here, without its last line `end`")
    sections: list[_Section] = []
    for number, line in lines[1:-1]:
        if (start := _START.match(line)) and sections:
            step, equals, value = f" {line[start.end() :]}".partition(" = ")
            depth, earlier = len(start[1]) // 2, sections[-1].lines
            if not equals or not (2 <= depth <= earlier[-1].depth + 1 if earlier else depth == 1):
                raise _Fault(number, f"{clipped(line, 60)!r} is incomplete or wrongly indented")
            earlier.append(_Line(number, depth, Role(start[2] or "hashed"), step[1:], value))
        elif (name := _NAME.fullmatch(line)) and sections:
            sections[-1].names.append(name[1])
        elif (title := _TITLE.fullmatch(line)) and (not title[1] or _is_string(title[2])):
            own_name = ast.literal_eval(title[2]) if title[1] else ""
            sections.append(_Section(number, title[1] or "shared", own_name, title[3], [], []))
        else:
            raise _Fault(number, f"{clipped(line, 60)!r} is no line of a lock file")
    return sections


def _is_string(text: str) -> bool:
    """Tell whether ``text`` is one string as ``repr`` writes it."""
    inner = _ESCAPE.sub("", text[1:-1])
    return len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in inner and "\\" not in inner


def _snapshot(sections: list[_Section]) -> Snapshot:
    shared = {section.key: section for section in sections if section.kind == "shared"}
    needs = {key: [line.value[1:] for line in each.lines if line.value[0] == "@"] for key, each in shared.items()}
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as cycle:
        raise _Fault(shared[cycle.args[1][0]].number, "this shared value refers to itself") from None
    nodes: dict[str, Node] = {}  # by the text of a reference or literal
    for key in order:
        if key in shared:
            nodes[f"@{key}"] = _root(shared[key], nodes)
    snapshot = Snapshot()
    for section in sections:
        if section.kind != "shared":
            entries = snapshot.configs if section.kind == "config" else snapshot.jobs
            node = _root(section, nodes)
            if entries.setdefault(section.name, node).key != node.key:  # a merge may well repeat a section
                raise _Fault(section.number, f"{section.name!r} is there twice, with different values")
            if section.kind == "job":
                snapshot.graph[section.name] = section.names
    return snapshot


def _root(section: _Section, nodes: dict[str, Node]) -> Node:
    waiting: dict[int, list[Edge]] = {}  # by depth, the parts of a line further up
    for line in reversed(section.lines):
        node = _node(line, waiting.pop(line.depth + 1, [])[::-1], nodes)
        waiting.setdefault(line.depth, []).append(Edge(line.step, line.role, node))
    if not waiting or waiting[1][0].node.key != section.key:
        last = section.lines[-1].number if section.lines else section.number
        raise _Fault(section.number, f"the section from here to line {last} was edited, as its checksum shows")
    return waiting[1][0].node


def _node(line: _Line, edges: list[Edge], nodes: dict[str, Node]) -> Node:
    text = line.value
    if text not in nodes and (literal := LITERAL.fullmatch(text)) and (not literal["str"] or _is_string(text)):
        nodes[text] = Node("literal", text)
    if text in nodes and not edges:
        return nodes[text]
    if text[0] == "@" and not edges:
        raise _Fault(line.number, f"the section `shared {clipped(text, 30)}` is missing")
    digest = text[-12:] if _HASH.fullmatch(text[-14:]) else ""
    if not (value := _VALUE.fullmatch(text[:-14] if digest else text)):
        raise _Fault(line.number, f"{clipped(text, 60)!r} is no value{' with parts' * bool(edges)}")
    return Node(value[1], value[2] or value[1], digest, edges)
