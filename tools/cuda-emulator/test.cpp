// Shows that right kernels get right results, and that each check catches its mistake.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>

using std::string;

extern "C" {
int nvrtcCreateProgram(void**, const char*, const char*, int, void*, void*);
int nvrtcCompileProgram(void*, int, const char**), nvrtcGetPTX(void*, char*);
int nvrtcGetProgramLog(void*, char*);
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void**, int), cuCtxSetCurrent(void*);
int cuMemAlloc_v2(char**, size_t), cuMemAllocHost_v2(float**, size_t), cuStreamSynchronize(void*);
int cuMemcpyDtoHAsync_v2(void*, char*, size_t, void*), cuMemcpy2DAsync_v2(size_t*, void*);
int cuModuleLoadData(void**, const char*), cuModuleGetFunction(void**, void*, const char*);
int cuFuncSetAttribute(void*, int, int);
int cuMemcpyPeer(char*, void*, char*, void*, size_t), cuCtxSynchronize();
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void*, void**, void**);
}

char* memory;
float* result;

void* enter(int device) {
    void* context;
    cuDevicePrimaryCtxRetain(&context, device);
    cuCtxSetCurrent(context);
    return context;
}

struct Shape {
    unsigned grid_y = 1, threads = 64, shared = 256, offset = 0;
};

// Runs `body` in two blocks on the 128 floats of `out`, and starts to copy them to `result`.
void launch(const string& body, Shape shape = {}) {
    string source = R"(
        struct alignas(16) float_4 { float i_0, i_1, i_2, i_3; };
        struct info_st { unsigned static_meta[2]; };
        extern "C" __global__ void __launch_bounds__(64) test(float* out, info_st const info) {
            extern __shared__ __align__(16) char bytes[];
            float* shared = reinterpret_cast<float*>(&bytes[0]);
            unsigned t = threadIdx.x, i = blockIdx.x * 64 + t;
        )" + body + "}";
    static char text[1 << 16];
    const char* option = "--gpu-architecture=sm_86";
    void *program, *module, *function;
    nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr);
    if (nvrtcCompileProgram(program, 1, &option)) {
        nvrtcGetProgramLog(program, text), fputs(text, stderr), exit(1);
    }
    nvrtcGetPTX(program, text);
    cuModuleLoadData(&module, text);
    cuModuleGetFunction(&function, module, "test");
    cuFuncSetAttribute(function, 8, 48 << 10);
    char* out = memory + shape.offset;
    unsigned lengths[2] = {128};
    void* arguments[] = {&out, lengths};
    cuLaunchKernel(function, 2, shape.grid_y, 1, shape.threads, 1, 1, shape.shared, nullptr,
                   arguments, nullptr);
    cuMemcpyDtoHAsync_v2(result, memory, 512, nullptr);
}

int failures;

// Runs `action` in a new process, which must print `expected`, or nothing if that is empty.
void expect(const string& expected, std::function<void()> action) {
    FILE* errors = tmpfile();
    if (fork() == 0) {
        dup2(fileno(errors), 2);
        cuInit(0), enter(0), cuMemAlloc_v2(&memory, 4096), cuMemAllocHost_v2(&result, 512);
        action();
        cuStreamSynchronize(nullptr);
        _exit(0);
    }
    int status;
    wait(&status);
    string printed = WIFSIGNALED(status) ? "killed by a signal" : "";
    rewind(errors);
    for (int letter; (letter = fgetc(errors)) != EOF;) printed += char(letter);
    if (expected.empty() ? printed.empty() : printed.find(expected) != string::npos) return;
    fprintf(stderr, "expected \"%s\", got \"%s\"\n", expected.c_str(), printed.c_str());
    failures++;
}

void catches(const string& expected, const string& body, Shape shape = {}) {
    expect(expected, [&] { launch(body, shape); });
}

void computes(const string& body, float (*want)(unsigned i)) {
    expect("", [&] {
        launch(body);
        if (result[0] == result[0]) fputs("the result came before the host waited\n", stderr);
        cuStreamSynchronize(nullptr);
        for (unsigned i = 0; i < 128; i++) {
            if (result[i] != want(i)) fprintf(stderr, "%s: %g at %u\n", body.c_str(), result[i], i);
        }
    });
}

