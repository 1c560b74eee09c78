// What the parts of libcuda share. One lock covers them all, so one kernel runs at a time.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "kernel.h"

#pragma GCC visibility push(hidden)
namespace emulator {

// The driver API's codes.
#define STATUSES(X) \
    X(INVALID_VALUE, 1) X(OUT_OF_MEMORY, 2) X(NOT_INITIALIZED, 3) X(NO_DEVICE, 100) \
    X(INVALID_DEVICE, 101) X(INVALID_CONTEXT, 201) X(INVALID_PTX, 218) \
    X(UNSUPPORTED_PTX_VERSION, 222) X(INVALID_HANDLE, 400) X(NOT_FOUND, 500) \
    X(ILLEGAL_ADDRESS, 700) X(PEER_ACCESS_ALREADY_ENABLED, 704) X(MISALIGNED_ADDRESS, 716) \
    X(LAUNCH_FAILED, 719) X(SYSTEM_DRIVER_MISMATCH, 803)
#define X(name, code) name = code,
enum Status { SUCCESS = 0, STATUSES(X) };
#undef X

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
// The least of the cards that CUDA 13 supports.
constexpr Size MAX_SHARED = 64 << 10;
// Fills fresh memory. It is a NaN, and as an index far out of range.
constexpr uint32_t POISON = 0x7ff7dead;

// When, and by which thread, a word of memory was last written and read.
struct History {
    uint64_t write, read;
};

struct Buffer {
    char* start;
    Size size;
    // One for each word.
    History* history;
    bool is_writable;
};

struct Function {
    std::string name, source_path;
    const Kernel* kernel;
    int device;
    Size max_shared = 48 << 10;
    // Each kind of hazard is reported once.
    std::set<std::string> reported = {};
};

struct Launch {
    Function* function;
    Dim grid, block;
    Size shared;
    // With the host's addresses for the device's.
    std::vector<std::vector<char>> arguments = {};
    std::vector<Buffer> buffers = {};
};

// The thread that is running, and the times at which it last met others.
struct Running {
    const Launch* launch;
    unsigned thread;
    uint64_t now, launch_start, block_start, block_sync, warp_sync[MAX_THREADS / WARP];
    Buffer shared, stack;
};
extern Running running;

// grid.cpp
Status run(Launch& launch);
// Ends the launch, as a card would.
[[noreturn]] void fault(Status status, const std::string& what);
// Reports what a card would let pass, with results that cannot be relied on.
void hazard(const char* what, const std::string& where);

// driver.cpp
char* map_pages(Size size);
void poison(char* start, Size size);

}  // namespace emulator
#pragma GCC visibility pop
