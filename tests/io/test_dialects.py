"""Simulators' own formats, and the steps that their restarts repeat."""
import json
import random
import re

import pytest
from harness import attempt, datafs, refused, write


def columns(content, *options, warns=None):
    rows = json.loads(datafs("cat", write("t.dat", content), "--format", "json", *options, warns=warns))
    return {name: [row[name] for row in rows] for name in rows[0]}


def thermo(rows, names="Step Temp", ends=True):
    lines = ["Per MPI rank memory allocation (min/avg/max) = 3 | 3 | 3 Mbytes", names, *rows.split(",")]
    return "\n".join(lines) + ("\nLoop time of 1 on 1 procs\n" if ends else "\n")


def mdrun_step(step, temperature):
    return (f"           Step           Time\n{step:15}{step / 4:15.5f}\n\nWriting checkpoint\n\n   Energies (kJ/mol)\n"
            f"{'LJ (SR)':>15}{'Position Rest.':>15}{'Fifteen letters':>15}\n{-1:15.5e}{2:15.5e}{3:15.5e}\n"
            f"{'Temperature':>15}\n{temperature:15.5e}\n\n")


def dump(*steps):
    return "".join(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n1\nITEM: ATOMS id x\n1 {x}\n"
                   for x, step in enumerate(steps))


def yaml_dump(step):
    return (f"---\ncreator: LAMMPS\ntimestep: {step}\nnatoms: 1\nthermo:\n  - keywords: [ Step, ]\n  - data: [ 0, ]\n"
            "box:\n  - [ 0, 10.6 ]\nkeywords: [ id, element,  ]\ndata:\n  - [ 2 , Ar, ]\n...\n")


LAMMPS = "LAMMPS (2 Aug 2023)\n"
MDRUN = "      :-) GROMACS - gmx mdrun, 2023 (-:\nStarted mdrun on rank 0\n"
AVERAGES = "\t<====  A V E R A G E S  ====>\n\n   Energies (kJ/mol)\n    Temperature\n    9.00000e+02\n\n"
NAMD = "Charm++> Running\nInfo: NAMD 2.14 for Linux\n"
MESA = "1 2\na b\n3 4\n\n1 2\n"
XVG = '@ xaxis label "Time (ps)"\n@ s0 legend "x"\n'
SCF = "       N       E                     dE             d eps       ncg\nDAV:   1    -0.8E+01   -0.5E+00 1 2\n"
ATOMS = {"element": ["O", "H"], "x": [0, 1.5], "y": [0, 0], "z": [0, 0]}

