// A run of Weights & Biases, as far as it is in the folder `files`.
#include "datafs/formats/parts.hpp"

namespace datafs::detail {
namespace {

// Pictures and the like are objects that have a `_type`.
bool is_wandb_number(const Path& /*path*/, const Pinned& node) {
  if (node.is_directory()) return node.name != "_wandb" && node.find("_type") == nullptr;
  return is_real(node.outline().dtype) && node.outline().cell().empty();
}

// The history, which only old versions write, or else the summary as one row.
std::optional<Pinned> read_wandb_numbers(Files& files, const Path& run, const Path& /*below*/) {
  std::optional<Pinned> found = files.find((run / "files/wandb-history.jsonl").string());
  const bool is_summary = !found;
  if (is_summary) found = files.find((run / "files/wandb-summary.json").string());
  if (!found && !files.find((run / "files/config.yaml").string())) {
    files.warn(fmt::format(
        "{}: wandb has kept its config and numbers only in its .wandb file, which datafs does not read", run.string()));
  }
  if (!found) return std::nullopt;
  found->expand();
  const Table all = table(std::move(*found), {.keep = is_wandb_number});
  std::vector<Pinned> columns;
  for (std::size_t c = 0; c < all.columns(); ++c) {
    if (is_summary && !all.is_constant(c)) continue;
    const Array values = all.source(c).elements();
    Pinned& column = columns.emplace_back(Pinned::value(all.source(c).name, values.reshaped({values.rows()})));
    if (column.name == "_step") declare(column, Role::index);
    if (column.name == "_timestamp" || column.name == "_runtime")
      column.set_meta(Meta::Object{{"unit", "s"}, {"plot", false}});
  }
  return columns.empty() ? std::nullopt : std::optional(tree_of(std::move(columns)));
}

}  // namespace

FolderFormat wandb_format() {
  return {.program = "Weights & Biases",
          .recognises =
              [](const std::string& name, const FolderFormat::Has& has) {
                const bool is_named_so = name.starts_with("run-") || name.starts_with("offline-run-");
                return has("files") && (has("files/wandb-summary.json") || has("files/wandb-metadata.json") ||
                                        (is_named_so && (has("files/config.yaml") || has("logs"))));
              },
          .tables = {{"", read_wandb_numbers}},
          .beside_runs = {"latest-run"}};
}

}  // namespace datafs::detail
