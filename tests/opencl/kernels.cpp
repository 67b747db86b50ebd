// Kernels, through OpenCL and as C++.
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <datafs/datafs.hpp>
#include <datafs/kernel.hpp>
#include <datafs/table/host_kernel.hpp>
#include <fstream>
#include <sstream>
#include <thread>

namespace {

using namespace datafs;
using Catch::Contains;
using Doubles = std::vector<double>;
using Longs = std::vector<std::int64_t>;

namespace as_cpp {
using namespace datafs::kernel_names;
#include <datafs/table/kernel_words.h>

#include "kernels.cl"

#include <datafs/table/kernel_words.h>
}  // namespace as_cpp

std::string source() {
  std::ostringstream text;
  text << std::ifstream(std::filesystem::path(__FILE__).replace_extension(".cl")).rdbuf();
  return text.str();
}

template <class Way, class Function>
Way make(Function function, const char* name, const KernelOptions& options = {}) {
  if constexpr (std::is_same_v<Way, Kernel>) {
    return {source(), name, options};
  } else {
    return {function, source(), name, options};
  }
}

Store net(double in = 1) {
  Store store;
  store.set_all({{"params/dt", 0.5}, {"state/in", Doubles(4, in)}, {"state/v", Doubles(4)}, {"state/out", Doubles(4)}});
  return store;
}

// Uploads and downloads since it was last asked.
std::pair<int, int> moved() {
  static Transfers last;
  const Transfers before = std::exchange(last, transfers());
  return {last.uploads - before.uploads, last.downloads - before.downloads};
}

}  // namespace

TEMPLATE_TEST_CASE("Arguments are bound by name, in whichever directory", "", Kernel, HostKernel) {
  const auto add = make<TestType>(as_cpp::add, "add");
  const Store both;
  both.put("a", net(1).pin());
  both.put("b", net(4).pin());
  for (const char* name : {"a", "b", "a"}) add.run(both.dir(name), 3);
  add.run(both.dir("a"), 0);
  CHECK(both.get<Doubles>("a/state/v") == Doubles{1, 1, 1, 0});
  CHECK(both.get<Doubles>("b/state/v") == Doubles{2, 2, 2, 0});
}

TEMPLATE_TEST_CASE("Scalars and extents go by value, over three dimensions", "", Kernel, HostKernel) {
  const Store store;
  store.set_all({{"scale", 2}, {"grid", Array(std::vector<float>(24)).reshaped({2, 3, 4})}});
  make<TestType>(as_cpp::number, "number").run(store, {4, 3, 2});
  const View<float> grid = store.read<float>("grid");
  CHECK(grid.shape() == Shape{2, 3, 4});
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const std::size_t place = i / 12 * 100 + i / 4 % 3 * 10 + i % 4;
    CHECK(grid[i] == static_cast<float>(2 * place));
  }
}

TEMPLATE_TEST_CASE("A mistake is named, and changes nothing", "", Kernel, HostKernel) {
  const auto add = make<TestType>(as_cpp::add, "add", {.one_to_one = {"state/v"}});
  const Store store = net();
  const std::uint64_t generation = store.status("state/v").generation;
  CHECK_THROWS_WITH(add.run(store, 5), Contains("'state/v' has 4 elements, but there are 5 work items"));
  store.remove("state/in");
  CHECK_THROWS_WITH(add.run(store, 4), Contains("'/state' has no 'in'"));
  store.set("state/in", std::vector<float>(4));
  CHECK_THROWS_WITH(add.run(store, 4), Contains("state__in points to float64, but 'state/in' holds float32"));
  CHECK(store.status("state/v").generation == generation);

  const auto number = make<TestType>(as_cpp::number, "number");
  store.set_all(
      {{"scale", Doubles(2)}, {"grid", std::vector<float>(1)}, {"a", Array::blank(DType::int64, 1)}, {"b", Longs(1)}});
  CHECK_THROWS_WITH(number.run(store, 1), Contains("scale is one number"));
  store.set("scale", 1);
  CHECK_THROWS_WITH(number.run(store, 1), Contains("grid__shape1 asks for an extent"));
  CHECK_THROWS_WITH(make<TestType>(as_cpp::count, "count").run(store, 1), Contains("'a' has missing rows"));
  CHECK_THROWS_WITH(make<TestType>(as_cpp::add, "absent"), Contains("no such kernel"));
  CHECK_THROWS_WITH(make<TestType>(as_cpp::add, "add", {.one_to_one = {"v"}}), Contains("no argument points to it"));
}

