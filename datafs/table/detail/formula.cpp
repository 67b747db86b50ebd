// The grammar of expressions.
#include "datafs/table/detail/formula.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numbers>
#include <set>

#include "datafs/store/limits.hpp"
#include "datafs/table/detail/along_rows.hpp"
#include "datafs/table/detail/operators.hpp"

namespace datafs::detail {
namespace {

struct Infix {
  std::string_view symbol;
  const char* function;
  int precedence;
};

constexpr int of_not = 3;
constexpr int of_comparison = 4;
constexpr int of_sign = 7;
// A symbol comes before any that it starts with.
constexpr std::array<Infix, 19> infixes = {{
    {"or", "or", 1}, {"||", "or", 1}, {"and", "and", 2}, {"&&", "and", 2}, {"==", "==", 4},
    {"=", "==", 4},  {"!=", "!=", 4}, {"<=", "<=", 4},   {">=", ">=", 4},  {"<", "<", 4},
    {">", ">", 4},   {"+", "+", 5},   {"-", "-", 5},     {"**", "pow", 8}, {"^", "pow", 8},
    {"*", "*", 6},   {"//", "//", 6}, {"/", "/", 6},     {"%", "%", 6},
}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_char(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '.' || (c & 0x80) != 0;
}

// Each rule adds its steps, and returns the position of the last.
class Parser {
 public:
  Parser(const std::function<bool(const std::string&)>& is_column, std::string_view text)
      : is_column_(is_column), rest_(text) {}

  std::vector<FormulaStep> whole() {
    expression(0);
    if (!rest().empty()) refuse("an operator");
    return std::move(steps_);
  }

 private:
  using StepKind = FormulaStep::Kind;

  [[noreturn]] void refuse(std::string_view wanted) {
    if (rest().empty()) fail(Errc::malformed, "it ends where {} should be", wanted);
    fail(Errc::malformed, "'{}' stands where {} should be", rest_.substr(0, 20), wanted);
  }

  std::string_view rest() { return rest_ = rest_.substr(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool sees(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    return !is_name_char(token.back()) || rest_.size() == token.size() || !is_name_char(rest_[token.size()]);
  }
  bool take(std::string_view token) {
    if (!sees(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) refuse(fmt::format("'{}'", token));
  }

  std::size_t add(FormulaStep step) {
    steps_.push_back(std::move(step));
    return steps_.size() - 1;
  }
  std::size_t constant(Array value) { return add({.value = std::move(value)}); }
  std::size_t column(std::string name) { return add({StepKind::column, std::move(name)}); }

  std::size_t call(const std::string& name, const std::vector<std::size_t>& arguments) {
    const bool of_slice = std::ranges::any_of(arguments, [&](std::size_t at) { return steps_[at].is_slice; });
    if (arguments.size() == 1 && calls_a_reducer(name))
      return add({of_slice ? StepKind::row_reducer : StepKind::reducer, name, arguments});
    if (arguments.size() == 2 && picks_a_row(name)) return add({StepKind::reducer, name, arguments});
    const bool is_along = goes_along_rows(name, arguments.size());
    if (!is_along) check_function(name, arguments.size());
    return add({is_along ? StepKind::along_rows : StepKind::function, name, arguments, {}, {}, of_slice});
  }

  std::size_t expression(int above) {
    if (++depth_ > limits::depth) fail(Errc::too_large, "it nests more than {} deep", limits::depth);
    std::size_t left = prefixed();
    std::optional<std::size_t> compared;  // so that `0 < x < 1` means what it says
    for (;;) {
      const auto* infix = std::ranges::find_if(infixes, [&](const Infix& it) { return sees(it.symbol); });
      if (infix == infixes.end() || infix->precedence <= above) break;
      take(infix->symbol);
      const std::size_t right = expression(std::min(infix->precedence, of_sign));  // powers group from the right
      const bool compares = infix->precedence == of_comparison;
      left = compares && compared ? call("and", {left, call(infix->function, {*compared, right})})
                                  : call(infix->function, {left, right});
      compared = compares ? std::optional(right) : std::nullopt;
    }
    --depth_;
    return left;
  }

  std::size_t prefixed() {
    if (take("not") || take("!")) return call("not", {expression(of_not)});
    if (take("-")) return call("-", {expression(of_sign)});
    if (take("+")) return expression(of_sign);
    const std::size_t value = primary();
    if (!take("[")) return value;
    FormulaStep step{.kind = StepKind::subscript, .arguments = {value}};
    do {
      step.subscripts.push_back(subscript());
    } while (take(","));
    expect("]");
    step.is_slice = std::ranges::any_of(step.subscripts, &Subscript::is_range);
    return add(std::move(step));
  }

  Subscript subscript() {
    Subscript it;
    if (!sees(":")) it.begin = index();
    it.is_range = take(":");
    if (it.is_range && !sees(",") && !sees("]")) it.end = index();
    return it;
  }

  std::int64_t index() { return take("-") ? -number().as<std::int64_t>() : number().as<std::int64_t>(); }

  std::size_t primary() {
    if (take("(")) {
      const std::size_t value = expression(0);
      expect(")");
      return value;
    }
    if (sees("\"") || sees("'")) return constant(quoted());
    if (sees("`")) return column(quoted());
    if (rest_.empty() || !is_name_char(rest_.front())) refuse("a value");
    if (is_digit(rest_.front()) || rest_.front() == '.') return constant(number());
    const std::string name = take_name();
    if (take("(")) {
      std::vector<std::size_t> arguments;
      do {
        arguments.push_back(expression(0));
      } while (take(","));
      expect(")");
      return call(name, arguments);
    }
    if (is_column_(name)) return column(name);
    if (name == "true" || name == "false") return constant(name == "true");
    if (name == "pi") return constant(std::numbers::pi);
    if (name == "inf") return constant(std::numeric_limits<double>::infinity());
    if (name == "nan" || name == "NaN") return constant(std::numeric_limits<double>::quiet_NaN());
    return column(name);
  }

  // `a/b` is a division if `a` is a column, and otherwise a column's name.
  std::string take_name() {
    const auto end_from = [&](std::size_t at) {
      while (at < rest_.size() && is_name_char(rest_[at])) ++at;
      return at;
    };
    std::size_t end = end_from(0);
    const auto is_known = [&](std::string_view name) { return is_column_(std::string(name)) || name == "pi"; };
    while (!is_known(rest_.substr(0, end)) && rest_.substr(end).starts_with('/') && end_from(end + 1) > end + 1)
      end = end_from(end + 1);
    std::string name(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return name;
  }

  // A doubled quote stands for itself.
  std::string quoted() {
    const char quote = rest_.front();
    std::string text;
    for (;; text += quote) {
      const std::size_t close = rest_.find(quote, 1);
      if (close == std::string_view::npos) fail(Errc::malformed, "a {} is not closed", quote);
      text += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (!rest_.starts_with(quote)) return text;
    }
  }

  Array number() {
    const char* begin = rest().data();
    const char* limit = begin + rest_.size();
    double real = 0;
    std::uint64_t whole = 0;
    const auto [end, error] = std::from_chars(begin, limit, real);
    if (error != std::errc() || (end != limit && is_name_char(*end))) refuse("a number");
    rest_ = {end, limit};
    const auto integer = std::from_chars(begin, end, whole);
    if (integer.ptr != end || integer.ec != std::errc()) return real;
    return std::in_range<std::int64_t>(whole) ? Array(static_cast<std::int64_t>(whole)) : Array(whole);
  }

  const std::function<bool(const std::string&)>& is_column_;
  std::vector<FormulaStep> steps_;
  std::string_view rest_;
  std::size_t depth_ = 0;
};

}  // namespace

std::vector<std::size_t> Formula::below(std::size_t top, const std::function<bool(const FormulaStep&)>& stops) const {
  std::vector<std::size_t> found;
  for (std::set<std::size_t> waiting = {top}; !waiting.empty();) {
    const FormulaStep& step = steps[found.emplace_back(*waiting.rbegin())];
    waiting.erase(found.back());
    if (!stops || !stops(step)) waiting.insert(step.arguments.begin(), step.arguments.end());
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<std::string> Formula::columns(std::size_t top, const std::function<bool(const FormulaStep&)>& stops) const {
  std::vector<std::string> names;
  for (const std::size_t at : below(top, stops)) {
    if (steps[at].kind == FormulaStep::Kind::column && std::ranges::count(names, steps[at].name) == 0)
      names.push_back(steps[at].name);
  }
  return names;
}

Formula parse_formula(std::string_view text, const std::function<bool(const std::string&)>& is_column) {
  return doing("evaluate", text, [&] { return Formula{Parser(is_column, text).whole(), std::string(text)}; });
}

}  // namespace datafs::detail
