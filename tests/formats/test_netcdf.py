"""NetCDF's versions and conventions, against netCDF4, cftime and xarray."""
import json
import random
import struct

import cftime
import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from harness import capped, datafs, frame, needs, refused, sh, write

pytestmark = needs("HDF5")
same = np.testing.assert_array_equal
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
VERSIONS = CLASSIC + ["NETCDF4_CLASSIC", "NETCDF4"]


def arrays(path):
    datafs("cp", "-f", path, "read.npz")
    return np.load("read.npz")


def meta(path):
    return json.loads(datafs("meta", path))


def variable(file, name, kind, dimensions, numbers=None, **attributes):
    made = file.createVariable(name, kind, dimensions, fill_value=attributes.pop("_FillValue", None))
    if numbers is not None:
        made[:] = numbers
    made.setncatts(attributes)
    return made


def dataset(path, version="NETCDF4", **lengths):
    file = netCDF4.Dataset(path, "w", format=version)
    for name, length in lengths.items():
        file.createDimension(name, length)
    return file


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", range(6))
def test_random_files_read_as_netcdf4_reads_them(version, seed):
    rng = np.random.default_rng(seed)
    kinds = "i1 i2 i4 f4 f8".split() + "u1 u2 u4 i8 u8".split() * (version in ("NETCDF4", "NETCDF3_64BIT_DATA"))
    lengths = {"t": 5, "x": 3, "y": 1, "wide": 2501}
    with dataset("t.nc", version, **{**lengths, "t": None}) as file:
        for i in range(1 + 3 * seed):
            dimensions = ["t"] * (i % 3 != 1) + [name for name in ("x", "y", "wide") if rng.random() < 0.4]
            made = variable(file, f"v{i}", rng.choice(kinds), dimensions)
            shape = [lengths[name] for name in dimensions]
            if made.dtype.itemsize > 1 and rng.random() < 0.6:
                shape = [rng.integers(1, n + 1) if rng.random() < 0.6 else n for n in shape]
            made[tuple(map(slice, shape))] = rng.integers(1, 100, shape)
    read = arrays("t.nc")
    with netCDF4.Dataset("t.nc") as file:
        assert datafs("ls", "t.nc").split() == list(file.variables)
        for name, made in file.variables.items():
            if made.ndim == 0:
                same(read[name], made[...], strict=True)
                continue
            given = np.ma.stack([made[row] for row in range(len(made))])  # it misplaces the gaps of larger reads
            gaps = np.ma.getmaskarray(given).reshape(len(given), -1)
            is_whole = made.dtype.kind != "f" and (gaps.any(1) == gaps.all(1)).all()
            same(read[name], given.filled(0) if is_whole else given.astype(float).filled(np.nan))
            assert read[name].dtype == (made.dtype if is_whole or made.dtype.kind == "f" else "f8")
            if made.ndim == 1:
                assert frame("stats", f"t.nc/{name}")["count"].tolist() == [given.count()]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("marks", [True, False])
def test_default_fill_values_are_missing_in_a_copy_too(version, marks):
    with dataset("t.nc", version, t=None) as file:
        file.set_fill_off()  # as nccopy does
        variable(file, "T", "f4", "t", [280, 290, netCDF4.default_fillvals["f4"]], units="K")
        variable(file, "n", "i4", "t", [1, 2, netCDF4.default_fillvals["i4"]])
    if version not in CLASSIC and not marks:  # as older libraries write
        with h5py.File("t.nc", "a") as file:
            for name in "T", "n":
                file[name].attrs.pop("_Netcdf4Coordinates", None)
    assert frame("stats", "t.nc")[["count", "mean"]].values.tolist() == [[2, 285], [2, 1.5]]
    assert meta("t.nc/T") == {"units": "K", "unit": "K", "datafs.dims": ["t"]}


@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_characters_are_utf8(version):
    names = ["Zürich", "Tromsø", "", "東京ab"]
    with dataset("t.nc", version, station=4, letters=8) as file:
        file.title = "Zürich"
        letters = np.array([name.encode() for name in names], "S8").view("S1").reshape(4, 8)
        variable(file, "station", "S1", ("station", "letters"), letters, _Encoding="utf-8")
        variable(file, "one", "S1", "letters", letters[0])
    assert arrays("t.nc")["station"].tolist() == names and arrays("t.nc")["one"] == "Zürich"
    assert meta("t.nc") == {"title": "Zürich"} and meta("t.nc/station") == {"datafs.dims": ["station"]}
    datafs("cp", "t.nc", "again.nc")
    assert xarray.load_dataset("again.nc").coords["station"].values.tolist() == names


PACKED = {"scale_factor": np.float32(0.01), "add_offset": np.float32(512.81)}
N = np.nan