// Copies what a kernel writes on one device to another, and prints if that has not arrived.
void copy_to_peer(bool waits_before, bool waits_after) {
    void* source = enter(0);
    launch("out[i] = 7;");
    if (waits_before) cuStreamSynchronize(nullptr);
    void* target = enter(1);
    char* copy;
    float first;
    cuMemAlloc_v2(&copy, 512);
    cuMemcpyPeer(copy, target, memory, source, 512);
    if (waits_after) cuCtxSynchronize();
    cuMemcpyDtoHAsync_v2(&first, copy, 4, nullptr);
    if (first != 7) fputs("stale", stderr);
}

int main(int, char** arguments) {
    // The driver reads its settings when it is loaded, and one case needs a second device.
    if (!getenv("CUDA_EMULATOR_DEVICES")) {
        setenv("CUDA_EMULATOR_DEVICES", "2", 1);
        execv("/proc/self/exe", arguments);
    }
    computes("shared[t] = i; __syncthreads(); out[i] = shared[63 - t];",
             [](unsigned i) -> float { return i ^ 63; });
    computes("shared[t] = i; __syncwarp(); out[i] = shared[t ^ 1];",
             [](unsigned i) -> float { return i ^ 1; });
    computes("float x = i; for (int d = 1; d < 32; d *= 2)"
             " x += __shfl_xor_sync(__activemask(), x, d); out[i] = x;",
             [](unsigned i) -> float { return i / 32 * 1024 + 496; });
    computes("unsigned n = 0; if (t % 32 < 5) n = __ballot_sync(__activemask(), t & 1);\n"
             "out[i] = n + __popc(__activemask());",
             [](unsigned i) -> float { return i % 32 < 5 ? 42 : 32; });
    computes(R"(if (t == 0) *shared = 0; __syncthreads(); float old, one = 1; const float* at = shared;
             asm volatile("atom.relaxed.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(at), "f"(one) );
             __syncthreads(); out[i] = *shared;)",
             [](unsigned) -> float { return 64; });
    computes("float const x = 1; out[i] = reinterpret_cast<const unsigned&>(x) >> 23;",
             [](unsigned) -> float { return 127; });

    catches("a write out of bounds, at byte 512 of buffer 0", "out[i + 1] = 0;");
    catches("a read out of bounds, at byte 256 of shared memory", "out[i] = shared[64];");
    catches("local array", "float local[4] = {}; out[i] = local[t];");
    catches("not aligned to 16", "*reinterpret_cast<float_4*>(out + 1) = {};");
    catches("is misaligned", "out[i] = 0;", {.offset = 2});
    catches("a race in shared memory", "shared[t] = i; out[i] = shared[t / 2];");
    catches("a race in shared memory",
            "shared[t] = i; __syncthreads(); out[i] = shared[63]; if (t == 63) shared[63] = 0;");
    catches("a race in device memory", "out[t] = i;");
    catches("shared memory that nothing wrote", "out[i] = shared[t];");
    catches("device memory that nothing wrote", "out[i] += 1;");
    catches("different barriers", "if (t < 9) __syncthreads();\nelse __syncthreads();");
    catches("never come", "if (t < 9) __syncwarp(); __syncthreads();");
    catches("division by zero", "out[i] = 5 / t;");
    catches("a shift", "out[i] = 1u << t;");
    catches("does not fit", "out[i] = int(t * 1e9f);");
    catches("the grid", "", {.grid_y = 65536});
    catches("the grid", "", {.grid_y = 0});
    catches("the block", "", {.threads = 65});
    catches("the shared memory", "", {.shared = 49 << 10});

    expect("killed by a signal", [] { *(volatile char*)memory = 0; });
    expect("no current context", [] { std::thread(cuStreamSynchronize, nullptr).join(); });
    expect("is not on this device", [] { enter(1), launch("out[i] = 0;"); });
    expect("reaches outside", [] { cuMemcpyDtoHAsync_v2(result, memory + 4000, 100, nullptr); });
    expect("", [] { copy_to_peer(true, true); });
    expect("stale", [] { copy_to_peer(false, true); });
    expect("stale", [] { copy_to_peer(true, false); });
    expect("a pitch of 8", [] {
        size_t copy[] = {0, 0, 2, 0, size_t(memory), 0, 8, 0, 0, 1, size_t(result), 0, 0, 16, 16, 2};
        cuMemcpy2DAsync_v2(copy, nullptr);
    });
    puts(failures ? "FAILED" : "ok");
    return failures != 0;
}
