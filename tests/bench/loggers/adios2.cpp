// ADIOS2's BP5. It gets one variable of whole records, and many rows to a step, since both cost it much.
#include <adios2.h>

#include <vector>

#include "tests/bench/loggers/logger.hpp"

using namespace bench;

namespace {

constexpr std::size_t row_doubles = sizeof(PackedRow) / sizeof(double);

void log_rows(std::size_t rows, std::size_t batch) {
  adios2::ADIOS adios;
  adios2::IO io = adios.DeclareIO("writing");
  io.SetEngine("BP5");
  io.SetParameters({{"StatsLevel", "0"}, {"Profile", "Off"}});
  const auto variable = io.DefineVariable<double>("rows", {}, {}, {batch, row_doubles}, true);
  adios2::Engine engine = io.Open("peer/rows.bp", adios2::Mode::Write);
  std::vector<PackedRow> packed(batch);
  for (std::size_t first = 0; first < rows; first += batch) {
    for (std::size_t i = 0; i < batch; ++i) packed[i] = PackedRow(first + i);
    if (first % batch_rows == 0) engine.BeginStep();
    engine.Put(variable, packed.front().numbers.data(), batch == 1 ? adios2::Mode::Sync : adios2::Mode::Deferred);
    if ((first + batch) % batch_rows == 0) engine.EndStep();
  }
  engine.Close();
}

double last_float(std::size_t /*rows*/) {
  adios2::ADIOS adios;
  adios2::IO io = adios.DeclareIO("reading");
  adios2::Engine engine = io.Open("peer/rows.bp", adios2::Mode::ReadRandomAccess);
  auto variable = io.InquireVariable<double>("rows");
  variable.SetStepSelection({variable.Steps() - 1, 1});
  variable.SetBlockSelection(engine.BlocksInfo(variable, variable.Steps() - 1).size() - 1);
  std::vector<double> step;
  engine.Get(variable, step, adios2::Mode::Sync);
  engine.Close();
  return step[step.size() - row_doubles + columns - 1];
}

}  // namespace

int main(int /*argc*/, char** argv) { return run_logger(argv, log_rows, last_float); }
