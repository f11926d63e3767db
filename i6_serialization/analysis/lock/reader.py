"""Reads a lock file. Nothing in it is run, and any damage is reported with its line."""

from __future__ import annotations

import ast
import collections
import graphlib
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from i6_serialization.analysis.lock.writer import FORMAT, MAX_BYTES, VERSION, checksum
from i6_serialization.analysis.lock_errors import LockFileError
from i6_serialization.analysis.snapshot import KINDS, LITERAL, Edge, Entry, Node, Role, Snapshot, clipped
from i6_serialization.errors import LimitError
from i6_serialization.watch.record import Definition

_VERSION = re.compile(rf"{FORMAT} ([0-9]{{1,9}})")
_TITLE = re.compile(r"(?:shared|(config|job|input) (.+)) @([0-9a-f]{16})")
_NAME = re.compile(r"  ((?:alias|output) ['\"].*)")
_CODE = re.compile(r"  code @([0-9a-f]{12})")
_FINGERPRINT = re.compile(r"  values @([0-9a-f]{16})")
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_DEFINITION = re.compile(
    rf"code @([0-9a-f]{{12}}) ({_STRING})(?: in ({_STRING}))?(?: #([0-9a-f]{{12}}))?"
    r"(?: uses((?: [^ +]+)+))?((?: \+[0-9a-f]{12})*)"
)
_WAITS = re.compile(r"waits passed: ([0-9]{1,9})")
_REFERENCE = re.compile(r"@[0-9a-f]{16}")
_START = re.compile(r"((?:  )+)(?:(unhashed|watched|unsure) )?(?=[.\[{=])")
_VALUE = re.compile(rf"({'|'.join(KINDS)})(?: ([^#]+))?")
_HASH = re.compile(r" #[0-9A-Za-z]{12}")
_ESCAPE = re.compile(r"\\(?:[\\'nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")
_ROLES = {None: Role.HASHED} | {role.value: role for role in Role}
_MERGE_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_RESTORE = "Restore it from version control, or run `i6-serialization lock` on code whose hashes are right."


class DamagedLockError(LockFileError):
    """The file was a lock file, so `lock` may replace it."""


_Line = tuple[str, int, Role, str, str]  # text, depth, role, step and value; a named tuple is slow to make and unpack


class _Section(NamedTuple):
    number: int
    kind: str
    name: str
    key: str
    names: list[str]
    lines: dict[int, _Line]  # by number
    code: list[str]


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
    lines = list(map(str.rstrip, text.split("\n")))
    # Most lines recur, so each is looked at once.
    distinct = [line for line in dict.fromkeys(lines) if not _is_ignored(line)]
    first = next((line for line in distinct if not line.startswith(_MERGE_MARKERS)), "")
    number = lines.index(first) + 1 if first else 1
    version = _VERSION.fullmatch(first)
    if distinct and not version:
        raise LockFileError(
            f"{file_name}, line {number}: this is no lock file, which is UTF-8 text that starts with "
            f"`{FORMAT} {VERSION}`. Name another file, or restore this one from version control."
        )
    if version and not 1 <= int(version[1]) <= VERSION:
        raise LockFileError(
            f"{file_name}, line {number}: the format is {version[1]}, and this release reads up to {VERSION}; "
            "upgrade i6-serialization."
        )
    snapshot = Snapshot(watches_code=not version or int(version[1]) > 1)
    try:
        _check_characters(distinct, lines)
        _add_entries(snapshot, _sections(lines, number, snapshot))
    except _Fault as fault:
        raise DamagedLockError(f"{file_name}, line {fault.args[0]}: {fault.args[1]}. {_RESTORE}") from None
    return snapshot


def _is_ignored(line: str) -> bool:
    return not line or line.lstrip()[0] == "#"


def _check_characters(distinct: list[str], lines: list[str]) -> None:
    for line in distinct:
        if line[0] != " " and line.startswith(_MERGE_MARKERS):
            raise _Fault(lines.index(line) + 1, "a merge has left a conflict marker")
        if not line.isprintable():
            raise _Fault(lines.index(line) + 1, "it holds a tab, a control character, or bytes that are not UTF-8")


