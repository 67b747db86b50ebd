#include "datafs/job/detail/agreement.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "datafs/base/text.hpp"
#include "datafs/io/format.hpp"

namespace datafs::detail {
namespace {

// What one rank says at the start of an exchange. The ranks learn only the greatest of each word, so those of a failure
// have the rank's priority above their bytes, and the lowest rank's come through whole.
class Message {
 public:
  struct Failure {
    std::int32_t rank = 0, code = 0;
    bool is_our_code = false;
    std::array<char, 1011> reason{};
  };

  Message() : words_(first_of_failure + sizeof(Failure) / sizeof(std::uint32_t)) {}

  void set_call(std::string_view call) {
    for (const char letter : call.substr(0, most_letters)) words_[call_up] = words_[call_up] << 5 | (letter & 31);
    words_[call_down] = INT64_MAX - words_[call_up];
  }
  bool are_calls_alike() const { return words_[call_up] == INT64_MAX - words_[call_down]; }
  std::pair<std::string, std::string> two_calls() const {
    return {name_of(words_[call_up]), name_of(INT64_MAX - words_[call_down])};
  }

  void set_failure(int rank, std::error_code code, std::string_view reason) {
    Failure failure{rank, code.value(), code.category() == make_error_code(Errc::malformed).category()};
    const std::string text = printable(reason);
    const std::size_t room = failure.reason.size() - 1;
    text.copy(failure.reason.data(), text.size() <= room ? text.size() : character_start(text, room));
    Pieces pieces;
    std::memcpy(pieces.data(), &failure, sizeof failure);
    for (std::size_t i = 0; i < pieces.size(); ++i)
      words_[first_of_failure + i] = std::int64_t{INT32_MAX - rank} << 32 | pieces[i];
  }
  std::optional<Error> failure() const {
    if (words_[first_of_failure] == 0) return std::nullopt;
    Pieces pieces;
    for (std::size_t i = 0; i < pieces.size(); ++i)
      pieces[i] = static_cast<std::uint32_t>(words_[first_of_failure + i]);
    const auto failure = std::bit_cast<Failure>(pieces);
    const std::error_code code = failure.is_our_code ? make_error_code(static_cast<Errc>(failure.code))
                                                     : make_error_code(static_cast<std::errc>(failure.code));
    return Error(code, "", "", fmt::format("{} (found by rank {})", failure.reason.data(), failure.rank));
  }

  std::int64_t& result() { return words_[result_of_work]; }
  std::int64_t& has_left() { return words_[some_rank_has_left]; }
  std::vector<std::int64_t>& words() { return words_; }

 private:
  using Pieces = std::array<std::uint32_t, sizeof(Failure) / sizeof(std::uint32_t)>;
  enum Word : std::size_t { result_of_work, some_rank_has_left, call_up, call_down, first_of_failure };
  static constexpr std::size_t most_letters = 12;  // of five bits each

  static std::string name_of(std::int64_t call) {
    std::string name;
    for (; call != 0; call >>= 5) name.insert(name.begin(), static_cast<char>('a' - 1 + (call & 31)));
    return name;
  }

  std::vector<std::int64_t> words_;
};

}  // namespace

bool Agreement::any(std::string_view call, const std::function<bool()>& work) {
  if (breach_) throw Error(*breach_);
  Message message;
  message.set_call(call);
  try {
    message.result() = work() ? 1 : 0;
  } catch (const Error& error) {
    message.set_failure(rank(), error.code(), error.action().empty() ? error.reason() : error.what());
  } catch (const std::bad_alloc&) {
    message.set_failure(rank(), make_error_code(std::errc::not_enough_memory), "out of memory");
  } catch (const std::exception& error) {
    message.set_failure(rank(), make_error_code(std::errc::io_error), error.what());
  }
  ranks_->take_greatest(message.words());
  std::optional<Error> failure = message.failure();
  if (!failure && !message.are_calls_alike()) {
    const auto [one, other] = message.two_calls();
    failure.emplace(make_error_code(std::errc::operation_not_permitted), "", "",
                    fmt::format("some ranks call {} while others call {}; all must make the same calls", one, other));
  }
  if (message.has_left() != 0 || !message.are_calls_alike()) breach_ = failure;
  if (failure) throw Error(*failure);
  return message.result() != 0;
}

void Agreement::together(std::string_view call, const std::function<void()>& work) {
  any(call, [&] {
    work();
    return false;
  });
}

std::vector<std::string> Agreement::share(std::string_view call, const std::function<std::string()>& make) {
  std::string mine;
  const bool has_news = any(call, [&] {
    mine = make();
    return !mine.empty();
  });
  return has_news ? ranks_->share(mine) : std::vector<std::string>();
}

void Agreement::leave(std::string_view message) {
  if (breach_) return;
  Message last;
  last.has_left() = 1;
  last.set_failure(rank(), make_error_code(std::errc::operation_canceled), message);
  breach_ = last.failure();
  ranks_->leave(std::move(last.words()));
}

std::string packed(Pinned dir) {
  StringSink sink;
  write_as(*find_format(".zip"), std::move(dir), {}, sink);
  return std::move(sink.text);
}

Pinned unpacked(std::string bytes) {
  Pinned dir = read_as(*find_format(".zip"), InputFile("a rank's data", std::move(bytes)));
  dir.expand();
  return dir;
}

}  // namespace datafs::detail
