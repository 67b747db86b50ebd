// A kernel's run, against the same kernel driven by hand.
#include "tests/bench/job.hpp"

#if WITH_OPENCL
#include <CL/opencl.hpp>

#include "datafs/kernel.hpp"

namespace bench {
namespace {

constexpr const char* relax_source = R"(
  #pragma OPENCL FP_CONTRACT OFF
  kernel void relax(double params__dt, global const double* state__in, global double* state__v) {
    size_t i = get_global_id(0);
    state__v[i] += params__dt * (state__in[i] - state__v[i]);
  })";
constexpr double relax_step = 1e-4;

Side relaxing_in_datafs(const Kernel& kernel, std::size_t items, std::size_t runs) {
  return [=] {
    const Store store;
    store.set_all(
        {{"params/dt", relax_step}, {"state/in", normal_numbers(items)}, {"state/v", std::vector<double>(items)}});
    kernel.run(store, items);
    kernel.finish();
    const auto start = Clock::now();
    for (std::size_t i = 0; i < runs; ++i) kernel.run(store, items);
    kernel.finish();
    return Result{seconds_since(start), store.read<double>("state/v").back()};
  };
}

cl::Device device_named(const std::string& name) {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (device.getInfo<CL_DEVICE_NAME>() == name) return device;
    }
  }
  throw std::runtime_error("there is no device " + name);
}

// Its arguments are set once.
Side relaxing_by_hand(const cl::Device& device, std::size_t items, std::size_t runs) {
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device);
  const cl::Program program(context, relax_source, true);
  return [=] {
    std::vector<double> in = normal_numbers(items);
    std::vector<double> v(items);
    const std::size_t size = items * sizeof(double);
    const cl::Buffer in_buffer(context, CL_MEM_COPY_HOST_PTR, size, in.data());
    const cl::Buffer v_buffer(context, CL_MEM_COPY_HOST_PTR, size, v.data());
    cl::Kernel kernel(program, "relax");
    kernel.setArg(0, relax_step);
    kernel.setArg(1, in_buffer);
    kernel.setArg(2, v_buffer);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, items);
    queue.finish();
    const auto start = Clock::now();
    for (std::size_t i = 0; i < runs; ++i) queue.enqueueNDRangeKernel(kernel, cl::NullRange, items);
    queue.finish();
    const double seconds = seconds_since(start);
    queue.enqueueReadBuffer(v_buffer, CL_TRUE, 0, size, v.data());
    return Result{seconds, v.back()};
  };
}

Sides relaxing(std::size_t items, std::size_t runs, double target) {
  const Kernel kernel(relax_source, "relax");
  return {relaxing_in_datafs(kernel, items, runs),
          {{"OpenCL by hand", relaxing_by_hand(device_named(kernel.device_name()), items, runs), target}}};
}

}  // namespace

std::vector<Job> kernel_jobs() {
  return {{"kernel", "500 runs of a kernel on 1M items",
           [](std::size_t scale) { return relaxing(1000000 * scale, 500, 1.1); }},
          {"kernel_one", "10,000 runs on one item, where 50 ms is 5 µs a run",
           [](std::size_t scale) { return relaxing(1, 10000 * scale, 0); }}};
}

}  // namespace bench
#else
std::vector<bench::Job> bench::kernel_jobs() { return {}; }
#endif
