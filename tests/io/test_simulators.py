"""What LAMMPS, GROMACS and ASE really write, against those programs' own readers."""
import shutil

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, read, sh, write

pytestmark = pytest.mark.slow

ARGON = """
units metal
lattice fcc 5.3
region box block 0 2 0 2 0 2
create_box 1 box
create_atoms 1 box
mass 1 40
displace_atoms all random 0.1 0.1 0.1 1
"""
FORCES = """
pair_style lj/cut 5
pair_coeff * * 0.01 3.4
thermo 5
fix 1 all nve
"""


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")


def lammps(script, name="log"):
    need("lmp")
    write("in.lmp", script)
    sh(f"lmp -in in.lmp -log {name}.lammps > {name}.screen")


def thermo_runs(path):
    return [pd.DataFrame(run) for run in pytest.importorskip("lammps.formats").LogFile(path).runs]


def agree(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(found[list(expected)].to_numpy(float), expected.to_numpy(float), rtol=tolerance)


@pytest.mark.parametrize("style", ["one", "multi", "yaml"])
def test_the_stages_of_a_lammps_log(style):
    lammps(ARGON + FORCES + f"thermo_style {style}\nminimize 0 0 10 100\nvelocity all create 50 1\nrun 10\nrun 10\n"
           "reset_timestep 15\nrun 10\n")
    minimized, first, continued, reset = thermo_runs("log.lammps")
    expected = pd.concat([minimized, first[:-1], continued, reset])
    for path in "log.lammps", "log.screen":
        agree(frame("cat", path), expected)


def test_a_lammps_run_in_pieces_has_each_step_once():
    lammps(ARGON + FORCES + 'run 20 every 5 "print piece"\nrun 10 pre no post no\n')
    for path in "log.lammps", "log.screen":
        assert frame("cat", path)["Step"].tolist() == list(range(0, 31, 5))


def test_a_restarted_lammps_job():
    output = "dump d all custom 5 atoms.dump id x\ndump_modify d append yes\n"
    lammps(ARGON + FORCES + output + "restart 10 step.*\nrun 25\n", "first")
    lammps("read_restart step.10\n" + FORCES + output + "velocity all create 50 1\nrun 20\n", "second")
    (first,), (second,) = thermo_runs("first.lammps"), thermo_runs("second.lammps")
    for ending in "lammps", "screen":
        both = write("both", read(f"first.{ending}") + read(f"second.{ending}"))
        agree(frame("cat", both, warns="goes back to 10"), pd.concat([first[first.Step < 10], second]))
    atoms = frame("cat", "atoms.dump", warns="goes back to 10")
    assert atoms["Timestep"].tolist() == np.repeat(range(0, 31, 5), 32).tolist()


def test_the_dumps_and_averages_of_lammps():
    yaml, ase_io = pytest.importorskip("yaml"), pytest.importorskip("ase.io")
    lammps(ARGON + FORCES + """
compute pairs all pair/local dist
compute cells all property/grid 2 1 1 id ix
compute slabs all chunk/atom bin/1d x lower 0.5 units reduced
compute msd all msd
dump a all custom 5 atoms.dump id type x y z
dump_modify a units yes time yes sort id
dump y all yaml 5 atoms.yaml id type x y z
dump_modify y thermo yes sort id
dump x all xyz 5 atoms.xyz
dump l all local 5 plain.dump index c_pairs
dump m all local 5 labelled.dump index c_pairs
dump_modify m label PAIRS
dump g all grid 5 grid.dump c_cells:grid:data[*]
fix c all ave/chunk 5 1 5 slabs vx file chunks.dat
fix s all ave/time 5 1 5 c_msd[4] file scalar.dat
fix t all ave/time 5 1 5 c_msd[4] file scalar.yaml
fix v all ave/time 5 1 5 c_msd mode vector file vector.dat
fix w all ave/time 5 1 5 c_msd mode vector file vector.yaml
run 10
""")
    positions = np.concatenate([atoms.positions for atoms in ase_io.read("atoms.dump", ":", "lammps-dump-text")])
    for path in "atoms.dump", "atoms.yaml", "atoms.xyz":
        np.testing.assert_allclose(frame("cat", path)[["x", "y", "z"]], positions, rtol=1e-5)
    agree(frame("cat", "atoms.yaml"), pd.concat(
        pd.DataFrame(step["data"], columns=step["keywords"]).assign(Timestep=step["timestep"])
        for step in yaml.safe_load_all(read("atoms.yaml"))))
    assert datafs("cat", "labelled.dump") == datafs("cat", "plain.dump")
    assert frame("cat", "grid.dump").to_numpy().tolist() == [[t, i, i] for t in (0, 5, 10) for i in (1, 2)]
    chunks = pytest.importorskip("lammps.formats").AvgChunkFile("chunks.dat").chunks
    np.testing.assert_allclose(frame("cat", "chunks.dat")["vx"], np.transpose([one["vx"] for one in chunks]).ravel())
    for kind, name in ("scalar", "c_msd[4]"), ("vector", "c_msd"):
        text, from_yaml = frame("cat", f"{kind}.dat"), frame("cat", f"{kind}.yaml")
        np.testing.assert_allclose(from_yaml[["Step", name]], text[["TimeStep", name]], rtol=1e-5)


@pytest.mark.parametrize("integrator", ["md", "steep"])
def test_a_gromacs_log_has_what_gmx_energy_gives(integrator):
    need("gmx")
    write("topol.top", '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n'
          "[ molecules ]\n")
    write("md.mdp", f"integrator={integrator}\nnsteps=4\nnstlog=1\nnstenergy=1\nnstcalcenergy=1\nrcoulomb=0.7\n"
          "rvdw=0.7\ncoulombtype=pme\nDispCorr=EnerPres\n")
    sh("gmx solvate -cs spc216 -box 1.9 -p topol.top -o water.gro; gmx grompp -f md.mdp -c water.gro -o md.tpr; "
       "gmx mdrun -deffnm md -nt 1")
    if integrator == "md":
        sh("gmx mdrun -deffnm md -nt 1 -cpi md.cpt -nsteps 4")
    log = frame("cat", "md.log")
    assert len(log) == (9 if integrator == "md" else 5)
    terms = " ".join(str(term) for term in range(1, len(log.columns) - 1))
    for style in "xmgrace", "xmgr":
        sh(f"echo {terms} | gmx energy -f md.edr -xvg {style} -o {style}.xvg")
        energies = frame("cat", f"{style}.xvg")
        np.testing.assert_allclose(energies, log.drop(columns="Step"), rtol=1e-5, atol=1e-6)
        assert [name.removesuffix(" (bar)") for name in log.columns[2:]] == list(energies.columns[1:])


@pytest.mark.parametrize("style", ["xyz", "extxyz"])
def test_what_ase_writes(style):
    ase_io, build = pytest.importorskip("ase.io"), pytest.importorskip("ase.build")
    frames = [build.bulk("Cu", cubic=True), build.molecule("CH4"), build.molecule("H2O")]
    for number, atoms in enumerate(frames):
        atoms.rattle(0.1, seed=number)
        atoms.calc = pytest.importorskip("ase.calculators.emt").EMT()
        atoms.get_forces()
        atoms.info.update(kind=f"kind {number}", odd=number % 2 == 1, nested={"a": [1, 2]})
        atoms.new_array("chosen", np.arange(len(atoms)) == 1)
    ase_io.write("t.xyz", frames, format=style)
    found = frame("cat", "t.xyz")
    for (_, rows), atoms in zip(found.groupby("frame"), ase_io.read("t.xyz", ":", style), strict=True):
        assert rows["element"].tolist() == atoms.get_chemical_symbols()
        np.testing.assert_array_equal(rows[["x", "y", "z"]], atoms.positions)
        if style == "extxyz":
            np.testing.assert_array_equal(rows[["forces[0]", "forces[1]", "forces[2]"]], atoms.get_forces())
            assert rows["chosen"].tolist() == atoms.arrays["chosen"].tolist()
            assert set(zip(rows["energy"], rows["kind"], rows["odd"])) == {
                (atoms.get_potential_energy(), atoms.info["kind"], atoms.info["odd"])}