TEST_CASE("A kernel that cannot be built says why") {
  CHECK_THROWS_WITH(Kernel("kernel void f() {\n  oops = 1;\n}", "f"), Contains("oops") && Contains(":2:"));
  CHECK_THROWS_WITH(Kernel("kernel void f(global float3* x) {}", "f"), Contains("x has the type float3*"));
  CHECK_THROWS_WITH(Kernel("kernel void f(local int* x) {}", "f"), Contains("local memory"));
  CHECK_THROWS_WITH(Kernel(source(), "add", {.device = "abacus"}), Contains("no OpenCL device is 'abacus'"));
}

TEST_CASE("A kernel may have the names of OpenCL's functions, vectors, a mask and its own work-groups") {
  const Kernel step(R"(
    __attribute__((reqd_work_group_size(2, 1, 1)))
    kernel void step(float length, global const uchar* on, global float4* x) {
      if (on[get_global_id(0)]) x[get_global_id(0)].w = length * get_local_size(0);
    })",
                    "step", {.one_to_one = {"x"}});
  const Store store;
  store.set_all(
      {{"length", 1.5}, {"on", Array(std::vector{0, 1}).astype(DType::boolean)}, {"x", std::vector<float>(8)}});
  step.run(store, 2);
  CHECK(store.get<Doubles>("x") == Doubles{0, 0, 0, 0, 0, 0, 0, 3});
  CHECK_THROWS_WITH(step.run(store, 1), Contains("no multiple"));
  CHECK_THROWS_WITH(step.run(store, 4), Contains("'x' has 2 vectors"));
}

TEST_CASE("The C++ way refuses a source whose arguments are in doubt") {
  CHECK_THROWS_WITH(HostKernel(as_cpp::count, source() + source(), "count"), Contains("has it twice"));
  const Store store;
  store.set_all({{"p", Longs(1)}, {"q", Longs(1)}});
  HostKernel(as_cpp::count, "void count(long p[], long* q)", "count").run(store, 1);
  CHECK(store.get<int>("p") == 1);
}

TEST_CASE("Readers and flushes are answered while another thread keeps the device busy") {
  constexpr std::size_t size = 200000;
  const std::filesystem::path path = std::filesystem::temp_directory_path() / fmt::format("busy-{}.zip", getpid());
  const Kernel count(source(), "count");
  const Store store;
  store.set_all({{"a", Longs(size)}, {"b", Longs(size)}});
  const Series<std::int64_t> handle = store.series<std::int64_t>("b");
  {
    Autosave autosave(store, path, {.if_exists = IfExists::replace});
    const std::jthread runner([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) count.run(store, size);
    });
    std::int64_t seen = 0;
    while (seen < 100) seen = store.read<std::int64_t>("a").back();
    CHECK(handle.read().back() >= seen);
    autosave.flush();
    CHECK(load(path).read<std::int64_t>("a").back() >= seen);
  }
  std::filesystem::remove(path);
}

