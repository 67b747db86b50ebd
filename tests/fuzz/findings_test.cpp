// Inputs that have broken a parser, or are meant to.
#include "tests/fuzz/targets.hpp"
#include "tests/support/support.hpp"

TEST_CASE("every start of a sound input is read or refused") {
  StringSink npy;
  detail::layout_content(Pinned::value("", Names{"é", std::string(1, '\0')}))->write_to(npy);
  const std::vector<std::pair<std::string, std::string>> inputs = {
      {"npy", npy.text},
      {"text", "Title\n# a\na,\"b\",v[0],v[1]\n1.5,\"x\"\"y\",NA,1\n"},
      {"text", "_H:\t%v[1:0]<1:2>\t%v[1:1]\n_D:\t1\t2\n"},
      {"sidecar", R"({"datafs":1,"children":[{"name":"x","type":"int8","shape":[2],"missing":[[0,1]]}]})"},
      {"journal", R"([{"node":0,"type":"directory","keep":1,"children":[[2,"e"]]}])"
                  "\n"},
      {"expression", "if(a < 0 or `s` == 'x', b/c ^ 2 // 3, mean(v[1]))"},
  };
  for (const auto& [target, input] : inputs) {
    for (std::size_t size = 0; size < input.size(); ++size) fuzz::run(target, input.substr(0, size));
    CHECK(fuzz::run(target, input));
  }
}
