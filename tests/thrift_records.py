"""Apache Thrift's compiler and Python library, which write and read the bytes of the tests."""

import importlib
import struct
import subprocess
import sys

from thrift.protocol.TBinaryProtocol import TBinaryProtocolFactory
from thrift.protocol.TCompactProtocol import TCompactProtocolFactory
from thrift.TSerialization import deserialize, serialize

from tools.sandbox import unique_name

PROTOCOLS = {"binary": TBinaryProtocolFactory(), "compact": TCompactProtocolFactory()}


def generate(idl):
    """The module of classes for an IDL file."""
    package = unique_name("generated").replace("-", "_")
    folder = idl.parent / package
    folder.mkdir()
    command = ["thrift", "-r", "--gen", f"py:package_prefix={package}.", "-out", folder, idl]
    subprocess.run(command, check=True, capture_output=True)
    sys.path.insert(0, str(idl.parent))
    try:
        return importlib.import_module(f"{package}.{idl.stem}.ttypes")
    finally:
        sys.path.remove(str(idl.parent))


def define(folder, text, name="events"):
    path = folder / f"{name}.thrift"
    path.write_text(text)
    return generate(path)


def encode(value, protocol):
    return serialize(value, PROTOCOLS[protocol])


def decode(kind, record, protocol):
    return deserialize(kind(), record, PROTOCOLS[protocol])


def framed(records):
    return b"".join(struct.pack(">I", len(record)) + record for record in records)


def unframed(contents):
    records, at = [], 0
    while at < len(contents):
        (length,) = struct.unpack_from(">I", contents, at)
        records.append(contents[at + 4 : at + 4 + length])
        at += 4 + length
    return records


def options(struct_name, protocol, prefix="", idl="events.thrift"):
    return {
        f"{prefix}format": "thrift",
        f"{prefix}thrift.schema-file": idl,
        f"{prefix}thrift.struct": struct_name,
        f"{prefix}thrift.protocol": protocol,
    }


def file_table(name, columns, format_options):
    """Its path is its name."""
    given = {"connector": "filesystem", "path": name} | format_options
    clause = ", ".join(f"'{key}' = '{value}'" for key, value in given.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({clause});\n"
