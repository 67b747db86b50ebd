#include "datafs/io/text/dialects.hpp"

#include <array>

#include "datafs/io/text/dialects/programs.hpp"

namespace datafs::detail {
namespace {

struct Dialect {
  std::string_view name;
  bool (*announces)(std::string_view text);
  Cut (*cut)(const TextContext& context);
};

// The first that is announced and finds a block wins.
constexpr auto dialects = std::to_array<Dialect>({
    {"LAMMPS's YAML", is_lammps_yaml, cut_lammps_yaml},
    {"a LAMMPS dump", is_lammps_dump, cut_lammps_dump},
    {"XYZ coordinates", is_xyz, cut_xyz},
    {"a LAMMPS log", is_lammps_log, cut_lammps_log},
    {"LAMMPS averages", is_lammps_average, cut_lammps_average},
    {"LAMMPS averages", is_lammps_time_average, cut_lammps_time_average},
    {"PLUMED output", is_plumed, cut_plumed},
    {"an xvg file", is_xvg, cut_xvg},
    {"a GROMACS log", is_gromacs_log, cut_gromacs_log},
    {"a NAMD log", is_namd_log, cut_namd_log},
    {"VASP's OSZICAR", is_oszicar, cut_oszicar},
    {"Tecplot data", is_tecplot, cut_tecplot},
    {"a Fluent report", is_fluent, cut_fluent},
    {"MESA output", is_mesa, cut_mesa},
    {"a NetLogo table", is_netlogo, cut_netlogo},
    {"vectors or probes, as OpenFOAM writes them", is_openfoam, cut_openfoam},
});

}  // namespace

std::optional<Cut> cut_by_dialect(const TextContext& context) {
  for (const Dialect& dialect : dialects) {
    if (!dialect.announces(context.text)) continue;
    Cut cut = dialect.cut(context);
    if (cut.blocks.empty()) continue;
    cut.dialect = dialect.name;
    return cut;
  }
  return std::nullopt;
}

}  // namespace datafs::detail