def _sections(lines: list[str], first: int, snapshot: Snapshot) -> list[_Section]:
    """Return the sections below the line number ``first``; the lines that stand alone go into ``snapshot``."""
    last = next((number for number in range(len(lines), 0, -1) if not _is_ignored(lines[number - 1])), 1)
    if lines[last - 1] != "end":
        raise _Fault(last, "the file stops here, without its last line `end`")
    sections: list[_Section] = []
    parsed: dict[str, _Line] = {}
    section_lines: dict[int, _Line] = {}  # those of the last section
    least = most = 1  # the depth that the next line may have
    for number, line in enumerate(lines[first : last - 1], first + 1):
        if not line:
            continue
        if (part := parsed.get(line) or _part_line(line)) and sections:
            _, depth, _, _, value = part
            if not value or not least <= depth <= most:
                raise _Fault(number, f"{clipped(line, 60)!r} is incomplete or wrongly indented")
            parsed[line] = part
            section_lines[number] = part
            least, most = 2, depth + 1
        elif (name := _NAME.fullmatch(line)) and sections:
            sections[-1].names.append(name[1])
        elif (title := _TITLE.fullmatch(line)) and (not title[1] or _is_string(title[2])):
            own_name = _string(title[2]) if title[1] else ""
            section_lines, least, most = {}, 1, 1
            sections.append(_Section(number, title[1] or "shared", own_name, title[3], [], section_lines, []))
        elif (fingerprint := _FINGERPRINT.fullmatch(line)) and sections:
            snapshot.fingerprints[sections[-1].name] = fingerprint[1]
        elif (code := _CODE.fullmatch(line)) and sections:
            sections[-1].code.append(code[1])
        elif (match := _DEFINITION.fullmatch(line)) and _is_string(match[2]) and _is_string(match[3] or "''"):
            names = _string(match[2]), _string(match[3] or "''")
            uses, members = (match[5] or "").split(), match[6].replace("+", "").split()
            snapshot.definitions[match[1]] = Definition(*names, match[4] or "", tuple(uses), tuple(members))
        elif waits := _WAITS.fullmatch(line):
            snapshot.passed_waits = int(waits[1])
        elif not _is_ignored(line):
            raise _Fault(number, f"{clipped(line, 60)!r} is no line of a lock file")
    return sections


def _part_line(line: str) -> _Line | None:
    if not (start := _START.match(line)):
        return None
    step, _, value = f" {line[start.end() :]}".partition(" = ")
    return line, len(start[1]) // 2, _ROLES[start[2]], step[1:], value


def _string(text: str) -> str:
    return str(ast.literal_eval(text)) if "\\" in text else text[1:-1]


def _is_string(text: str) -> bool:
    """Tell whether ``text`` is one string as ``repr`` writes it."""
    inner = _ESCAPE.sub("", text[1:-1]) if "\\" in text else text[1:-1]
    return len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in inner and "\\" not in inner


def _add_entries(snapshot: Snapshot, sections: list[_Section]) -> None:
    shared = {section.key: section for section in sections if section.kind == "shared"}
    needs = {key: _references_in(section) for key, section in shared.items()}
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as cycle:
        raise _Fault(shared[cycle.args[1][0]].number, "this shared value refers to itself") from None
    nodes: dict[str, Node] = {}  # by the text of a reference or literal
    edges: dict[object, Edge] = {}  # by the line's text, and the ids of the edges below it
    for key in order:
        if key in shared:
            nodes[f"@{key}"] = _root(shared[key], nodes, edges)
    for section in sections:
        if section.kind != "shared":
            entries = snapshot.configs if section.kind == "config" else snapshot.jobs
            node = _root(section, nodes, edges)
            if entries.setdefault(section.name, node).key != node.key:  # a merge may well repeat a section
                raise _Fault(section.number, f"{section.name!r} is there twice, with different values")
            if section.kind == "job":
                snapshot.graph[section.name] = section.names
            if section.code:
                snapshot.code[Entry(section.kind != "config", section.name)] = section.code[0]


def _references_in(section: _Section) -> list[str]:
    return [value[1:] for _, _, _, _, value in section.lines.values() if value[0] == "@"]


def _root(section: _Section, nodes: dict[str, Node], edges: dict[object, Edge]) -> Node:
    waiting: dict[int, list[Edge]] = collections.defaultdict(list)  # by depth, the parts of a line further up
    for number, (text, depth, role, step, value) in reversed(section.lines.items()):
        below = waiting.pop(depth + 1, ())
        key = (text, *map(id, below)) if below else text
        edge = edges.get(key)
        if edge is None:
            edge = edges[key] = Edge(step, role, _node(number, value, below[::-1], nodes))
        waiting[depth].append(edge)
    if not waiting or checksum(waiting[1][0].node, "".join(section.code)) != section.key:
        last = max(section.lines, default=section.number)
        raise _Fault(section.number, f"the section from here to line {last} was edited, as its checksum shows")
    return waiting[1][0].node


def _node(number: int, text: str, edges: Sequence[Edge], nodes: dict[str, Node]) -> Node:
    if not edges and (leaf := nodes.get(text) or _new_leaf(text, nodes)):
        return leaf
    digest = text[-12:] if _HASH.fullmatch(text[-14:]) else ""
    if not (value := _VALUE.fullmatch(text[:-14] if digest else text)):
        raise _Fault(number, f"{clipped(text, 60)!r} is no value{' with parts' * bool(edges)}")
    return Node(value[1], value[2] or value[1], digest, edges)


def _new_leaf(text: str, nodes: dict[str, Node]) -> Node | None:
    if (literal := LITERAL.fullmatch(text)) and (not literal["str"] or _is_string(text)):
        return nodes.setdefault(text, Node("literal", text))
    # One branch has added a use of a shared value, and another has dropped its section. The checksum still holds.
    return Node.missing(text[1:]) if _REFERENCE.fullmatch(text) else None
