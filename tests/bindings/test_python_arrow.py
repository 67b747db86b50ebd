"""What comes in through Arrow. pyarrow, polars and DuckDB are tested only where they are."""
import datetime
import importlib
import importlib.util
import struct

import numpy as np
import pandas as pd
import pytest
from arrow_structs import Given
from harness import python_package

datafs = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16 U2".split()


class Frame:
    """Has nothing but the stream of a table."""
    schema = None

    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__()


def read(column):
    return datafs.Table({"x": column})["x"]


def numbers(form, dtype, values, valid=None, **options):
    return Given(form, len(values) - options.get("offset", 0), [valid, np.array(values, dtype).data], **options)


def tensors():
    cells = np.arange(18).reshape(3, 2, 3)
    gap = np.broadcast_to(np.array([0, 1, 0], bool)[:, None, None], cells.shape)
    return datafs.Table({np.dtype(dtype).name: np.ma.MaskedArray(cells.astype(dtype), gap) for dtype in DTYPES})


def assert_same(ours, theirs):
    assert ours.columns == theirs.columns
    for name in ours.columns:
        assert (ours[name].dtype, ours[name].shape) == (theirs[name].dtype, theirs[name].shape)
        assert str(ours[name].tolist()) == str(theirs[name].tolist())


@pytest.mark.parametrize("rows", [slice(None), slice(1, None), slice(1, 2), slice(0)])
def test_tensors_come_back_with_their_type_and_shape(rows):
    assert_same(datafs.Table(Frame(tensors()[rows])), tensors()[rows])


def test_an_offset_holds_for_values_and_nulls_and_the_array_is_released():
    given = numbers("l", "i8", [1, 2**60 + 1, 3, 4], valid=bytes([0b1011]), offset=1)
    assert read(given).tolist() == [2**60 + 1, None, 4] and given.releases == 2


def test_string_views():
    long = "längre än tolv bytes".encode()
    views = struct.pack("i12s", 12, b"twelve bytes") + bytes(16) + struct.pack("i4sii", len(long), long, 1, 2)
    buffers = [bytes([0b101]), views, b"other", b".." + long, np.array([5, 2 + len(long)]).data]
    assert read(Given("vu", 3, buffers)).tolist() == ["twelve bytes", None, long.decode()]


def test_a_dictionary_and_runs():
    words = Given("u", 2, [None, np.array([0, 1, 3], "i4").data, b"abc"])
    assert read(numbers("c", "i1", [1, 9, 0], bytes([0b101]), dictionary=words)).tolist() == ["bc", None, "a"]
    assert read(Given("+r", 3, [], numbers("i", "i4", [2, 4]), words, offset=1)).tolist() == ["a", "bc", "bc"]


@pytest.mark.parametrize("layout, axes", [("", (0, 1, 2, 3)), (', "permutation": [2, 0, 1]', (0, 3, 1, 2))])
def test_a_fixed_shape_tensor(layout, axes):
    metadata = {"ARROW:extension:name": "arrow.fixed_shape_tensor",
                "ARROW:extension:metadata": '{"shape": [2, 3, 4]%s}' % layout}
    column = read(Given("+w:24", 2, [None], numbers("f", "f4", range(48)), metadata=metadata))
    assert column.dtype == "f4" and np.array_equal(column, np.arange(48).reshape(2, 2, 3, 4).transpose(axes))


def test_lists_are_a_tensor_if_their_lengths_agree():
    def lists(valid):
        return Given("+l", 3, [valid, np.array([0, 2, 3, 5], "i4").data], numbers("s", "i2", range(5)))

    assert read(lists(bytes([0b101]))).tolist() == [[0, 1], [None, None], [3, 4]]
    with pytest.raises(ValueError, match="column 'x': the rows differ in shape"):
        read(lists(None))


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "-03:30"])
def test_times_keep_their_zone_as_those_of_pandas_do(zone):
    times = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00", "1969-12-31 23:59"], utc=True)
    times = (times + pd.to_timedelta([0, 1000, 1], "ns")).tz_convert(zone)
    expected = [time.isoformat() for time in times]
    assert read(numbers(f"tsn:{zone}", "i8", [time.value for time in times])).tolist() == expected
    assert read(pd.Series(times)).tolist() == read(times).tolist() == expected


@pytest.mark.parametrize("form, dtype, stored, expected", [
    ("tdD", "i4", 1, "1970-01-02"), ("tdm", "i8", 86400000, "1970-01-02"), ("tss:", "i8", 1, "1970-01-01T00:00:01"),
    ("ttm", "i4", 61500, "00:01:01.500000"), ("d:18,2,64", "i8", -1234, -12.34),
    ("d:18,0,64", "i8", 10**17 + 1, 10**17 + 1), ("e", "f2", 1.5, 1.5)])
def test_other_scalars(form, dtype, stored, expected):
    assert read(numbers(form, dtype, [stored, stored], bytes([1]))).tolist()[0] == expected


@pytest.mark.parametrize("given, message", [
    (numbers("tDs", "i8", [1]), "divide a duration"), (numbers("w:8", "i8", [1]), "not bytes"),
    (Given("+s", 1, [None], numbers("l", "i8", [1], name="a")), "make columns of its a"),
    (numbers("tss:Mars/Gale", "i8", [1]), "time zone 'Mars/Gale'")])
def test_what_has_no_type_here_is_refused(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(given)


if all(map(importlib.util.find_spec, ["pyarrow", "polars", "duckdb"])):
    duckdb, pl, pa = map(importlib.import_module, ["duckdb", "polars", "pyarrow"])

    def test_tensors_come_back_from_each_library():
        ours = tensors()
        chunked = pa.concat_tables([pa.table(ours).slice(0, 2), pa.table(ours).slice(2)])
        for frame in (pa.table(ours), chunked, chunked.to_reader(), pl.DataFrame(ours),
                      duckdb.sql("select * from ours"), pa.table(ours).to_pandas(types_mapper=pd.ArrowDtype)):
            assert_same(datafs.Table(frame), ours)

    def test_pyarrow_s_own_types():
        cells = np.arange(48, dtype="f4").reshape(2, 2, 3, 4).transpose(0, 3, 2, 1)
        column = pa.FixedShapeTensorArray.from_numpy_ndarray(cells)
        assert np.array_equal(datafs.Table(pa.table({"x": column}).slice(1))["x"], cells[1:])
        words = ["a", None, "longer than twelve bytes", ""]
        for column in pa.array(words, pa.string_view()), pl.Series(words), pl.Series(words, dtype=pl.Categorical):
            assert read(column).tolist() == words
        noon = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.timezone.utc)
        times = pa.array([noon, None], pa.timestamp("us", "Asia/Tokyo"))
        assert read(times).tolist() == read(pl.Series(times)).tolist() == ["2024-07-01T21:00:00+09:00", None]

    def test_a_stream_that_fails_says_why():
        def batches():
            yield pa.record_batch({"x": [1]})
            raise OSError("the disk is gone")

        with pytest.raises(ValueError, match="the disk is gone"):
            datafs.Table(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))