@pytest.mark.parametrize("version", ["NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize("kind, stored, attributes, expected", [
    ("i2", [-23265, -16281, -16280], {**PACKED, "valid_range": np.float32([150, 350])}, [280.16, 350, N]),
    ("i2", [-23265, -16281, -16280], {**PACKED, "valid_range": np.int16([-20000, -16281])}, [N, 350, N]),
    ("i2", [1, 2, 3], {"scale_factor": -2.0, "valid_min": -4.0}, [-2, -4, N]),
    ("i2", [1, 2, 3], {"scale_factor": 2.0, "valid_max": 2}, [2, 4, N]),
    ("i2", [1, 2, 3], {"valid_range": [1.5, 1e10]}, [N, 2, 3]),
    ("f4", [0.1, 0.2, N], {"valid_max": 0.1, "missing_value": [7.0, 8.0]}, [0.1, N, N]),
    ("i1", [1, -56, 3], {"_Unsigned": "True"}, [1, 200, 3]),
    ("i1", [1, -56, -5], {"valid_range": np.int16([0, 250])}, [1, 200, N]),
    ("u1", [1, 200, 3], {"_Unsigned": "false"}, [1, -56, 3]),
    ("i2", [-1, -56, -5], {"_Unsigned": "true", "_FillValue": -1, "valid_range": np.int16([0, -6])}, [N, 65480, N]),
])
def test_ranges_and_signs(version, kind, stored, attributes, expected):
    with dataset("t.nc", version, t=3) as file:
        variable(file, "t", "i4", "t", [0, 1, 2])
        variable(file, "x", kind, "t", stored, **attributes)
    np.testing.assert_allclose(frame("cat", "t.nc")["x"], expected, rtol=1e-6)


def test_a_classic_file_under_any_name_and_while_it_streams():
    with dataset("t.nc", "NETCDF3_CLASSIC", t=None) as file:
        variable(file, "x", "i2", "t", [1, 2, 3, 4])
    whole = open("t.nc", "rb").read()
    assert frame("tail", "-n", 2, write("t.cdf", whole))["x"].tolist() == [3, 4]
    assert frame("cat", write("s.nc", whole[:4] + b"\xff" * 4 + whole[8:]))["x"].tolist() == [1, 2, 3, 4]
    for size in range(4, len(whole), 7):
        assert "cut short" in refused("ls", write("cut.nc", whole[:size]))


def test_a_classic_header_has_limits():
    def header(length, *variables):
        listed = b"".join(struct.pack(f">i4si{rank}i5i", 1, name, rank, *[0] * rank, 0, 0, 1, 0, 0)
                          for name, rank in variables)
        return write("t.nc", struct.pack(">4s4i4s5i", b"CDF\1", 0, 10, 1, 1, b"d", length, 0, 0, 11, len(variables))
                     + listed)

    assert datafs("ls", header(60, (b"a", 1))) == "a\n"
    assert "more than 32 dimensions" in refused("ls", header(1, (b"a", 33)))
    assert "too large" in refused("ls", header(1 << 30, (b"a", 3)))
    assert "cut short or damaged" in refused("ls", header(100, (b"a", 1), (b"b", 1)))


@pytest.mark.unsanitized
def test_a_long_classic_variable_is_read_in_parts():
    with dataset("t.nc", "NETCDF3_64BIT_OFFSET", t=12_000_000) as file:
        variable(file, "x", "f8", "t", np.arange(12e6))
    assert sh(capped(64, "DATAFS_THREADS=1 datafs stats t.nc --stat max")).split()[-1] == "11999999"


@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_xarray_gets_its_coordinates_back(version, options):
    days = np.array(["2000-01-01", "2000-01-03"], "M8[ns]")
    xarray.Dataset({"T": (("time", "lat", "lon"), np.arange(18.0).reshape(2, 3, 3), {"units": "K"}),
                    "n": (("lon", "member"), np.arange(30000, dtype="i4").reshape(3, -1)), "g": 9.81},
                   {"time": days, "lat": [0.5, 1, 2], "lon": np.int32([5, 6, 7]), "height": ("lat", [3.0, 4, 5])},
                   {"title": "Sea"}).to_netcdf("a.nc", format=version)
    datafs("cp", "a.nc", "a.zip")
    datafs("cp", *options, "a.zip", "b.nc")
    xarray.testing.assert_identical(xarray.load_dataset("b.nc"), xarray.load_dataset("a.nc"))
    assert datafs("diff", "a.nc", "b.nc") == ""
    with h5py.File("b.nc") as file:
        assert [axis[0].name for axis in file["T"].dims] == ["/time", "/lat", "/lon"]
    datafs("cp", "a.zip/T", "one.nc")
    assert xarray.load_dataset("one.nc")["T"].dims == ("time", "lat", "lon")
    with netCDF4.Dataset("b.nc", "a") as file:
        variable(file, "more", "f4", "lat", [1, 2, 3])
    assert meta("b.nc/more") == {"datafs.dims": ["lat"]}


