#include "datafs/kernel.hpp"

#include <algorithm>
#include <set>

#include "datafs/base/default_floats.hpp"
#include "datafs/opencl/device.hpp"

namespace datafs {

using namespace detail;

namespace {

using Passing = KernelArgument::Passing;

// PoCL puts this before any name that is also a function of OpenCL, such as `step`.
constexpr std::string_view renamed = "_cl_";

cl::Kernel built(const Device& device, const std::string& source, const std::string& name,
                 const KernelOptions& options) {
  const std::string preamble = options.contract ? "" : "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n";
  cl_int status = CL_SUCCESS;
  const cl::Program program(device.context, preamble + source, false, &status);
  check_cl(status, "take the source");
  if (program.build(device.id, ("-cl-kernel-arg-info " + options.build_options).c_str()) != CL_SUCCESS)
    fail(Errc::malformed, "OpenCL's compiler says:\n{}", program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device.id));
  cl::Kernel kernel(program, name.c_str(), &status);
  if (status == CL_INVALID_KERNEL_NAME) kernel = cl::Kernel(program, (std::string(renamed) + name).c_str(), &status);
  if (status == CL_INVALID_KERNEL_NAME)
    fail(std::errc::invalid_argument, "the source has no such kernel, but only these: {}",
         program.getInfo<CL_PROGRAM_KERNEL_NAMES>());
  check_cl(status, "make the kernel");
  return kernel;
}

KernelArgument described(const cl::Kernel& kernel, cl_uint index) {
  constexpr std::array<std::pair<std::string_view, DType>, 10> types = {{
      {"char", DType::int8},
      {"short", DType::int16},
      {"int", DType::int32},
      {"long", DType::int64},
      {"uchar", DType::uint8},
      {"ushort", DType::uint16},
      {"uint", DType::uint32},
      {"ulong", DType::uint64},
      {"float", DType::float32},
      {"double", DType::float64},
  }};
  std::string name = kernel.getArgInfo<CL_KERNEL_ARG_NAME>(index);
  if (name.starts_with(renamed)) name.erase(0, renamed.size());
  const std::string type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index);
  const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index);
  const std::string pointee = type.substr(0, type.find_last_not_of("* ") + 1);
  const std::string element = pointee.substr(0, pointee.find_last_not_of("0123456789") + 1);
  const auto* const found = std::ranges::find(types, element, &std::pair<std::string_view, DType>::first);
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL)
    fail(Errc::unsupported, "{} is local memory, which is no value; declare it within the kernel", name);
  if (found == types.end())
    fail(Errc::unsupported, "{} has the type {}, which no value has; if that is a typedef, use #define", name, type);
  const std::size_t width = pointee == element ? 1 : std::stoul(pointee.substr(element.size()));
  if (width == 3 || (width != 1 && pointee == type))
    fail(Errc::unsupported, "{} has the type {}, but a vector must be pointed to, and have an even width", name, type);
  const bool is_const = space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
                        (kernel.getArgInfo<CL_KERNEL_ARG_TYPE_QUALIFIER>(index) & CL_KERNEL_ARG_TYPE_CONST) != 0;
  KernelArgument argument(name, found->second,
                          pointee == type ? Passing::by_value
                          : is_const      ? Passing::to_read
                                          : Passing::to_write);
  argument.width = width;
  return argument;
}

Variable::Use use_of(const KernelArgument& argument) {
  if (argument.passing == Passing::by_value) return argument.axis ? Variable::Use::outline : Variable::Use::elements;
  return argument.passing == Passing::to_read ? Variable::Use::read : Variable::Use::write;
}

cl::NDRange nd_range(const Range& range) {
  const auto [x, y, z] = range.extents;
  return range.dimensions == 1 ? cl::NDRange(x) : range.dimensions == 2 ? cl::NDRange(x, y) : cl::NDRange(x, y, z);
}

DeviceValue& on_device(const Variable& variable) { return static_cast<DeviceValue&>(*variable.replica); }

