#include "datafs/io/journal/outcome.hpp"

#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/text.hpp"

namespace datafs::detail {

std::string RunComment::text() const {
  constexpr std::size_t longest_message = 1500;
  if (outcome.state == RunState::finished && !snapshot_size && !steps) return "";
  Meta comment = Meta::Object{{"datafs", format_version}, {"state", std::string(to_string(outcome.state))}};
  if (!outcome.message.empty()) comment.set("message", abridged(outcome.message, longest_message));
  if (snapshot_size) comment.set("snapshot", *snapshot_size);
  if (steps) {
    comment.set("steps", *steps);
    comment.set("position", position);
  }
  return to_json(comment);
}

RunComment RunComment::parse(const ZipComment& last) {
  constexpr std::string_view start = R"({"datafs":)";
  if (last.is_cut && start.starts_with(std::string_view(last.text).substr(0, start.size())))
    fail(Errc::damaged, "it has lost its end, which says how the run has ended");
  RunComment found;
  if (!last.text.starts_with(start)) return found;
  const Meta comment = parse_json(last.text);
  check_version(comment["datafs"].as<std::uint64_t>());
  found.outcome.state = RunState::dead;
  for (const RunState state : {RunState::finished, RunState::failed, RunState::interrupted}) {
    if (comment["state"] == Meta(std::string(to_string(state)))) found.outcome.state = state;
  }
  if (comment.contains("message")) found.outcome.message = printable(comment["message"].as<std::string>());
  if (comment.contains("snapshot")) found.snapshot_size = comment["snapshot"].as<std::uint64_t>();
  if (comment.contains("steps")) {
    found.steps = comment["steps"].as<std::string>();
    found.position = comment["position"].as<std::uint64_t>();
  }
  return found;
}

}  // namespace datafs::detail