def test_dimensions_in_groups_and_those_that_clash():
    with dataset("a.nc", time=2, x=3) as file:
        variable(file, "time", "f8", "time", [1, 2])
        deep = file.createGroup("deep")
        deep.createDimension("z", 2)
        variable(deep, "v", "f4", ("time", "z", "x"), 1)
    datafs("cp", "a.nc", "a.zip")
    datafs("cp", "a.zip", "all.zip/moved")
    np.savez("odd.npz", a=np.uint16([65535, 1]), b=np.zeros(3), c=np.zeros(3))
    for name, dimension in ("a", "n"), ("b", "n"), ("c", "b"):
        datafs("meta", f"odd.npz/{name}", f'datafs.dims=["{dimension}"]')
    for source, group in ("a.zip", "deep"), ("all.zip", "moved/deep"), ("a.zip/deep", None), ("odd.npz", None):
        datafs("cp", "-f", source, "b.nc")
        assert datafs("diff", source, "b.nc") == ""
        read = xarray.load_dataset("b.nc", group=group)
        assert read["a"].dims == ("n",) if source == "odd.npz" else read["v"].dims == ("time", "z", "x")


def year(path, unit, times, kind="f8", version="NETCDF4", **attributes):
    with dataset(path, version, time=None, end=2) as file:
        variable(file, "time", kind, "time", times, units=unit, bounds="ends", **attributes)
        variable(file, "ends", kind, ("time", "end"), np.transpose([times, times]))
        variable(file, "tas", "f4", "time", np.arange(len(times)))
    return path


def test_years_are_not_averaged_together():
    year("y2000.nc", "days since 2000-01-01", [0, 1, 2], "i4")
    year("y2001.nc", "days since 2001-01-01", [0, 1, 2], "f4", "NETCDF3_CLASSIC")
    found = frame("stats", "y*.nc", "--by", "time", "--columns", "tas", warns="converted from days since 2001")
    assert found["time"].tolist() == [0, 1, 2, 366, 367, 368]
    assert frame("cat", "y*.nc", "--columns", "ends", warns="converted").iloc[-1].tolist()[-2:] == [368, 368]
    datafs("merge", "y2000.nc", "y2001.nc", "all.nc")
    assert str(xarray.load_dataset("all.nc")["time"].values[-1]).startswith("2001-01-03T")


@pytest.mark.parametrize("calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "366_day", "360_day"])
def test_origins_agree_with_cftime(calendar):
    rng = random.Random(calendar)
    units = ["hours since 1900-01-01"] + [
        f"{rng.choice(['days', 'hours', 'minutes', 'seconds'])} since {rng.choice([1, 1500, 1600, 1900, 2000, 2023])}-"
        f"{rng.randint(1, 12)}-{rng.randint(1, 28)}"
        f"{rng.choice(['', ' 06:30:00', 'T12:00:00Z', ' 0:0:0.0', ' 00:00:00 UTC', ' 03:00:00 -06:00'])}"
        for _ in range(12)]
    paths = [year(f"{i}.nc", unit, [0, 90], rng.choice(["i4", "f4"]), calendar=calendar)
             for i, unit in enumerate(units)]
    dates = np.concatenate([cftime.num2date([0, 90], unit, calendar) for unit in units])
    np.testing.assert_allclose(frame("cat", *paths, "--columns", "time", warns="converted")["time"],
                               cftime.date2num(dates, units[0], calendar), rtol=1e-14)


@pytest.mark.parametrize("unit, calendar, cause", [
    ("days since 1-1-1", "noleap", "its calendar is standard in one and noleap in another"),
    ("days since 1-1-1", "proleptic_gregorian", "its calendar is"),
    ("months since 2001-01-01", "standard", "its unit is"),
    ("days since 2001-02-29", "standard", "its unit is"),
    ("days since the start", "standard", "its unit is"),
])
def test_times_that_cannot_be_converted_are_refused(unit, calendar, cause):
    paths = year("a.nc", "days since 1-1-1", [0]), year("b.nc", unit, [0], calendar=calendar)
    assert cause in refused("stats", *paths, "--by", "time", "--columns", "tas")


def test_parts_are_ordered_by_their_times_from_one_origin():
    for name, year in ("a", 2022), ("b", 2021):
        days = np.datetime64(f"{year}-01-01", "ns") + np.arange(2) * np.timedelta64(1, "D")
        xarray.Dataset({"x": ("time", [year, year])}, {"time": days}).to_netcdf(f"{name}.nc")
    assert frame("cat", "?.nc", "--parts")[["time", "x"]].values.tolist() == [
        [0, 2021], [1, 2021], [365, 2022], [366, 2022]]