TABLES = {
    "xyz with more columns": ("2\n\nO 0 0 0 6.5\nH 1.5 0 0 0.75\n", {**ATOMS, "column5": [6.5, 0.75]}),
    "xyz with four words": ("2\nwater from the lab\nO 0 0 0\nH 1.5 0 0\n", ATOMS),
    "xyz with a header": ("1\natom x y z q\nO 0 0 0 1\n", {"atom": ["O"], "x": [0], "y": [0], "z": [0], "q": [1]}),
    "xyz with numbers": ("2\nw\n8 0.0 0 0\n1 1.5 0 0\n", {**ATOMS, "element": [8, 1]}),
    "xyz with a cell": ("2\n\nO 0 0 0\nH 1.5 0 0\nVEC1 9 0 0\n", ATOMS),
    "xyz with a number as title": ("1\n5\nO 0 0 0\n1\n6\nH 1.5 0 0\n", {**ATOMS, "frame": [1, 2]}),
    "extended xyz": (
        '1\nLattice="1 0 0 0 1 0 0 0 1" Properties=species:S:1:pos:R:3:f:R:2:ok:L:1 energy = -1.5 pbc="T T T" '
        'kind="bulk ice" done=T v=[[1, 2], [3, 4]]\nO 0 0 0 1 2 T\n'
        "1\nenergy=-2 Properties=pos:R:3:species:S:1\n1.5 0 0 H\n",
        {"energy": [-1.5, -2], "kind": ["bulk ice", None], "done": [True, None], **ATOMS, "f[0]": [1, None],
         "f[1]": [2, None], "ok": [True, None], "frame": [1, 2]}),
    "md.log": (MDRUN + mdrun_step(0, 300) + mdrun_step(8, 302) + "   Step   Time\n   9   9.0\n\n" + AVERAGES,
               {"Step": [0, 8], "Time": [0, 2], "LJ (SR)": [-1, -1], "Position Rest.": [2, 2],
                "Fifteen letters": [3, 3], "Temperature": [300, 302]}),
    "xmgr": ('@ xaxis label "r"\n@ legend string 0 "a b"\n@ legend string 1 "c"\n0 1 2\n',
             {"r": [0], "a b": [1], "c": [2]}),
    "namd": (NAMD + "ENERGY: 5 1.5\nTIMING: 5 CPU: 1\nETITLE: TS TEMP\n\nENERGY: 10 2.5\nPRESSURE: 10 1\n",
             {"TS": [5, 10], "TEMP": [1.5, 2.5]}),
    "oszicar": (SCF + "   1 F= -.10E+02 E0= -.11E+02  d E =-.1E-01  mag=  1.0 2.0 -3.0\n",
                {"step": [1], "F": [-10], "E0": [-11], "dE": [-0.01], "mag[0]": [1], "mag[1]": [2], "mag[2]": [-3]}),
    "oszicar of dynamics": (SCF + "9999 T=  292. E= -.4E+02 E0= -.5E+02\n**** T=****** E= -.3E+02 E0= -.6E+02\n",
                            {"step": [9999, 10000], "T": [292, None], "E": [-40, -30], "E0": [-50, -60]}),
    "tecplot": ('TITLE = "t"\nVARIABLES = "x"\n"u, mean"\nZONE T="a"\n I=2, J=1\n DT=(SINGLE SINGLE )\n0 1\n1, 2\n'
                'TEXT X=1, T="note"\nzone t="b", i=3, f=block\n5 6\n7 3*1.5D+00\n',
                {"x": [0, 1, 5, 6, 7], "u, mean": [1, 2, 1.5, 1.5, 1.5], "zone": list("aabbb")}),
    "tecplot elements": ("variables=x,y\n" + "".join(
        f"ZONE N=2, E=1, F=FEPOINT, ET=LINESEG, SOLUTIONTIME={t}\n0\n1\n2 3\n1 2\n" for t in (0.5, 1)),
        {"SOLUTIONTIME": [0.5, 0.5, 1, 1], "x": [0, 2, 0, 2], "y": [1, 3, 1, 3], "zone": [1, 1, 2, 2]}),
    "tecplot without a zone": ('VARIABLES = \\\n"i","r"\n0, 1\n', {"i": [0], "r": [1]}),
    "yaml thermo": (LAMMPS + "Per MPI rank memory\n---\nkeywords: ['Step', 'c_m[1]', ]\ndata:\n  - [0, 1.5, ]\n"
                    "  - [5, 2, ]\n...\nLoop time of 1\n", {"Step": [0, 5], "c_m[1]": [1.5, 2]}),
    "yaml dump": (yaml_dump(0) + yaml_dump(10), {"Timestep": [0, 10], "id": [2, 2], "element": ["Ar", "Ar"]}),
    "grid dump": ("ITEM: TIMESTEP\n10\nITEM: DIMENSION\n3\nITEM: GRID SIZE nx ny nz\n2 1 1\n"
                  "ITEM: GRID CELLS c_g:grid:data\n1\n2\n", {"Timestep": [10, 10], "c_g:grid:data": [1, 2]}),
    "local dump": ("ITEM: TIMESTEP\n10\nITEM: NUMBER OF BONDS\n1\nITEM: BOX BOUNDS pp pp pp\n0 1\n"
                   "ITEM: BONDS index c_d\n1 2.5 \n", {"Timestep": [10], "index": [1], "c_d": [2.5]}),
    "lost probes": ("# Probe 0 (0 0 0)\n# Probe 1 (9 9 9)  # Not Found\n# Time\n1 1e+300 -1e+300\n"
                    "2 3 -1.79769e+307\n", {"Time": [1, 2], "probe0": [1e300, 3], "probe1": [None, None]}),
    "probes that are left out": ("# Probe 0 (9 9 9)  # Not Found\n# Probe 1 (0 0 0)\n# Time\n1 2\n",
                                 {"Time": [1], "probe1": [2]}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_each_dialect_gives_its_table_however_it_was_saved(kind):
    content, expected = TABLES[kind]
    without_end = content if "dump" in kind else content.rstrip()
    for saved in content, content.replace("\n", " \r\n").encode("utf-16"), content + "\n\n", without_end:
        assert list(columns(saved).items()) == list(expected.items())


@pytest.mark.parametrize("kind, declared", [
    ("extended xyz", {"frame": "index"}), ("md.log", {"Step": "index"}), ("xmgr", {"r": "index"}),
    ("namd", {"TS": "index"}), ("oszicar", {"step": "index"}), ("yaml thermo", {"Step": "index"}),
    ("tecplot elements", {"SOLUTIONTIME": "index", "zone": "part"}), ("grid dump", {"Timestep": "index"}),
    ("yaml dump", {"Timestep": "index", "id": "part"}),
])
def test_each_declares_its_roles(kind, declared):
    said = datafs("check", write("t.dat", TABLES[kind][0]))
    assert dict(re.findall(r"column '(.*)': .*; (\w+) by declaration", said)) == declared


def test_a_table_that_only_looks_like_a_dialect_is_none():
    assert columns("variables = 2\nt x\n0 1\n") == {"t": [0], "x": [1]}
    for content in "2\nrun lr loss acc\na 1.5 2 3\nb 4 5 6\n", "2\n1 2.5 3 4\n5 6.5 7 8\n9 1.5 2 3\n":
        assert b"XYZ" not in attempt("check", write("t.dat", content)).stdout


@pytest.mark.parametrize("content, warning, name, expected", [
    (MDRUN + mdrun_step(0, 1) + mdrun_step(1, 2)[:-5], "line 14: this step is cut short", "Temperature", [1]),
    (MDRUN + mdrun_step(0, 1) + mdrun_step(1, 2)[:-33], "line 14: this step is cut short", "Temperature", [1]),
    (NAMD + "ETITLE: TS x\nENERGY: 0 1.5\nENERGY: 1 2", "line 5: .* is no row", "x", [1.5]),
    (SCF + "1 F= -.1E+02 E0= -.1E+02\n2 F= -.1E+02 E0= -.1", "line 4: .* is no row", "E0", [-10]),
    (dump(0, 1)[:-1], "line 11: this step is cut short", "x", [0]),
    (yaml_dump(0) + yaml_dump(1)[:-9], "line 25: .* is no row", "id", [2]),
    ("3\n\nH 1 0 0\n1\n\nH 2 0 0\n", "line 1: this frame has 1 atoms, and says 3", "x", [1, 2]),
    ("1\n\nH 1 0 0\n1341.3 1341.3 1341.3 1562.7\n", "line 4: .* is no row", "x", [1]),
    ("VARIABLES=x y\nZONE I=3\n1 2\n3\n", "line 2: this zone has 3 values", "x", [1]),
])
def test_what_a_kill_has_cut_is_warned_of(content, warning, name, expected):
    assert columns(content, warns=warning)[name] == expected


@pytest.mark.parametrize("content, cause", [
    (MDRUN + AVERAGES, "energies of no step"), (NAMD, "without a line of energies"), (SCF, "no ionic step"),
    ("1\nProperties=species:S:1:pos:R:4000000000\nH 0 0 0\n", "line 2: Properties names more than the 4 fields"),
    ("1\nLattice=1 " + "a=1 " * 300 + "\nH 0 0 0\n", "256 values"),
    ("90000\nLattice=1 " + "a=1 " * 250 + "\n" + "H 0 0 0\n" * 90000, "too many values"),
    ("VARIABLES=x y\nZONE I=3 F=BLOCK\n1 2 3 4\n", "line 2: this zone has 4 values, which are not 3 points"),
    ("VARIABLES=x y\nZONE I=3\n1 2 3\n4 5 6\n", "DATAPACKING=POINT or BLOCK"),
    ("VARIABLES=x y\nZONE I=2 F=BLOCK VARLOCATION=([2]=CELLCENTERED)\n1 2 3\n", "line 2: this zone has VARLOCATION"),
    ("VARIABLES=x\nZONE F=BLOCK\n4000000000*1\n", "repeats too many values"),
    ("90000\nLattice=1 a=" + "b" * 90000 + "\n" + "H 0 0 0\n" * 90000, "too many values"),
    (XVG.replace("ps", "p" * 1000) + "0 1\n", "more than 1000 bytes"),
], ids=range(12))
def test_what_cannot_be_read_rightly_is_refused(content, cause):
    assert cause in refused("cat", write("t.dat", content))


FIRST = thermo("0 1,10 2,20 9")
KILLED = thermo("0 1,10 2,20 9", ends=False)
READ = "Reading restart file ...\n"


@pytest.mark.parametrize("log, temperatures, warning", [
    (FIRST + thermo("20 9,30 4"), [1, 2, 9, 4], None),
    (FIRST + thermo("20 9") + thermo("20 9,30 4"), [1, 2, 9, 4], None),
    (FIRST + "velocity all create\n" + thermo("20 3,30 4"), [1, 2, 9, 3, 4], None),
    (thermo("0 1 5 0,10 2 6 1", "Step Temp Press CPU") + thermo("10 2 7 0", "Step Temp Press CPU"), [1, 2], None),
    (thermo("0 1") + thermo("0 1.0000001") + thermo("0 1.0000002"), [1, 1.0000001, 1.0000002], None),
    (FIRST + "Minimization stats:\n" + thermo("20 9,30 4"), [1, 2, 9, 9, 4], None),
    (FIRST + "minimize 0 0 1 1\n" + thermo("20 9,30 4"), [1, 2, 9, 9, 4], None),
    (FIRST + "reset_timestep 10\n" + thermo("10 3,20 4"), [1, 2, 9, 3, 4], None),
    (FIRST + thermo("10 3,20 4"), [1, 2, 9, 3, 4], None),
    (FIRST + "clear\nread_restart r\n" + READ + thermo("10 3,20 4"), [1, 2, 9, 3, 4], None),
    (FIRST + LAMMPS + thermo("0 3,10 4"), [1, 2, 9, 3, 4], None),
    (KILLED + LAMMPS + READ + "reset_timestep 10\n" + thermo("10 3"), [1, 2, 9, 3], None),
    (FIRST + LAMMPS + READ + thermo("10 3,20 4"), [1, 3, 4], "line 12: Step goes back to 10.*: 2"),
    (KILLED + "read_restart r\n" + thermo("15 3,20 4"), [1, 2, 3, 4], "goes back to 15.*: 1"),
    (KILLED + "3" + LAMMPS + READ + thermo("0 3,10 4"), [3, 4], "goes back to 0.*: 3"),
    (FIRST + "reset_timestep 0\n" + KILLED + LAMMPS + READ + thermo("10 3"), [1, 2, 9, 1, 3], "goes back to 10.*: 2"),
], ids=range(16))
def test_a_lammps_run_goes_on_restarts_or_begins_a_stage(log, temperatures, warning):
    assert columns(LAMMPS + log, warns=warning)["Temp"] == temperatures


def test_of_a_step_that_two_runs_share_the_row_with_more_columns_counts():
    wide = thermo("20 9 5,30 4 6", "Step Temp x")
    assert columns(LAMMPS + FIRST + wide + thermo("30 4,40 7")) == {
        "Step": [0, 10, 20, 30, 40], "Temp": [1, 2, 9, 4, 7], "x": [None, None, 5, 6, None], "run": [1, 1, 2, 2, 3]}


@pytest.mark.parametrize("content, name, expected, stages, warning", [
    (MESA + "x model_number\n1 1\n2 2\n3 2\n", "x", [1, 3], None, "line 9: model_number goes back to 2"),
    (MESA + "model_number x\n5 1\n6 2\n5 3\n", "x", [3], None, "goes back to 5.*: 2"),
    (XVG + "0 1\n2 2\n" + XVG + "2 3\n4 4\n", "x", [1, 3, 4], None, None),
    (XVG + "0 1\n2 2\n4 9\n2 3\n", "x", [1, 3], None, r"line 6: Time \(ps\) goes back to 2"),
    (XVG + "0 1\n2 2\n" + XVG + "0 3\n", "x", [1, 2, 3], [1, 1, 2], None),
    (XVG + "0 1\n1 2\n2 3\n3 4\n4 5\n4 6\n4 7\n", "x", [1, 2, 3, 4, 5, 6, 7], None, None),
    (XVG + "0 1\n2 2\n&\n@ target G0.S0\n1 3\n&\n", "x", [1, 2, 3], None, None),
    (XVG.replace("Time", "Phi") + "0 1\n9 2\n5 3\n", "x", [1, 2, 3], None, None),
    (XVG + "0 1\n10 2\n20 3\n1\n" + XVG + "30 4\n", "x", [1, 2, 3, 4], None, "line 6: .* cut short"),
    (MDRUN + mdrun_step(0, 1) + mdrun_step(4, 2) + AVERAGES + "Reading checkpoint file\n" + MDRUN + mdrun_step(4, 3),
     "Temperature", [1, 3], None, None),
    (MDRUN + mdrun_step(0, 1) + mdrun_step(4, 2) + "Reading checkpoint file\n" + MDRUN + mdrun_step(0, 3),
     "Temperature", [3], None, "line 28: Step goes back to 0"),
    (NAMD + "TCL: Minimizing for 1 steps\nETITLE: TS x\nENERGY: 0 1\nENERGY: 1 2\nTCL: Running for 1 steps\n"
     "ENERGY: 1 3\nENERGY: 2 4\nTCL: Running for 1 steps\nENERGY: 2 4\n", "x", [1, 2, 3, 4], [1, 1, 2, 2], None),
    (SCF + "1 F= 1 E0= 0\n2 F= 2 E0= 0\n1 F= 3 E0= 0\n", "F", [1, 2, 3], [1, 1, 2], None),
    (dump(0, 10, 20, 10, 20), "x", [0, 3, 4], None, "Timestep goes back to 10.*: 2"),
    (dump(0, 10, 10, 20), "x", [0, 2, 3], None, "Timestep goes back to 10.*: 1"),
    (dump(0, 10) + "ITEM: TIMESTEP\n2" + dump(20), "x", [0, 1, 0], None, "line 14: '2' is no row"),
    (dump(0, 10, 0, 10), "x", [0, 1, 2, 3], [1, 1, 2, 2], None),
    (dump(0, 0, 10, 10), "x", [0, 1, 2, 3], None, None),
    ("# Time-averaged data for fix a\n# TimeStep x\n1 1\n2 2\n3 9\n2 3\n", "x", [1, 3], None, "goes back to 2"),
    ("# TimeStep Number-of-rows\n# Row x\n1 1\n1 1\n2 1\n1 2\n3 1\n1 9\n2 1\n1 3\n", "x", [1, 3], None, "back to 2"),
    ("#! FIELDS time x biasf\n1 1 0\n2 2 0\n3 3 0\n2 4 0\n", "x", [1, 2, 3, 4], [1, 1, 1, 2], None),
    ("# Time x\n1 (1 1)\n2 (2 2)\n3 (9 9)\n2 (3 3)\n", "x[1]", [1, 3], None, "Time goes back to 2"),
    ('"d"\n("Iteration" "x")\n1 1\n2 2\n3 9\n2 3\n', "x", [1, 3], None, "Iteration goes back to 2"),
], ids=range(23))
def test_the_later_rows_of_a_restart_count_and_all_those_of_a_stage(content, name, expected, stages, warning):
    found = columns(content, warns=warning)
    assert (found[name], found.get("stage")) == (expected, stages)


def test_any_number_of_restarts_leaves_each_step_once_with_its_last_value():
    generator = random.Random(5)
    lines, expected, step = [], {}, 0
    for _ in range(40):
        lines.append("#! FIELDS time x")
        for step in range(step, step + generator.choice([2, 30, 20_000])):
            expected[step] = len(lines)
            lines.append(f"{step} {len(lines)}")
        step = generator.randint(max(1, step - 25_000), step)
    last = int(lines[-1].split()[0])
    found = columns("\n".join(lines) + "\n", warns="goes back")
    assert found == {"time": list(range(last + 1)), "x": [expected[step] for step in range(last + 1)]}
