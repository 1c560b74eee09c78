// Tells what a Vulkan process asks of its driver once it is steady: over the second half of its launches.
// It stands in for Vulkan's loader, whose path it is built with.
//
//   g++ -std=c++17 -shared -fPIC trace.cpp -o libvulkan.so.1 -DLOADER='"/usr/lib/libvulkan.so.1"'
//   LD_LIBRARY_PATH=. graphburn bench train-transe-l1 --backend wgpu --json
//
// It prints to stderr figures for one launch. The `launches` of the report turn them into a step's.

#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

namespace {

struct Totals {
  double uploaded, reads, allocations;
};

std::mutex mutex;
Totals totals;
// The totals at each launch.
std::vector<Totals> launches;
std::map<VkBuffer, VkBufferUsageFlags> usages;

// The driver's own function behind one of ours.
template <auto hook>
decltype(hook) driver;

// Uniform buffers hold the arguments of launches.
bool holds_tensors(VkBufferUsageFlags usage) {
  return usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT && !(usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
}

VkResult create(VkDevice device, const VkBufferCreateInfo* info, const VkAllocationCallbacks* host,
                VkBuffer* buffer) {
  std::lock_guard lock(mutex);
  VkResult result = driver<create>(device, info, host, buffer);
  usages[*buffer] = info->usage;
  totals.allocations += holds_tensors(info->usage);
  return result;
}

// Data reaches and leaves the device through staging buffers, which have no other use.
void copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy* parts) {
  std::lock_guard lock(mutex);
  if (usages[from] == VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
    for (uint32_t part = 0; part < count; ++part) totals.uploaded += parts[part].size;
  totals.reads += holds_tensors(usages[from]) && usages[to] == VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  driver<copy>(commands, from, to, count, parts);
}

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  std::lock_guard lock(mutex);
  launches.push_back(totals);
  driver<dispatch>(commands, x, y, z);
}

template <auto hook>
PFN_vkVoidFunction instead(PFN_vkVoidFunction function) {
  driver<hook> = decltype(hook)(function);
  return PFN_vkVoidFunction(hook);
}

PFN_vkVoidFunction find(VkDevice device, const char* text) {
  std::string_view name = text;
  PFN_vkVoidFunction function = driver<find>(device, text);
  if (name == "vkCreateBuffer") return instead<create>(function);
  if (name == "vkCmdCopyBuffer") return instead<copy>(function);
  return name == "vkCmdDispatch" ? instead<dispatch>(function) : function;
}

struct Report {
  ~Report() {
    if (launches.empty()) return;
    size_t half = launches.size() / 2;
    const Totals &first = launches[half], &last = launches.back();
    std::fprintf(stderr, "a launch: %g bytes uploaded, %g read-backs, %g new buffers for tensors\n",
                 (last.uploaded - first.uploaded) / half, (last.reads - first.reads) / half,
                 (last.allocations - first.allocations) / half);
  }
} report;

}  // namespace

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  static auto loader = PFN_vkGetInstanceProcAddr(dlsym(dlopen(LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  PFN_vkVoidFunction function = loader(instance, name);
  return std::string_view(name) == "vkGetDeviceProcAddr" ? instead<find>(function) : function;
}
