#include "datafs/opencl/device.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "datafs/kernel.hpp"

namespace datafs {

using namespace detail;

namespace {

std::atomic<std::uint64_t> uploads = 0;
std::atomic<std::uint64_t> downloads = 0;
std::atomic<pid_t> opencl_process = 0;

std::vector<cl::Device> all_devices() {
  std::vector<cl::Platform> platforms;
  std::vector<cl::Device> all;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> own;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &own);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

bool is_wished_for(const cl::Device& device, const std::string& wish) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  if (wish.empty() || wish == "gpu") return (type & CL_DEVICE_TYPE_GPU) != 0;
  return wish == "cpu" ? (type & CL_DEVICE_TYPE_CPU) != 0
                       : device.getInfo<CL_DEVICE_NAME>().find(wish) != std::string::npos;
}

template <class Object, class... Arguments>
Object made(const char* what, const Arguments&... arguments) {
  cl_int status = CL_SUCCESS;
  Object object(arguments..., &status);
  check_cl(status, what);
  return object;
}

}  // namespace

Transfers transfers() { return {uploads, downloads}; }

void detail::check_cl(cl_int status, const char* what) {
  const bool is_memory =
      status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
  if (is_memory) fail(std::errc::not_enough_memory, "OpenCL has too little memory to {}", what);
  if (status != CL_SUCCESS) fail(std::errc::io_error, "OpenCL failed to {}, with the error {}", what, status);
}

void Device::check_process() {
  pid_t first = 0;
  if (const pid_t own = getpid(); !opencl_process.compare_exchange_strong(first, own) && first != own)
    fail(Errc::unsupported, "OpenCL cannot be used in a child of the process that began to use it");
}

Device& Device::chosen(std::string wish) {
  static auto* const mutex = new ForkSafeMutex;
  static auto* const devices = new std::list<Device>;
  check_process();
  if (const char* set = std::getenv("DATAFS_DEVICE"); wish.empty() && set != nullptr) wish = set;
  const std::vector<cl::Device> all = all_devices();
  if (all.empty())
    fail(std::errc::no_such_device,
         "there is no OpenCL device; Debian's pocl-opencl-icd makes one of the processor, and HostKernel needs none");
  auto found = std::ranges::find_if(all, [&](const cl::Device& device) { return is_wished_for(device, wish); });
  if (found == all.end() && wish.empty()) found = all.begin();
  if (found == all.end()) {
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const cl::Device& device : all) names.push_back(device.getInfo<CL_DEVICE_NAME>());
    fail(std::errc::no_such_device, "no OpenCL device is '{}'; there is {}", wish, fmt::join(names, ", and "));
  }
  const std::lock_guard lock(*mutex);
  const auto known = std::ranges::find_if(*devices, [&](const Device& device) { return device.id() == (*found)(); });
  return known != devices->end() ? *known : devices->emplace_back(*found);
}

Device::Device(cl::Device id)
    : id(std::move(id)),
      context(made<cl::Context>("make a context", this->id, nullptr, nullptr, nullptr)),
      queue(made<cl::CommandQueue>("make a queue", context, this->id, cl_command_queue_properties{0})) {}

void Device::wait() const {
  cl::Event marker;
  check_cl(queue.enqueueMarkerWithWaitList(nullptr, &marker), "mark the queue");
  wait_for(marker);
}

// A blocking call may wait until the queue is empty, which it never is while another thread goes on launching.
void Device::wait_for(const cl::Event& event) const {
  check_cl(queue.flush(), "flush the queue");
  check_cl(event.wait(), "run a kernel");
}

void Device::pace() {
  constexpr std::uint64_t longest_stride = 256;
  constexpr std::chrono::milliseconds usual_time(50);
  if (++launches_ < stride_) return;
  cl::Event waypoint;
  check_cl(queue.enqueueMarkerWithWaitList(nullptr, &waypoint), "mark the queue");
  {
    const std::lock_guard lock(mutex_);
    std::swap(waypoint, last_waypoint_);
    launches_ = 0;
  }
  const auto start = std::chrono::steady_clock::now();
  if (waypoint() != nullptr) wait_for(waypoint);
  const bool is_far_ahead = std::chrono::steady_clock::now() - start > usual_time;
  stride_ = std::clamp<std::uint64_t>(is_far_ahead ? stride_ / 4 : stride_ * 2, 1, longest_stride);
}

DeviceValue::DeviceValue(const Device& device, Outline outline, const void* elements)
    : device_(device), outline_(std::move(outline)) {
  const bool copies = elements != nullptr && byte_size() != 0;
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (copies ? CL_MEM_COPY_HOST_PTR : 0);
  buffer_ = made<cl::Buffer>("hold a value", device.context, flags, std::max<std::size_t>(byte_size(), 1),
                             copies ? const_cast<void*>(elements) : nullptr);
}

std::shared_ptr<DeviceValue> DeviceValue::uploaded(const Device& device, const Array& array) {
  auto value = std::make_shared<DeviceValue>(device, Outline{array.dtype(), array.shape()}, array.bytes().data());
  ++uploads;
  return value;
}

std::shared_ptr<DeviceValue> DeviceValue::duplicate() const {
  auto copy = std::make_shared<DeviceValue>(device_, outline_, nullptr);
  wait_for_change();
  if (byte_size() != 0)
    check_cl(device_.queue.enqueueCopyBuffer(buffer_, copy->buffer_, 0, 0, byte_size()), "copy a value");
  return copy;
}

Array DeviceValue::elements() const {
  if (is_changing_) Device::check_process();
  wait_for_change();
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_download_stale_, false)) downloaded_.reset();
  if (downloaded_) return *downloaded_;
  Device::check_process();
  const std::size_t size = byte_size();
  const std::shared_ptr<void> bytes(operator new(size), [](void* address) { operator delete(address); });
  if (size != 0) {
    cl::Event done;
    check_cl(device_.queue.enqueueReadBuffer(buffer_, CL_FALSE, 0, size, bytes.get(), nullptr, &done), "fetch a value");
    device_.wait_for(done);
  }
  ++downloads;
  return downloaded_.emplace(Array::adopt(outline_.dtype, outline_.shape, bytes.get(), bytes));
}

// Nobody else has it now, so no lock is needed.
void DeviceValue::begin_change() noexcept {
  is_download_stale_ = true;
  is_changing_ = true;
}

void DeviceValue::end_change() noexcept {
  is_changing_ = false;
  is_changing_.notify_all();
}

}  // namespace datafs
