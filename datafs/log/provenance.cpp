#include "datafs/log/provenance.hpp"

#include <fmt/chrono.h>

#include <fstream>

#include "datafs/base/process.hpp"
#include "datafs/base/strings.hpp"
#include "datafs/log/detail/masked_command.hpp"
#include "datafs/log/detail/repository.hpp"

namespace datafs {
namespace {

std::vector<std::string> own_command() {
  std::vector<std::string> arguments;
  std::ifstream file("/proc/self/cmdline");
  for (std::string argument; getline(file, argument, '\0');) arguments.push_back(argument);
  return arguments;
}

std::string present_time_in_utc() {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now())));
}

Path place_of_next_start(const Dir& dir) {
  Path first = "provenance";
  if (!dir.exists(first / "started")) return first;
  std::size_t number = 1;
  while (dir.exists(first / "resumed" / number)) ++number;
  return first / "resumed" / number;
}

}  // namespace

void record_provenance(const Dir& dir, const ProvenanceOptions& options) {
  Row record = {{"command", detail::masked_command(options.command.empty() ? own_command() : options.command)},
                {"started", present_time_in_utc()},
                {"host", printable(detail::ProcessIdentity::own().host)}};
  const detail::RepositoryState repository = detail::state_of_repository(options.script);
  if (repository.commit) record.emplace_back("git/commit", *repository.commit);
  if (repository.is_dirty) record.emplace_back("git/dirty", *repository.is_dirty);
  const Path place = place_of_next_start(dir);
  for (auto& [path, value] : record) path = place / path;
  dir.set_all(record);
}

}  // namespace datafs
