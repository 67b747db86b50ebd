// The only lists of conventional names.
#include <strings.h>

#include <algorithm>
#include <array>

#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/model/detail/series_names.hpp"

namespace datafs {
namespace {

using namespace std::string_view_literals;

constexpr std::array run_names = {"run"sv, "seed"sv, "chain"sv, "replica"sv, "walker"sv};
// Outermost first.
constexpr std::array counter_names = {"epoch"sv,       "block"sv, "sweep"sv, "iteration"sv,
                                      "global_step"sv, "steps"sv, "step"sv};
constexpr std::array clock_names = {"time"sv};
// Only in this case, since `T` is a temperature.
constexpr std::array clock_symbols = {"t"sv};
constexpr std::array error_names = {"err"sv, "sem"sv, "mcse"sv, "sd"sv};
constexpr std::array validation_names = {"val"sv, "valid"sv, "validation"sv, "eval"sv, "dev"sv};
constexpr std::array test_names = {"test"sv};
constexpr std::array parameter_names = {"params"sv, "parameters"sv, "config"sv, "hparams"sv, "args"sv, "settings"sv};
constexpr std::array bookkeeping_names = {"out_dir"sv,    "output_dir"sv, "log_dir"sv, "save_dir"sv,
                                          "run_name"sv,   "run_id"sv,     "job_id"sv,  "timestamp"sv,
                                          "start_time"sv, "hostname"sv,   "pid"sv};

bool is_listed(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::any_of(names, [&](std::string_view known) {
    return known.size() == name.size() && strncasecmp(known.data(), name.data(), name.size()) == 0;
  });
}

// Without a unit in brackets.
std::vector<std::string_view> words_of_path(std::string_view name) {
  name = name.substr(0, name.find_first_of("(["));
  std::vector<std::string_view> words;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of(" _-.#/"));
    if (!word.empty()) words.push_back(word);
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return words;
}

std::vector<std::string_view> words_of_name(std::string_view name) {
  return words_of_path(detail::last_name_of_column(name.substr(0, name.find_first_of("(["))));
}

// As `step` and `step_no` count steps.
bool counts_one_of(std::span<const std::string_view> counted, std::string_view name) {
  static constexpr std::array numbering = {"nr"sv, "no"sv, "num"sv, "number"sv, "idx"sv, "index"sv};
  std::vector<std::string_view> words = words_of_name(name);
  if (!words.empty() && is_listed(numbering, words.back())) words.pop_back();
  return !words.empty() && is_listed(counted, words.back());
}

}  // namespace

bool is_source_name(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of('_'), name.size())) == source_column;
}

Role conventional_role(std::string_view name) {
  if (is_source_name(name) || is_listed(run_names, name)) return Role::run;
  return is_listed(counter_names, name) || is_listed(clock_names, name) ? Role::index : Role::measure;
}

std::span<const std::string_view> parameter_directories() { return parameter_names; }

bool is_bookkeeping_name(std::string_view name) { return is_listed(bookkeeping_names, name); }

bool detail::is_counter_name(std::string_view name) { return is_listed(counter_names, name); }

bool detail::suggests_a_counter(std::string_view name) {
  static constexpr std::array counted = {"step"sv,       "steps"sv,  "timestep"sv, "timesteps"sv, "istep"sv,
                                         "nstep"sv,      "it"sv,     "iter"sv,     "iteration"sv, "iterations"sv,
                                         "epoch"sv,      "sweep"sv,  "episode"sv,  "episodes"sv,  "cycle"sv,
                                         "generation"sv, "update"sv, "updates"sv};
  return counts_one_of(counted, name);
}

bool detail::suggests_an_inner_counter(std::string_view name) {
  static constexpr std::array counted = {"batch"sv, "minibatch"sv, "trial"sv, "substep"sv};
  return counts_one_of(counted, name);
}

bool detail::suggests_a_clock(std::string_view name) {
  static constexpr std::array units = {"fs"sv, "ps"sv, "ns"sv, "us"sv, "ms"sv, "s"sv, "sec"sv, "min"sv, "h"sv};
  std::vector<std::string_view> words = words_of_name(name);
  if (!words.empty() && is_listed(units, words.back())) words.pop_back();
  return words.size() == 1 && is_listed(clock_names, words.front());
}

bool detail::suggests_a_time(std::string_view name) {
  return suggests_a_clock(name) || std::ranges::count(clock_symbols, name) != 0;
}

bool detail::suggests_a_split(std::string_view name) {
  static constexpr std::array splits = {"split"sv, "phase"sv,  "mode"sv,    "stage"sv,
                                        "set"sv,   "subset"sv, "dataset"sv, "partition"sv};
  const std::vector<std::string_view> words = words_of_name(name);
  return !words.empty() && is_listed(splits, words.back());
}

