// libcuda: the calls of the driver API that CubeCL and graphburn make.
//
// Work waits in a queue until the host asks for its result, which is the latest that a card may
// run it. So a missing synchronisation gives wrong data here every time.

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "emulator.h"

using namespace emulator;
using std::string, std::to_string;

char* emulator::map_pages(Size size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED) perror("cuda-emulator: mmap"), abort();
    return (char*)pages;
}

void emulator::poison(char* start, Size size) {
    std::fill_n((uint32_t*)start, (size + 3) / 4, POISON);
}

namespace {

// A device's address is the host's with this bit set, so the host faults if it uses one.
constexpr Size DEVICE_BIT = 1ul << 60;
constexpr Size MAX_QUEUED = 1024, GRANULE = 2 << 20;
constexpr Dim MAX_GRID = {0x7fffffff, 65535, 65535}, MAX_BLOCK = {1024, 1024, 64};

// Also its own primary context.
struct Device {
    int id;
    Size used = 0, finished = 0;
    std::map<Size, Buffer> allocations = {};
    std::deque<std::function<Status()>> queue = {};
    // Copies from other devices. They belong to no stream, and so wait for no work in the queue.
    std::vector<std::function<void()>> arrivals = {};
    std::set<int> peers = {};
    // After a kernel's fault, every call returns it.
    Status failure = SUCCESS;

    // Runs the work that has one of the first `count` places in the queue's history.
    Status finish(Size count) {
        for (; finished < count && !failure; finished++, queue.pop_front()) failure = queue[0]();
        return failure;
    }
    Size submitted() const { return finished + queue.size(); }
    Status finish() { return finish(submitted()); }

