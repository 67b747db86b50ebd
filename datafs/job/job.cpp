#include "datafs/job/job.hpp"

#include "datafs/base/exit_hook.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/ranks/marks.hpp"
#include "datafs/io/ranks/reading.hpp"
#include "datafs/io/text.hpp"
#include "datafs/job/detail/placing.hpp"
#include "datafs/job/detail/state.hpp"

namespace datafs {

using namespace detail;

namespace {

const Pinned& node_at(Pinned& top, const Path& path) {
  Pinned* node = &top;
  for (const std::string& name : path.names()) {
    node->expand(1);
    const auto child = std::ranges::find(node->children, name, &Pinned::name);
    if (child == node->children.end()) fail(std::errc::no_such_file_or_directory, "the checkpoint has no such value");
    node = &*child;
  }
  return *node;
}

// From the job's directory, as its files have it.
Path within(const Dir& dir, const Path& path) {
  const fs::path top = dir.path().string();
  const fs::path relative = (top / path.string()).lexically_normal().lexically_relative(top);
  if (*relative.begin() == "..") fail(std::errc::invalid_argument, "it lies outside the job's directory");
  return relative.string();
}

}  // namespace

void Job::State::require_open() const {
  if (!is_mine()) detail::fail(std::errc::operation_not_permitted, "a forked child is none of its ranks");
  if (ranks_.breach()) throw Error(*ranks_.breach());
  if (!autosave_) detail::fail(std::errc::bad_file_descriptor, "it has been closed");
}

Pinned Job::State::saved() const {
  if (saved_.stretches.empty()) detail::fail(std::errc::no_such_file_or_directory, "the job has no checkpoint");
  return open_job(folder_, saved_.stretches, Import(LoadOptions()));
}

void Job::State::place(const Path& path, const Placement& placement) {
  place_block(dir_, within(dir_, path), placement, [&](const Path& series, const BlockBox& box, std::size_t rows) {
    Pinned top = open_job(folder_, {stretches_.begin(), stretches_.end() - 1}, Import(LoadOptions()));
    const Pinned& whole = node_at(top, series);
    const std::size_t end = whole.outline().rows();
    if (end < rows) detail::fail(std::errc::no_such_file_or_directory, "the earlier stretch lacks some of its rows");
    return detail::read_block(whole, box, {end - rows, end});
  });
}

// The ranks know each other's blocks, so each opens only the files that it needs.
Array Job::State::read_block(const Path& asked, const BlockBox& box) const {
  const Path path = within(dir_, asked);
  const auto found = saved_.blocks.values.find(path.string());
  if (found == saved_.blocks.values.end() || found->second.is_series) {
    Pinned top = saved();
    return detail::read_block(node_at(top, path), box);
  }
  const auto& blocks = found->second.blocks;
  const auto first = std::ranges::find_if(blocks, [](const auto& block) { return block.has_value(); });
  return assemble_blocks(blocks, (*first)->leading, box, [&](std::size_t rank) {
    const RankFile file(folder_ / saved_.stretches.back().file_of(static_cast<int>(rank)));
    Pinned top = file.checkpoint(saved_.serial());
    return node_at(top, path).elements();
  });
}

void Job::State::check_blocks(std::string_view call) {
  require_open();
  Meta own;
  const bool have_moved = ranks_.any(call, [&] {
    own = describe_blocks(dir_.pin());
    return own != own_blocks_;
  });
  if (!have_moved) return;
  std::vector<Meta> all;
  for (const std::string& text : ranks_.share(call, [&] { return to_json(own); })) all.push_back(parse_json(text));
  blocks_ = Decomposition(all);
  own_blocks_ = std::move(own);
}

void Job::State::flush(std::string_view call) {
  check_blocks(call);
  ranks_.together(call, [&] { autosave_->flush(); });
}

// Each file keeps two checkpoints, and no rank goes on before all have this one. So all ranks always have one in
// common. A try that has failed on some rank keeps its serial number to itself, and the next one replaces it.
void Job::State::checkpoint() {
  check_blocks("checkpoint");
  ++last_serial_;
  ranks_.together("checkpoint", [&] {
    dir_.set_meta({}, job_checkpoint_key, last_serial_);
    autosave_->checkpoint();
  });
  saved_ = {stretches_, blocks_};
  saved_.stretches.back().checkpoint = last_serial_;
}

bool Job::State::replaces_checkpoint(const Meta& last) const {
  return last[job_checkpoint_key] != Meta(saved_.serial());
}

std::vector<Path> Job::State::steer() {
  require_open();
  if (!steering_) steering_.emplace(dir_, ranks_);
  return steering_->steer();
}

void Job::State::close() {
  if (!autosave_ || !is_mine()) return;
  try {
    flush("close");
  } catch (const Error& error) {
    leave(error.reason(), &Autosave::fail);
    throw;
  }
  steering_.reset();
  std::optional<Autosave> last = std::exchange(autosave_, std::nullopt);
  ranks_.together("close", [&] { last->close(); });
  job_folder_.reset();
}

// The file comes first, since the others may end this process once they know.
void Job::State::leave(std::string_view message, void (Autosave::*close_as)(std::string_view)) {
  if (!autosave_ || !is_mine()) return;
  steering_.reset();
  std::exception_ptr failure;
  try {
    (*autosave_.*close_as)(ranks_.breach() ? ranks_.breach()->reason() : message);
  } catch (...) {
    failure = std::current_exception();
  }
  autosave_.reset();
  job_folder_.reset();
  ranks_.leave(message);
  if (failure) std::rethrow_exception(failure);
}

void Job::State::end_of_scope() try {
  doing("close the job", [&] {
    if (exit_status() != 0) return leave(fmt::format("exit status {}", exit_status()), &Autosave::fail);
    if (std::uncaught_exceptions() > exceptions_at_start_) return leave("an exception was thrown", &Autosave::fail);
    close();
  });
} catch (const std::exception& error) {
  if (options_.on_error) return options_.on_error(error);
  print_warning(error.what());
  fail_at_exit();
}

Job::Job(const Dir& dir, const fs::path& folder, std::unique_ptr<Ranks> ranks, const AutosaveOptions& options)
    : state_(std::make_shared<State>(dir, folder, std::move(ranks), options)) {
  state_->doing("open the job", [&] { state_->open(); });
}

Job::Job(Job&&) noexcept = default;

Job& Job::operator=(Job&& other) noexcept {
  Job before(std::move(other));
  std::swap(state_, before.state_);
  return *this;
}

Job::~Job() {
  if (state_) state_->end_of_scope();
  // A forked child has neither the threads nor the communicator.
  if (state_ && !state_->is_mine()) static_cast<void>(new (std::nothrow) std::shared_ptr(std::move(state_)));
}

Job::State& Job::state() const {
  if (!state_) throw Error(make_error_code(std::errc::bad_file_descriptor), "use the job", "", "it was moved from");
  return *state_;
}

std::function<void()> Job::closer() const {
  return [weak = std::weak_ptr(state_)] {
    if (const std::shared_ptr<State> state = weak.lock()) state->end_of_scope();
  };
}

bool Job::resumed() const { return state().resumed(); }

void Job::place(const Path& path, const Placement& placement) {
  doing("place", path.string(), [&] { state().place(path, placement); });
}

Array Job::read_block(const Path& path, const Shape& offset, const Shape& count) const {
  return doing("read a block of", path.string(), [&] { return state().read_block(path, {offset, count}); });
}

Store Job::saved() const {
  return state().doing("read", [&] { return Store(state_->saved()); });
}

void Job::flush() {
  state().doing("flush the job", [&] { state_->flush("flush"); });
}

void Job::checkpoint() {
  state().doing("checkpoint the job", [&] { state_->checkpoint(); });
}

std::vector<Path> Job::steer() {
  return state().doing("steer the job", [&] { return state_->steer(); });
}

void Job::close() {
  if (state_) state_->doing("close the job", [&] { state_->close(); });
}

void Job::fail(std::string_view message) { state().leave(message, &Autosave::fail); }
void Job::interrupt(std::string_view message) { state().leave(message, &Autosave::interrupt); }

}  // namespace datafs
