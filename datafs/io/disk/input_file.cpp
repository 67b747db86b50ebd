#include "datafs/base/fork.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/format.hpp"

namespace datafs {

struct InputFile::State {
  State(detail::FilePtr file, detail::Import import) : file(std::move(file)), import(std::move(import)) {}

  const detail::Reader& opened() {
    const std::lock_guard lock(mutex);
    if (!reader) reader = file->open();
    return *reader;
  }

  const detail::FilePtr file;
  const detail::Import import;
  detail::ForkSafeMutex mutex;  // guards the making of the rest
  std::optional<detail::Reader> reader;
  std::optional<detail::Bytes> whole;
};

InputFile::InputFile(detail::FilePtr file, const detail::Import& import)
    : state_(std::make_shared<State>(std::move(file), import)) {}

InputFile::InputFile(std::string name, std::string bytes, const LoadOptions& options)
    : InputFile(detail::memory_file(std::move(name), detail::Bytes::adopt(std::move(bytes))), detail::Import(options)) {
}

std::string InputFile::name() const { return state_->file->label(); }
std::uint64_t InputFile::size() const { return state_->file->size(); }

std::string_view InputFile::bytes() const {
  const detail::Reader& reader = state_->opened();
  const std::lock_guard lock(state_->mutex);
  if (!state_->whole) state_->whole = reader.all();
  return state_->whole->view();
}

std::string InputFile::read(std::uint64_t offset, std::size_t size) const {
  return std::string(state_->opened().read(offset, size).view());
}

std::optional<std::filesystem::path> InputFile::disk_path() const {
  const std::filesystem::path* path = state_->file->disk_path();
  return path != nullptr ? std::optional(*path) : std::nullopt;
}

InputFile InputFile::part(std::string name, std::uint64_t offset, std::uint64_t size) const {
  return {detail::opened_file(std::move(name), state_->opened().part(offset, size)), state_->import};
}

const LoadOptions& InputFile::options() const { return *state_->import.options; }
void InputFile::warn(const std::string& message) const { state_->import.warn(message); }
const detail::FilePtr& InputFile::file() const { return state_->file; }
const detail::Import& InputFile::import() const { return state_->import; }

}  // namespace datafs