    Status submit(std::function<Status()> work) {
        queue.push_back(std::move(work));
        if (queue.size() > MAX_QUEUED) finish(finished + 1);
        return SUCCESS;
    }
};

// All streams of a device share its queue.
struct Stream {
    Device* device;
};

struct Event {
    Device* device;
    Size place = 0;
};

struct Module {
    void* library;
    string path;
};

struct Copy2D {
    struct Side {
        Size x, y;
        enum { HOST = 1, DEVICE = 2 } kind;
        Size host, device, array, pitch;
    } from, to;
    Size width, height;
};

Size setting(const char* name, Size fallback) {
    const char* value = getenv(name);
    return value ? strtoul(value, nullptr, 10) : fallback;
}

const Size DEVICES = setting("CUDA_EMULATOR_DEVICES", 1);
const Size MEMORY = setting("CUDA_EMULATOR_MIB", 8192) << 20;
const Size TAKEN = setting("CUDA_EMULATOR_TAKEN_MIB", 0) << 20;
// The CUDA version of the driver. That of nvrtc.cpp is 13.0.
const Size VERSION = setting("CUDA_EMULATOR_DRIVER", 13000);
const bool IS_BROKEN = setting("CUDA_EMULATOR_BROKEN", 0);
const Size CAPABILITY = setting("CUDA_EMULATOR_CAPABILITY", 86);
// A dry run has no data: it runs no kernel, copies nothing, and downloads zeros.
const bool IS_DRY = setting("CUDA_EMULATOR_DRY", 0);
FILE* const TRACE = getenv("CUDA_EMULATOR_TRACE") ? fopen(getenv("CUDA_EMULATOR_TRACE"), "w") : 0;

// These are never destroyed, since threads may still call while the process exits.
auto& devices = *new std::deque<Device>;
auto& pinned = *new std::map<Size, Size>;
std::mutex mutex;
thread_local Device* current;

[[gnu::format(printf, 2, 3)]] void trace(const Device* device, const char* format, ...) {
    if (!TRACE) return;
    va_list values;
    va_start(values, format);
    fprintf(TRACE, "%d ", device->id);
    vfprintf(TRACE, format, values);
    fputc('\n', TRACE);
    va_end(values);
}

Status refuse(const char* call, Status status, const string& why) {
    fprintf(stderr, "cuda-emulator: %s: refused: %s\n", call, why.c_str());
    return status;
}

#define REQUIRE(condition, status, why) \
    if (!(condition)) return refuse(__func__, status, why)
#define LOCK std::lock_guard lock(mutex)
#define IN_DEVICE(id) \
    LOCK; \
    REQUIRE(!devices.empty(), NOT_INITIALIZED, "cuInit was not called"); \
    REQUIRE(Size(id) < DEVICES, INVALID_DEVICE, "there is no device " + to_string(id))
#define IN_CONTEXT \
    LOCK; \
    REQUIRE(current, INVALID_CONTEXT, "this thread has no current context"); \
    if (current->failure) return current->failure
#define IN_STREAM(stream) \
    IN_CONTEXT; \
    REQUIRE(!stream || stream->device == current, INVALID_HANDLE, "another context's stream")

// So many bytes of a device, if one allocation holds them. Else its start is null.
Buffer find(Size address, Size size, const Device* device = current) {
    auto after = device->allocations.upper_bound(address);
    if (after == device->allocations.begin()) return {};
    auto& [start, whole] = *--after;
    Size offset = address - start;
    if (offset + size > whole.size) return {};
    return {whole.start + offset, size, whole.history + offset / 4, true};
}

bool is_pinned(Size address) {
    auto after = pinned.upper_bound(address);
    return after != pinned.begin() && (--after, address < after->first + after->second);
}

Status copy(const Copy2D& copy, Stream* stream) {
    IN_STREAM(stream);
    Size width = copy.width, height = copy.height;
    if (width == 0 || height == 0) return SUCCESS;
    char* ends[2];
    bool is_pageable = false;
    for (int end : {0, 1}) {
        auto& side = end ? copy.to : copy.from;
        Size offset = side.y * side.pitch + side.x, span = (height - 1) * side.pitch + width;
        REQUIRE(side.pitch >= side.x + width && (height == 1 || side.pitch < 1ul << 31),
                INVALID_VALUE, "a pitch of " + to_string(side.pitch));
        bool is_host = side.kind == side.HOST;
        ends[end] = is_host ? (char*)side.host + offset : find(side.device + offset, span).start;
        REQUIRE(ends[end], INVALID_VALUE, "it reaches outside this device's allocations");
        is_pageable |= is_host && !is_pinned(side.host);
    }
    const char* kind = copy.from.kind == copy.from.HOST ? "upload"
                       : copy.to.kind == copy.to.HOST   ? "download"
                                                        : "copy";
    trace(current, "%s %lu rows=%lu%s", kind, width * height, height, is_pageable ? " paged" : "");
    if (IS_DRY && copy.to.kind == copy.to.DEVICE) return SUCCESS;
    current->submit([=] {
        for (Size row = 0; row < height; row++) {
            char* to = ends[1] + row * copy.to.pitch;
            IS_DRY ? memset(to, 0, width) : memcpy(to, ends[0] + row * copy.from.pitch, width);
        }
        return SUCCESS;
    });
    // Only pinned memory is copied in the background.
    return is_pageable ? current->finish() : SUCCESS;
}

Copy2D::Side on_host(const void* address, Size size) {
    return {0, 0, Copy2D::Side::HOST, Size(address), 0, 0, size};
}

Copy2D::Side on_device(Size address, Size size) {
    return {0, 0, Copy2D::Side::DEVICE, 0, address, 0, size};
}

// Copies the arguments into `launch`, and finds the buffers that they point to.
Status bind(Launch& launch, void** arguments) {
    const Kernel& kernel = *launch.function->kernel;
    for (unsigned i = 0; i < kernel.parameter_count; i++) {
        const Parameter& parameter = kernel.parameters[i];
        auto bytes = (char*)arguments[i];
        auto& argument = launch.arguments.emplace_back(bytes, bytes + parameter.size);
        if (!parameter.element_size) continue;

        // Shapes and strides come with no length, in one of CubeCL's smallest slices.
        Size address = *(Size*)bytes, size = 512;
        if (i < kernel.buffer_count) {
            Size length = kernel.buffer_length(arguments[kernel.parameter_count - 1], i);
            size = length * parameter.element_size;
        }
        auto name = [&] { return "buffer " + to_string(i) + " of " + launch.function->name; };
        Buffer buffer = find(address, size);
        REQUIRE(buffer.start || size == 0, INVALID_VALUE, name() + " is not on this device");
        REQUIRE(address % parameter.element_alignment == 0, MISALIGNED_ADDRESS,
                name() + " is misaligned");
        buffer.is_writable = parameter.is_writable;
        for (const Buffer& other : launch.buffers) {
            bool overlap = std::max(buffer.start, other.start) <
                           std::min(buffer.start + buffer.size, other.start + other.size);
            if (overlap && (buffer.is_writable || other.is_writable) &&
                launch.function->reported.insert("overlap").second) {
                fprintf(stderr, "cuda-emulator: hazard: %s overlaps another, which `__restrict__` "
                                "forbids\n    in %s\n",
                        name().c_str(), launch.function->source_path.c_str());
            }
        }
        launch.buffers.push_back(buffer);
        memcpy(argument.data(), &buffer.start, sizeof buffer.start);
    }
    return SUCCESS;
}

bool fits(Dim size, Dim limit) {
    return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

}  // namespace

// Otherwise g++ hides a function that takes one of the hidden types.
#pragma GCC visibility push(default)
extern "C" {

// Devices and contexts

Status cuInit(unsigned) {
    LOCK;
    if (IS_BROKEN) return SYSTEM_DRIVER_MISMATCH;
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    if (DEVICES == 0 || (visible && !*visible)) return NO_DEVICE;
    while (devices.size() < DEVICES) devices.push_back({int(devices.size()), TAKEN});
    return SUCCESS;
}

Status cuDriverGetVersion(int* version) { return *version = VERSION, SUCCESS; }

Status cuGetErrorName(Status status, const char** name) {
#define X(label, code) status == code ? "CUDA_ERROR_" #label:
    return *name = STATUSES(X) "CUDA_SUCCESS", SUCCESS;
#undef X
}

Status cuGetErrorString(Status status, const char** text) { return cuGetErrorName(status, text); }

Status cuDeviceGetCount(int* count) {
    IN_DEVICE(0);
    return *count = DEVICES, SUCCESS;
}

Status cuDeviceGet(int* device, int id) {
    IN_DEVICE(id);
    return *device = id, SUCCESS;
}

Status cuDeviceGetName(char* name, int size, int id) {
    IN_DEVICE(id);
    return snprintf(name, size, "CUDA emulator"), SUCCESS;
}

Status cuDeviceGetPCIBusId(char* address, int size, int id) {
    IN_DEVICE(id);
    return snprintf(address, size, "ffff:%02x:00.0", id), SUCCESS;
}

Status cuDeviceTotalMem_v2(Size* bytes, int id) {
    IN_DEVICE(id);
    return *bytes = MEMORY, SUCCESS;
}

Status cuDeviceGetAttribute(int* value, int attribute, int id) {
    IN_DEVICE(id);
    const std::map<int, Size> values = {
        {1, MAX_THREADS}, {2, MAX_BLOCK.x}, {3, MAX_BLOCK.y}, {4, MAX_BLOCK.z},
        {5, MAX_GRID.x},  {6, MAX_GRID.y},  {7, MAX_GRID.z},  {10, WARP},
        {16, 28},  // Multiprocessors
        {75, CAPABILITY / 10}, {76, CAPABILITY % 10}, {97, MAX_SHARED},
    };
    REQUIRE(values.count(attribute), INVALID_VALUE, "attribute " + to_string(attribute));
    return *value = values.at(attribute), SUCCESS;
}

Status cuDevicePrimaryCtxRetain(Device** context, int id) {
    IN_DEVICE(id);
    return *context = &devices[id], SUCCESS;
}

Status cuCtxSetCurrent(Device* context) { return current = context, SUCCESS; }

Status cuCtxSynchronize() {
    IN_CONTEXT;
    trace(current, "wait context");
    for (auto& arrive : std::exchange(current->arrivals, {})) arrive();
    return current->finish();
}

Status cuCtxEnablePeerAccess(Device* peer, unsigned) {
    IN_CONTEXT;
    REQUIRE(peer != current, INVALID_DEVICE, "a device is no peer of itself");
    return current->peers.insert(peer->id).second ? SUCCESS : PEER_ACCESS_ALREADY_ENABLED;
}

// Memory

Status cuMemGetInfo_v2(Size* free, Size* total) {
    IN_CONTEXT;
    return *free = MEMORY - current->used, *total = MEMORY, SUCCESS;
}

Status cuMemAlloc_v2(Size* address, Size size) {
    IN_CONTEXT;
    REQUIRE(size, INVALID_VALUE, "no bytes");
    Size taken = (size + GRANULE - 1) / GRANULE * GRANULE;
    if (current->used + taken > MEMORY) {
        trace(current, "out-of-memory %lu used=%lu", size, current->used);
        return OUT_OF_MEMORY;
    }
    Buffer buffer = {map_pages(size), size, (History*)map_pages(size / 4 * sizeof(History) + 1), 1};
    if (!IS_DRY) poison(buffer.start, size);
    *address = Size(buffer.start) | DEVICE_BIT;
    current->allocations[*address] = buffer;
    current->used += taken;
    trace(current, "allocate %lu used=%lu", size, current->used);
    return SUCCESS;
}

Status cuMemFree_v2(Size address) {
    IN_CONTEXT;
    REQUIRE(current->allocations.count(address), INVALID_VALUE, "it is no allocation");
    if (current->finish()) return current->failure;
    Buffer buffer = current->allocations.extract(address).mapped();
    munmap(buffer.start, buffer.size);
    munmap(buffer.history, buffer.size / 4 * sizeof(History) + 1);
    current->used -= (buffer.size + GRANULE - 1) / GRANULE * GRANULE;
    trace(current, "free %lu used=%lu", buffer.size, current->used);
    return SUCCESS;
}

Status cuMemAllocHost_v2(char** address, Size size) {
    IN_CONTEXT;
    *address = size ? map_pages(size) : nullptr;
    if (!IS_DRY) poison(*address, size);
    pinned[Size(*address)] = size;
    trace(current, "pin %lu", size);
    return SUCCESS;
}

Status cuMemFreeHost(char* address) {
    IN_CONTEXT;
    REQUIRE(pinned.count(Size(address)), INVALID_VALUE, "it is no allocation");
    if (current->finish()) return current->failure;
    Size size = pinned.extract(Size(address)).mapped();
    munmap(address, size);
    trace(current, "unpin %lu", size);
    return SUCCESS;
}

Status cuMemcpy2DAsync_v2(const Copy2D* rows, Stream* stream) { return copy(*rows, stream); }

Status cuMemcpyHtoDAsync_v2(Size to, const void* from, Size size, Stream* stream) {
    return copy({on_host(from, size), on_device(to, size), size, 1}, stream);
}

Status cuMemcpyDtoHAsync_v2(void* to, Size from, Size size, Stream* stream) {
    return copy({on_device(from, size), on_host(to, size), size, 1}, stream);
}

Status cuMemcpyDtoDAsync_v2(Size to, Size from, Size size, Stream* stream) {
    return copy({on_device(from, size), on_device(to, size), size, 1}, stream);
}

// Without access to its peer, a device copies through the host.
Status cuMemcpyPeer(Size to, Device* target, Size from, Device* source, Size size) {
    IN_CONTEXT;
    char *sink = find(to, size, target).start, *origin = find(from, size, source).start;
    REQUIRE(sink && origin, INVALID_VALUE, "it reaches outside its devices' allocations");
    trace(target, "peer %lu from=%d%s", size, source->id, target->peers.count(source->id) ? "" : " paged");
    if (!IS_DRY) current->arrivals.push_back([=] { memcpy(sink, origin, size); });
    return SUCCESS;
}

// Streams and events

Status cuStreamCreate(Stream** stream, unsigned) {
    IN_CONTEXT;
    return *stream = new Stream{current}, SUCCESS;
}

Status cuStreamSynchronize(Stream* stream) {
    IN_STREAM(stream);
    trace(current, "wait stream");
    return current->finish();
}

Status cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    IN_STREAM(stream);
    return event->device == current ? SUCCESS : event->device->finish(event->place);
}

Status cuEventCreate(Event** event, unsigned) {
    IN_CONTEXT;
    return *event = new Event{current}, SUCCESS;
}

Status cuEventRecord(Event* event, Stream* stream) {
    IN_STREAM(stream);
    REQUIRE(event->device == current, INVALID_HANDLE, "another context's event");
    return event->place = current->submitted(), SUCCESS;
}

// An event knows its context, so any thread may wait for it or destroy it. One with no context
// launches nothing, so its wait need not hold up the work.
Status cuEventSynchronize(Event* event) {
    LOCK;
    trace(event->device, "%s event", current ? "wait" : "watch");
    return event->device->finish(event->place);
}

Status cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

// Kernels

Status cuModuleLoadData(Module** module, const char* path) {
    IN_CONTEXT;
    if (VERSION < 13000) return UNSUPPORTED_PTX_VERSION;
    void* library = IS_DRY ? nullptr : dlopen(path, RTLD_NOW);
    REQUIRE(library || IS_DRY, INVALID_PTX, dlerror());
    return *module = new Module{library, path}, SUCCESS;
}

Status cuModuleGetFunction(Function** function, Module* module, const char* name) {
    IN_CONTEXT;
    static const Kernel absent = {nullptr, nullptr, 0, MAX_THREADS, 0, nullptr};
    string symbol = string("emulated_") + name;
    auto kernel = IS_DRY ? &absent : (const Kernel*)dlsym(module->library, symbol.c_str());
    REQUIRE(kernel, NOT_FOUND, name);
    string source_path = module->path.substr(0, module->path.rfind('.')) + ".cu";
    trace(current, "load %s %s", name, source_path.c_str());
    return *function = new Function{name, source_path, kernel, current->id}, SUCCESS;
}

Status cuFuncSetAttribute(Function* function, int attribute, int value) {
    IN_CONTEXT;
    REQUIRE(attribute == 8, INVALID_VALUE, "only the size of dynamic shared memory can be set");
    REQUIRE(Size(value) <= MAX_SHARED, INVALID_VALUE, "too much shared memory");
    return function->max_shared = value, SUCCESS;
}

Status cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned x, unsigned y, unsigned z, unsigned shared, Stream* stream,
                      void** arguments, void**) {
    IN_STREAM(stream);
    Launch launch = {function, {grid_x, grid_y, grid_z}, {x, y, z}, shared};
    const string& name = function->name;
    REQUIRE(function->device == current->id, INVALID_HANDLE, name + " is another context's");
    REQUIRE(fits(launch.grid, MAX_GRID), INVALID_VALUE, "the grid of " + name);
    REQUIRE(fits(launch.block, MAX_BLOCK) &&
                x * y * z <= std::min(MAX_THREADS, function->kernel->max_threads),
            INVALID_VALUE, "the block of " + name);
    REQUIRE(shared <= function->max_shared, INVALID_VALUE, "the shared memory of " + name);
    if (Status status = bind(launch, arguments)) return status;
    trace(current, "launch %s grid=%u,%u,%u block=%u,%u,%u shared=%u %s", name.c_str(), grid_x,
          grid_y, grid_z, x, y, z, shared, basename(function->source_path.c_str()));
    if (IS_DRY) return SUCCESS;
    return current->submit([launch = std::move(launch)]() mutable { return run(launch); });
}
}