TEST_CASE("Values move only when the host changes them or looks") {
  const Kernel add(source(), "add");
  const Kernel twice(source(), "twice");
  const Store store = net();
  moved();
  add.run(store, 4);
  twice.run(store, 4);
  CHECK(moved() == std::pair(4, 0));
  for (int i = 1; i < 1000; ++i) {
    add.run(store, 4);
    twice.run(store, 4);
  }
  CHECK(store.status("state/v").shape == Shape{4});
  CHECK(moved() == std::pair(0, 0));
  CHECK(store.get<Doubles>("state/out") == Doubles(4, 1000));
  CHECK(store.pin("state/out").elements() == store.read("state/out"));
  twice.run(store, 4);
  CHECK(moved() == std::pair(0, 1));
  store.set("params/dt", 2);
  store.set("state/v", Doubles(4, 1));
  add.run(store, 4);
  CHECK(moved() == std::pair(2, 0));
  store.edit<double>("state/v")[0] = 10;
  store.append("state/in", 0.0);
  add.run(store, 4);
  CHECK(moved() == std::pair(2, 1));
  CHECK(store.get<Doubles>("state/v") == Doubles{12, 5, 5, 5});
}

TEST_CASE("What a reader holds never changes, fetched or not") {
  const Kernel add(source(), "add");
  const Store store = net();
  const Series<double> handle = store.series<double>("state/v");
  add.run(store, 4);
  const Pinned unfetched = store.pin("state/v");
  store.copy("state/v", "copy");
  add.run(store, 4);
  const View<double> fetched = handle.read();
  add.run(store, 4);
  handle.append(7);
  CHECK(unfetched.elements().as<Doubles>() == Doubles(4, 0.5));
  CHECK(store.get<Doubles>("copy") == Doubles(4, 0.5));
  CHECK(fetched.as<Doubles>() == Doubles(4, 1));
  CHECK(store.get<Doubles>("state/v") == Doubles{1.5, 1.5, 1.5, 1.5, 7});
  add.run(store, 4);
  store.copy("copy", "state/v", CopyOptions::overwrite_existing);
  CHECK(handle.read().as<Doubles>() == Doubles(4, 0.5));
}

TEMPLATE_TEST_CASE("Outputs are one commit, and no thread's run is lost", "", Kernel, HostKernel) {
  const auto count = make<TestType>(as_cpp::count, "count");
  const Store store;
  store.set_all({{"a", Longs(100)}, {"b", Longs(100)}});
  std::atomic<int> running = 2;
  const auto run_many = [&] {
    for (int i = 0; i < 1000; ++i) count.run(store, 100);
    --running;
  };
  const std::jthread first(run_many);
  const std::jthread second(run_many);
  bool are_equal = true;
  while (running != 0) {
    const Pinned now = store.pin();
    are_equal = are_equal && now.children[0].elements() == now.children[1].elements();
  }
  CHECK(are_equal);
  CHECK(store.get<Longs>("a") == Longs(100, 2000));
}

TEST_CASE("Autosave and checkpoints have what the device has") {
  const std::filesystem::path path = std::filesystem::temp_directory_path() / fmt::format("kernels-{}.zip", getpid());
  const std::size_t size = GENERATE(4, 300000);
  const Kernel count(source(), "count");
  {
    const Store store;
    store.set_all({{"a", Longs(size)}, {"b", Longs(size)}});
    Autosave autosave(store, path, {.if_exists = IfExists::replace});
    for (int i = 1; i <= 4; ++i) {
      count.run(store, size);
      if (i == 2) autosave.checkpoint();
      autosave.flush();
      CHECK(load(path).get<Longs>("b") == Longs(size, i));
    }
    count.run(store, size);
  }
  CHECK(load(path).get<Longs>("a") == Longs(size, 5));
  {
    const Store store;
    const Autosave autosave(store, path, {.if_exists = IfExists::from_checkpoint});
    count.run(store, size);
    CHECK(store.get<Longs>("a") == Longs(size, 3));
  }
  std::filesystem::remove(path);
}

TEST_CASE("A forked child gets an error, and does not hang") {
  const Kernel add(source(), "add");
  const Store store = net();
  add.run(store, 4);
  add.finish();
  const pid_t child = fork();
  if (child == 0) {
    try {
      store.read("state/v");
    } catch (const Error& error) {
      _exit(error.code() == Errc::unsupported && store.get<double>("params/dt") == 0.5 ? 7 : 1);
    }
    _exit(2);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 7);
}
