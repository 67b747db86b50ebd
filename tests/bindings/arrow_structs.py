"""Reads and makes Arrow's C structs as its specification says, since Debian has no library that does."""
import ctypes as c

import numpy as np

NUMBERS = dict(zip("csilCSILfg", "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()))


class Schema(c.Structure):
    pass


class Array(c.Structure):
    pass


def common_fields(struct):
    return [("children", c.POINTER(c.POINTER(struct))), ("dictionary", c.c_void_p),
            ("release", c.CFUNCTYPE(None, c.POINTER(struct))), ("private_data", c.c_void_p)]


Schema._fields_ = [("format", c.c_char_p), ("name", c.c_char_p), ("metadata", c.c_char_p), ("flags", c.c_int64),
                   ("n_children", c.c_int64), *common_fields(Schema)]
Array._fields_ = [*((name, c.c_int64) for name in "length null_count offset n_buffers n_children".split()),
                  ("buffers", c.POINTER(c.c_void_p)), *common_fields(Array)]


class Stream(c.Structure):
    _fields_ = [("get_schema", c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(Schema))),
                ("get_next", c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(Array)))]


def numbers(address, dtype, count):
    return np.frombuffer(c.string_at(address, count * np.dtype(dtype).itemsize), dtype)


def bits(address, count):
    return np.unpackbits(numbers(address, "u1", (count + 7) // 8), bitorder="little")[:count].astype(bool).tolist()


def values_of(schema, array):
    format, count = schema.format.decode(), array.length
    children = {schema.children[i][0].name.decode(): values_of(schema.children[i][0], array.children[i][0])
                for i in range(schema.n_children)}
    if format == "+s":
        values = [{name: child[i] for name, child in children.items()} for i in range(count)]
    elif format.startswith("+w:"):
        width, (items,) = int(format[3:]), children.values()
        values = [items[i * width:(i + 1) * width] for i in range(count)]
    elif format == "U":
        starts = numbers(array.buffers[1], "i8", count + 1).tolist()
        values = [c.string_at(array.buffers[2] + a, b - a).decode() for a, b in zip(starts, starts[1:])]
    elif format == "b":
        values = bits(array.buffers[1], count)
    else:
        values = numbers(array.buffers[1], NUMBERS[format], count).tolist()
    valid = bits(array.buffers[0], count) if array.buffers[0] else [True] * count
    assert valid.count(False) == array.null_count
    return [x if is_valid else None for x, is_valid in zip(values, valid)]


def columns_of(table):
    capsule = table.__arrow_c_stream__()
    pointer_of = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
    address = pointer_of(capsule, b"arrow_array_stream")
    stream, schema, batch, end = Stream.from_address(address), Schema(), Array(), Array()
    assert stream.get_schema(address, schema) == stream.get_next(address, batch) == stream.get_next(address, end) == 0
    assert not end.release
    del capsule  # what it has given outlives it
    rows = values_of(schema, batch)
    schema.release(schema)
    batch.release(batch)
    return {name: [row[name] for row in rows] for name in rows[0]}


class Given:
    """An array as another library gives it. A buffer is bytes, a numpy array or None."""

    def __init__(self, format, length, buffers, *children, name="", offset=0, metadata=None, dictionary=None):
        self.owned = [None if buffer is None else np.frombuffer(bytes(buffer), "u1") for buffer in buffers]
        self.children, self.dictionary, self.releases = children, dictionary, 0
        self.schema = Schema(format.encode(), name.encode(), packed(metadata), 2, len(children))
        self.array = Array(length, -1, offset, len(buffers), len(children))
        self.array.buffers = (c.c_void_p * len(buffers))(*(x if x is None else x.ctypes.data for x in self.owned))
        for part in "schema", "array":
            struct = getattr(self, part)
            pointers = [c.pointer(getattr(child, part)) for child in children]
            struct.children = (c.POINTER(type(struct)) * len(children))(*pointers)
            struct.dictionary = dictionary and c.addressof(getattr(dictionary, part))

    def release(self, struct):
        self.releases += 1

    def __arrow_c_array__(self, requested_schema=None):
        new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
        for struct in self.schema, self.array:
            struct.release = type(struct.release)(self.release)
        return (new_capsule(c.addressof(self.schema), b"arrow_schema", None),
                new_capsule(c.addressof(self.array), b"arrow_array", None))


def packed(metadata):
    if metadata is None:
        return None
    texts = [text.encode() for pair in metadata.items() for text in pair]
    return bytes(np.int32(len(metadata)).data) + b"".join(bytes(np.int32(len(text)).data) + text for text in texts)
