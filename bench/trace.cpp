// Tells what a CUDA process does once it is steady: over the second half of its kernels.
//
//   g++ -shared -fPIC -O2 trace.cpp -o trace.so -I $CUDA_PATH/include -L $CUDA_PATH/lib64 -lcupti
//   CUDA_INJECTION64_PATH=./trace.so graphburn bench train-transe-l1 --backend cuda --json
//
// It prints to stderr the count, bytes and microseconds of each kind of work for 1,000 launches.
// The `launches` of the report turn those into figures for a step.

#include <cupti.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

struct Event {
  std::string name;
  uint64_t start, end, bytes;
  bool is_kernel;
};

// Never freed, since CUPTI still delivers while the process ends.
auto& events = *new std::vector<Event>;
std::mutex mutex;

void lend(uint8_t** buffer, size_t* size, size_t* records) {
  *size = 16 << 20;
  *buffer = static_cast<uint8_t*>(std::aligned_alloc(8, *size));
  *records = 0;
}

void collect(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  std::lock_guard lock(mutex);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      auto kernel = reinterpret_cast<CUpti_ActivityKernel10*>(record);
      events.push_back({kernel->name, kernel->start, kernel->end, 0, true});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      auto copy = reinterpret_cast<CUpti_ActivityMemcpy6*>(record);
      auto name = copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD   ? "(upload)"
                  : copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "(read-back)"
                                                                      : "(copy)";
      events.push_back({name, copy->start, copy->end, copy->bytes, false});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
      auto memory = reinterpret_cast<CUpti_ActivityMemory4*>(record);
      events.push_back({"(allocation)", memory->timestamp, memory->timestamp, memory->bytes, false});
    }
  }
  std::free(buffer);
}

void report() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::lock_guard lock(mutex);
  std::vector<uint64_t> starts;
  for (auto& event : events) {
    if (event.is_kernel) starts.push_back(event.start);
  }
  if (starts.empty()) return;
  std::sort(starts.begin(), starts.end());
  uint64_t first = starts[starts.size() / 2], last = starts.back();
  double share = 1000.0 / (starts.size() - starts.size() / 2);

  struct Total {
    double count, bytes, microseconds;
  };
  std::map<std::string, Total> totals{{"(elapsed)", {0, 0, share * (last - first) / 1e3}}};
  for (auto& event : events) {
    if (event.start < first || event.start > last) continue;
    for (auto& name : {event.name, std::string(event.is_kernel ? "(kernels)" : "(others)")}) {
      totals[name].count += share;
      totals[name].bytes += share * event.bytes;
      totals[name].microseconds += share * (event.end - event.start) / 1e3;
    }
  }
  for (auto& [name, total] : totals) {
    std::fprintf(stderr, "%.3f\t%.0f\t%.1f\t%s\n", total.count, total.bytes, total.microseconds,
                 name.c_str());
  }
}

}  // namespace

// The driver calls this in the library that CUDA_INJECTION64_PATH names.
extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(lend, collect);
  for (auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                    CUPTI_ACTIVITY_KIND_MEMORY2}) {
    cuptiActivityEnable(kind);
  }
  std::atexit(report);
  return 1;
}