// One run's hold on its variables. Its end lets readers of the outputs go on, even if the launch has failed.
class Launch final : public Replicator {
 public:
  Launch(const Device& device, std::span<const KernelArgument> arguments, const Range& range)
      : device_(device), arguments_(arguments), range_(range) {
    variables.reserve(arguments.size());
    for (const KernelArgument& argument : arguments) variables.push_back({argument.path.string(), use_of(argument)});
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() override {
    for (const Variable& variable : variables) {
      if (is_claimed_ && variable.use == Variable::Use::write) on_device(variable).end_change();
    }
  }

  void claim_in(const Dir& dir) {
    claim(dir, variables, *this);
    is_claimed_ = true;
    for (const Variable& variable : variables) {
      if (variable.use == Variable::Use::read) on_device(variable).wait_for_change();
    }
  }

  const void* home() const override { return &device_; }
  void check(std::span<const Variable> found) const override {
    scalars.resize(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      arguments_[i].check(found[i].outline, found[i].has_missing_rows, range_);
      if (arguments_[i].passing == Passing::by_value)
        scalars[i] = arguments_[i].scalar(found[i].outline, found[i].array);
    }
  }
  std::shared_ptr<Replica> upload(const Array& array) const override { return DeviceValue::uploaded(device_, array); }
  std::shared_ptr<Replica> duplicate(const Replica& replica) const override {
    return static_cast<const DeviceValue&>(replica).duplicate();
  }

  std::vector<Variable> variables;
  mutable std::vector<Array> scalars;

 private:
  const Device& device_;
  std::span<const KernelArgument> arguments_;
  Range range_;
  bool is_claimed_ = false;
};

}  // namespace

class Kernel::State {
 public:
  State(const std::string& source, std::string name, const KernelOptions& options)
      : name(std::move(name)),
        device(Device::chosen(options.device)),
        kernel_(built(device, source, this->name, options)) {
    for (cl_uint i = 0; i < kernel_.getInfo<CL_KERNEL_NUM_ARGS>(); ++i) arguments_.push_back(described(kernel_, i));
    mark_one_to_one(arguments_, options);
    group_ = kernel_.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device.id);
  }

  void start(const Dir& dir, const Range& range) {
    Device::check_process();
    const bool is_empty = range.items() == 0;
    const cl::NDRange group = work_group(range);
    Launch launch(device, arguments_, range);
    launch.claim_in(dir);
    if (is_empty) return;
    const std::lock_guard lock(mutex_);
    for (cl_uint i = 0; i < arguments_.size(); ++i) {
      const Variable& variable = launch.variables[i];
      const Bytes& scalar = launch.scalars[i].bytes();
      check_cl(variable.replica ? kernel_.setArg(i, on_device(variable).buffer())
                                : kernel_.setArg(i, scalar.size(), scalar.data()),
               "pass an argument");
    }
    check_cl(device.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, nd_range(range), group), "start the kernel");
    // A driver may compile anew for each range, and crashes if the program ends meanwhile.
    constexpr std::size_t most_remembered = 4096;
    if (ranges_.size() == most_remembered) ranges_.clear();
    if (ranges_.insert(range.extents).second) device.wait();
  }

  const std::string name;
  Device& device;

 private:
  cl::NDRange work_group(Range range) const {
    if (group_[0] == 0) return cl::NullRange;
    for (std::size_t d = 0; d < group_.size(); ++d) {
      if (range.extents[d] % group_[d] != 0)
        fail(Errc::wrong_shape,
             "its work-groups have {} items along dimension {}, and the range has {}, which is no multiple", group_[d],
             d, range.extents[d]);
    }
    range.extents = group_;
    return nd_range(range);
  }

  std::array<std::size_t, 3> group_{};  // that it requires; else zeros
  std::mutex mutex_;                    // guards the next two
  std::set<std::array<std::size_t, 3>> ranges_;
  cl::Kernel kernel_;
  std::vector<KernelArgument> arguments_;
};

// A driver's compiler and its threads must not inherit the program's traps and flushing to zero.
Kernel::Kernel(const std::string& source, const std::string& name, const KernelOptions& options) {
  const DefaultFloats floats;
  state_ = doing("build the kernel", name, [&] { return std::make_shared<State>(source, name, options); });
}

void Kernel::run(const Dir& dir, const Range& range) const {
  doing("run the kernel", state_->name, [&] {
    state_->start(dir, range);
    state_->device.pace();
  });
}

void Kernel::finish() const {
  doing("finish the kernel", state_->name, [&] {
    Device::check_process();
    state_->device.wait();
  });
}

std::string Kernel::device_name() const { return state_->device.id.getInfo<CL_DEVICE_NAME>(); }

}  // namespace datafs
