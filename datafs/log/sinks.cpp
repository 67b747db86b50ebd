#include <algorithm>

#include "datafs/log/profile.hpp"

namespace datafs {

ProfileSink console_sink(std::FILE* stream) {
  return [stream](const Usage& window) {
    if (window.ops.empty()) return;
    std::size_t width = 2;
    for (const OpUsage& op : window.ops) width = std::max(width, op.name.size());
    std::string text =
        fmt::format("{}: {:.3f} s, utilisation {:.2f}\n  {:<{}} {:>10} {:>10} {:>10} {:>10}\n", window.identity,
                    window.wall_seconds(), window.utilisation(), "op", width, "count", "seconds", "GB/s", "Gflop/s");
    for (const OpUsage& op : window.ops) {
      text += fmt::format("  {:<{}} {:>10} {:>10.4f} {:>10.3g} {:>10.3g}\n", op.name, width, op.count, op.seconds,
                          op.bytes / op.seconds / 1e9, op.flops / op.seconds / 1e9);
    }
    std::fputs(text.c_str(), stream);
  };
}

ProfileSink history_sink(const Dir& dir) {
  dir.set_meta({}, "plot.x", "window");
  dir.set_meta({}, "plot.by", "op");
  return [dir](const Usage& window) {
    if (window.ops.empty()) return;
    const Table ops = window.op_table();
    const auto before = dir.exists("window") ? dir.read<std::int64_t>("window") : View<std::int64_t>();
    Row columns = {
        {"window", std::vector(ops.rows(), before.empty() ? 0 : before.back() + 1)},
        {"time", std::vector(ops.rows(), std::chrono::duration<double>(window.end.time_since_epoch()).count())}};
    for (const std::string& name : ops.names()) columns.emplace_back(name, ops.column(name));
    dir.append_rows(columns);
    if (!before.empty()) return;
    for (const char* name : {"time", "per_op_second", "per_wall_second"}) dir.set_meta(name, "plot", false);
  };
}

}  // namespace datafs
