#include "shell/prompt.hpp"

#include <histedit.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "shell/terminal.hpp"
#include "shell/words.hpp"

namespace datafs::shell {
namespace {

// Empty if there is no home to keep it in.
std::string history_file() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state == nullptr && home == nullptr) return "";
  const std::filesystem::path folder =
      state != nullptr ? std::string(state) + "/datafs" : std::string(home) + "/.local/state/datafs";
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return folder / "history";
}

std::string common_start(const std::vector<std::string>& choices) {
  std::string common = choices.front();
  for (const std::string& choice : choices) common.erase(std::ranges::mismatch(common, choice).in1, common.end());
  while (!is_utf8(common)) common.pop_back();
  return common;
}

}  // namespace

struct Prompt::State {
  static State& of(EditLine* editor) {
    void* state = nullptr;
    el_get(editor, EL_CLIENTDATA, &state);
    return *static_cast<State*>(state);
  }
  static char* show_prompt(EditLine* editor) { return of(editor).prompt.data(); }

  static unsigned char complete(EditLine* editor, int /*key*/) noexcept try {
    const LineInfo* line = el_line(editor);
    Words typed = split_words({line->buffer, line->cursor});
    if (!typed.in_word) typed.words.emplace_back();
    const std::string& word = typed.words.back();
    const std::vector<std::string> choices = of(editor).completer(typed.words);
    if (choices.empty()) return CC_REFRESH_BEEP;
    const std::string common = common_start(choices);
    std::string added =
        escape_word(std::string_view(common).substr(std::min(word.size(), common.size())), typed.open_quote);
    if (choices.size() == 1 && !common.ends_with('/'))
      added += typed.open_quote != 0 ? std::string{typed.open_quote, ' '} : " ";
    if (!added.empty()) return el_insertstr(editor, added.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
    constexpr std::size_t most_shown = 200;
    print("\n");
    for (std::size_t i = 0; i < std::min(choices.size(), most_shown); ++i)
      print(choices[i].substr(word.rfind('/') + 1) + "  ");
    print(choices.size() > most_shown ? "…\n" : "\n");
    flush_output();
    return CC_REDISPLAY;
  } catch (...) {
    return CC_REFRESH_BEEP;
  }

  static unsigned char abandon_line(EditLine* editor, int /*key*/) {
    of(editor).is_abandoned = true;
    return CC_EOF;
  }

  Completer completer;
  bool is_abandoned = false;
  std::string prompt;
  std::string file = history_file();
  std::unique_ptr<History, void (*)(History*)> past{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor{el_init("datafs", stdin, stdout, stderr), el_end};
  HistEvent event{};
};

Prompt::Prompt(Completer completer) : state_(std::make_unique<State>()) {
  state_->completer = std::move(completer);
  history(state_->past.get(), &state_->event, H_SETSIZE, 1000);
  history(state_->past.get(), &state_->event, H_SETUNIQUE, 1);
  history(state_->past.get(), &state_->event, H_LOAD, state_->file.c_str());
  EditLine* editor = state_->editor.get();
  el_set(editor, EL_CLIENTDATA, state_.get());
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_PROMPT, State::show_prompt);
  el_set(editor, EL_HIST, history, state_->past.get());
  el_set(editor, EL_ADDFN, "complete", "Complete a command, option or path", State::complete);
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  // Ctrl-C is a key while a line is edited. As a signal it would be lost if it came between two reads.
  el_set(editor, EL_SETTY, "-d", "-intr", nullptr);
  el_set(editor, EL_ADDFN, "abandon-line", "Start the line anew", State::abandon_line);
  el_set(editor, EL_BIND, "^C", "abandon-line", nullptr);
  el_source(editor, nullptr);
}

Prompt::~Prompt() = default;

std::optional<std::string> Prompt::read(const std::string& prompt) {
  state_->prompt = printable(prompt);
  struct sigaction interrupt {};
  struct sigaction before {};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGINT, &interrupt, &before);
  state_->is_abandoned = false;
  el_set(state_->editor.get(), EL_PREP_TERM, 1);  // before the prompt shows, since keys may follow it at once
  int count = 0;
  const char* line = el_gets(state_->editor.get(), &count);
  const bool interrupted = state_->is_abandoned || (line == nullptr && count < 0 && errno == EINTR);
  sigaction(SIGINT, &before, nullptr);
  if (line == nullptr) {
    print("\n");
    flush_output();
    return interrupted ? std::optional<std::string>("") : std::nullopt;
  }
  if (!split_words(line).words.empty()) {
    history(state_->past.get(), &state_->event, H_ENTER, line);
    history(state_->past.get(), &state_->event, H_SAVE, state_->file.c_str());
  }
  return line;
}

}  // namespace datafs::shell