bool detail::suggests_a_learning_rate(std::string_view name) {
  static constexpr std::array marks = {"lr"sv, "learning"sv};
  return std::ranges::any_of(words_of_name(name), [](std::string_view word) { return is_listed(marks, word); });
}

std::string_view detail::suggested_better(std::string_view name) {
  static constexpr std::array lower = {"loss"sv,       "error"sv, "sse"sv,      "mse"sv, "rmse"sv, "mae"sv, "nll"sv,
                                       "perplexity"sv, "ppl"sv,   "residual"sv, "wer"sv, "cer"sv,  "fid"sv};
  static constexpr std::array higher = {"acc"sv,       "accuracy"sv, "reward"sv, "return"sv, "f1"sv,   "auc"sv,
                                        "precision"sv, "recall"sv,   "bleu"sv,   "iou"sv,    "miou"sv, "dice"sv,
                                        "auroc"sv,     "r2"sv,       "psnr"sv,   "ssim"sv};
  static constexpr std::array negations = {"neg"sv, "negative"sv};
  static constexpr std::array gradients = {"grad"sv, "gradient"sv};
  static constexpr std::array qualifiers = {"train"sv, "training"sv, "mean"sv, "avg"sv, "total"sv, "epoch"sv, "step"sv};
  std::vector<std::string_view> words = words_of_path(name);
  std::erase_if(words, [](std::string_view word) {
    return is_listed(qualifiers, word) || is_listed(validation_names, word) || is_listed(test_names, word);
  });
  const auto has_one_of = [&](std::span<const std::string_view> names) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_listed(names, word); });
  };
  if (words.empty()) return "";
  // scikit-learn negates its errors, as in `neg_log_loss`. But `neg_loss` or `neg_acc` may be that of negative samples.
  if (has_one_of(negations)) {
    const bool is_of_samples = words.back() == "loss" && !has_one_of(std::array{"log"sv});
    return is_listed(lower, words.back()) && !is_of_samples ? "max" : "";
  }
  if (words.back() == "acc" && has_one_of(gradients)) return "";  // it counts accumulated batches
  if (is_listed(lower, words.back())) return "min";
  return is_listed(higher, words.back()) ? "max" : "";
}

bool detail::is_seed_name(std::string_view name) {
  static constexpr std::array of_all_draws = {"random_seed"sv, "rand_seed"sv,    "rng_seed"sv,       "manual_seed"sv,
                                              "global_seed"sv, "random_state"sv, "seed_everything"sv};
  return is_listed(run_names, name) || is_listed(of_all_draws, name);
}

bool detail::suggests_a_length(std::string_view name) {
  return suggests_a_counter(name) || (name.ends_with('s') && suggests_a_counter(name.substr(0, name.size() - 1)));
}

bool detail::suggests_wall_time(std::string_view name) {
  static constexpr std::array marks = {"walltime"sv, "wallclock"sv, "timestamp"sv, "elapsed"sv};
  const std::vector<std::string_view> words = words_of_name(name);
  const auto is_mark = [](std::string_view word) { return is_listed(marks, word); };
  return std::ranges::any_of(words, is_mark) || words == std::vector{"wall"sv, "time"sv} || name == "_runtime";
}

bool detail::suggests_the_log_of_a_run(std::string_view stem) {
  static constexpr std::array logs = {"metrics"sv, "log"sv, "history"sv, "progress"sv, "train"sv, "training"sv};
  return std::ranges::any_of(words_of_name(stem), [](std::string_view word) {
    return is_listed(logs, word) || is_listed(validation_names, word);
  });
}

bool detail::is_date_or_seed_folder(std::string_view name) {
  static constexpr std::array dates = {"0000-00-00"sv, "0000-00-00-00-00"sv, "0000-00-00-00-00-00"sv,
                                       "00000000-000000"sv};
  std::string shape(name);
  for (char& c : shape) {
    if (c >= '0' && c <= '9') c = '0';
    if ("_=:T "sv.find(c) != std::string_view::npos) c = '-';
  }
  if (name.starts_with("20") && is_listed(dates, shape)) return true;
  const bool is_time_of_day = shape == "00-00-00" && name[2] == '-';
  shape.erase(shape.find_last_not_of('0') + 1);
  return is_time_of_day || is_listed(std::array{"seed"sv, "seed-"sv}, shape);
}

std::size_t detail::place_of_phase(std::string_view name) {
  const auto has_one_of = [words = words_of_path(name)](std::span<const std::string_view> names) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_listed(names, word); });
  };
  if (has_one_of(validation_names)) return 0;
  return has_one_of(test_names) ? 1 : 2;
}

std::size_t detail::depth_of_index(std::string_view name) {
  std::size_t depth = counter_names.size();
  while (depth != 0 && !is_listed({&counter_names.at(depth - 1), 1}, name)) --depth;
  return depth;
}

bool detail::is_error_name(std::string_view name) { return std::ranges::count(error_names, name) != 0; }

}  // namespace datafs
