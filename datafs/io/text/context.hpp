#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/text/records.hpp"

namespace datafs::detail {

/// The text that is being read, for messages that name a line.
struct TextContext {
  template <class... Args>
  [[noreturn]] void refuse(const char* at, fmt::format_string<Args...> cause, Args&&... args) const {
    const std::string place = text.empty() ? "" : fmt::format("line {}: ", line_number(text, at));
    fail(Errc::malformed, "{}{}", place, fmt::format(cause, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warn(const char* at, fmt::format_string<Args...> cause, Args&&... args) const {
    import.warn(
        fmt::format("{}: line {}: {}", label, line_number(text, at), fmt::format(cause, std::forward<Args>(args)...)));
  }
  const TextOptions& options() const { return import.options->text; }

  std::string_view text;
  const std::string& label;
  const Import& import;
};

/// `bytes` as UTF-8 without a byte-order mark, from UTF-8, UTF-16, Windows-1252 or the encoding in the options.
Bytes decode_text(const Bytes& bytes, const std::string& label, const Import& import);

}  // namespace datafs::detail
