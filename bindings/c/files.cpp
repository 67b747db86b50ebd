// `save`, `load`, `Autosave`, `record_provenance` and `run_status`.
#include "bindings/c/files.hpp"

#include "bindings/c/tensor.hpp"
#include "datafs/io/status.hpp"
#include "datafs/log/provenance.hpp"

using namespace datafs;
using namespace datafs::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct datafs_autosave : Holder<datafs_autosave, Autosave> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_autosave";
};

namespace {

static_assert(static_cast<int>(IfExists::from_checkpoint) == DATAFS_FROM_CHECKPOINT);
static_assert(static_cast<int>(RunState::interrupted) == DATAFS_RUN_INTERRUPTED - DATAFS_RUN_RUNNING);

LoadOptions load_options_of(const datafs_load_options& from) {
  if (from.map != 0 && from.no_map != 0) fail(std::errc::invalid_argument, "both map and no_map are set");
  if (from.map == 0 && from.no_map == 0) return {};
  return {.map = from.map != 0};
}

}  // namespace

AutosaveOptions c::autosave_options_of(const datafs_autosave_options& from) {
  constexpr double longest_interval = 1e9;
  if (from.if_exists < DATAFS_FAIL || from.if_exists > DATAFS_FROM_CHECKPOINT)
    fail(std::errc::invalid_argument, "if_exists is {}, and no choice such as DATAFS_RESUME", from.if_exists);
  if (!(from.interval >= 0 && from.interval <= longest_interval))
    fail(std::errc::invalid_argument, "the interval is {} seconds", from.interval);
  AutosaveOptions options{
      .if_exists = static_cast<IfExists>(from.if_exists), .compress = from.compress != 0, .memory = from.memory};
  if (from.flush_on_signal != 0) options.flush_on_signal = from.flush_on_signal != DATAFS_LEAVE_SIGNALS;
  if (from.interval != 0)
    options.interval = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(from.interval));
  return options;
}

int datafs_save(const datafs_dir* dir, const char* file, const datafs_save_options* options) {
  return code_of([&] { save(use(dir), given(file, "the file"), {.compress = options_of(options).compress != 0}); });
}

datafs_dir* datafs_load(const char* file, const datafs_load_options* options) {
  return handle_of<datafs_dir>(
      [&] { return Dir(load(given(file, "the file"), load_options_of(options_of(options)))); });
}

datafs_autosave* datafs_autosave_open(const datafs_dir* dir, const char* file, const datafs_autosave_options* options) {
  return handle_of<datafs_autosave>(
      [&] { return Autosave(use(dir), given(file, "the file"), autosave_options_of(options_of(options))); });
}

int datafs_autosave_resumed(const datafs_autosave* autosave) {
  return result_or(-1, [&] { return use(autosave).resumed(); });
}

int datafs_autosave_flush(datafs_autosave* autosave) {
  return code_of([&] { use(autosave).flush(); });
}

int datafs_autosave_checkpoint(datafs_autosave* autosave) {
  return code_of([&] { use(autosave).checkpoint(); });
}

int datafs_autosave_fold(datafs_autosave* autosave) {
  return code_of([&] { use(autosave).fold(); });
}

int datafs_autosave_close(datafs_autosave* autosave) {
  return code_of([&] { use(autosave).close(); });
}

int datafs_autosave_fail(datafs_autosave* autosave, const char* message) {
  return code_of([&] { use(autosave).fail(given(message, "the message")); });
}

int datafs_autosave_interrupt(datafs_autosave* autosave, const char* message) {
  return code_of([&] { use(autosave).interrupt(given(message, "the message")); });
}

int datafs_record_provenance(const datafs_dir* dir) {
  return code_of([&] { record_provenance(use(dir)); });
}

int datafs_run_status(const char* file, int* state, datafs_array** message) {
  return code_of([&] {
    if (message != nullptr) *message = nullptr;
    const RunStatus status = run_status(given(file, "the file"));
    *given(state, "the state") = DATAFS_RUN_RUNNING + static_cast<int>(status.state);
    if (message != nullptr) *message = new datafs_array{Array(status.message)};
  });
}
