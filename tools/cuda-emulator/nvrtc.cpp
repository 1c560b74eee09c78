// libnvrtc: compiles a kernel with g++ into a shared object, whose path is the "PTX".

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <utility>

namespace {

namespace fs = std::filesystem;
using std::regex, std::string;

enum { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
    string source, log, module;
};

// The sanitizers only insert calls, which checks.cpp answers. Like NVRTC, g++ fuses multiplies
// and adds, and finds no standard headers.
const string COMPILER =
    "g++ -std=c++17 -O1 -g1 -w -pipe -fPIC -shared -nostdinc -nostdlib -Wl,-z,defs"
    " -fno-exceptions -fno-strict-aliasing -fwrapv -fno-math-errno -mfma -fexpensive-optimizations"
    " -fsanitize=thread --param tsan-instrument-func-entry-exit=0"
    " -fsanitize=bounds-strict,shift-exponent,integer-divide-by-zero,float-cast-overflow";

// What g++ cannot read, and what it gets instead.
const std::pair<regex, const char*> REWRITES[] = {
    {regex(R"(extern __shared__ __align__\(\d+\) char (\w+)\[\];)"),
     "char* const $1 = emulator::shared_memory();"},
    {regex(R"(asm volatile\("atom\.relaxed\.(add|min|max)\.[fsu](32|64) [^"]*")"
           R"( : "=."\((\w+)\) : "l"\((\w+)\), "."\((\w+)\) \))"),
     "$3 = ptx::atom_$1($4, $5)"},
    {regex(R"(asm\("(min|max)\.NaN\.f32 [^"]*" : "=f"\((\w+)\) : "f"\((\w+)\), "f"\((\w+)\)\))"),
     "$2 = ptx::$1_nan($3, $4)"},
};
const regex SIGNATURE(R"(__global__ void __launch_bounds__\((\d+)\) +(\w+)\()");

// The kernel as C++, with the same line numbers, and its `emulator::Kernel`.
string translate(const string& source) {
    std::ostringstream out, exports;
    std::istringstream lines(source);
    for (string line; getline(lines, line); out << line << '\n') {
        if (line.find("asm") != string::npos || line.find("__shared__") != string::npos) {
            for (auto& [pattern, text] : REWRITES) line = regex_replace(line, pattern, text);
        }
        std::smatch match;
        if (line.find("__global__") != string::npos && regex_search(line, match, SIGNATURE)) {
            // Every pointer is a buffer, but for the one to the tensors' shapes and strides.
            auto buffers = std::count(line.begin(), line.end(), '*') -
                           (line.find("dynamic_meta") != string::npos);
            exports << "extern \"C\" const emulator::Kernel emulated_" << match[2]
                    << " = emulator::Export<" << match[2] << ">::kernel<info_st>(" << match[1]
                    << ", " << buffers << ");\n";
        }
    }
    return out.str() + exports.str();
}

// The folder of this library.
fs::path home() {
    Dl_info library;
    dladdr(&COMPILER, &library);
    return fs::canonical(library.dli_fname).parent_path();
}

string for_shell(const string& word) { return "'" + regex_replace(word, regex("'"), "'\\''") + "'"; }

bool compile(Program& program, int capability) {
    auto hash = std::hash<string>()(program.source);
    string stem = home() / "kernels" / (std::to_string(hash) + "-" + std::to_string(capability));
    program.module = stem + ".so";
    if (fs::exists(program.module)) return true;

    // Other threads and processes may be compiling the same source.
    string draft = stem + "." + std::to_string(gettid());
    std::ofstream(stem + ".cu") << program.source;
    const char* is_dry = getenv("CUDA_EMULATOR_DRY");
    if (is_dry && atoi(is_dry)) return true;
    std::ofstream(draft + ".cpp") << "#line 1 \"" << stem << ".cu\"\n" << translate(program.source);
    string command = COMPILER + " -D__CUDA_ARCH__=" + std::to_string(capability * 10) +
                     " -include " + for_shell(home() / "include/cuda_runtime.h") + " " +
                     for_shell(draft + ".cpp") + " " + for_shell(home() / "libcuda.so") +
                     " -lm -lc -o " + for_shell(draft) + " 2>&1";
    FILE* output = popen(command.c_str(), "r");
    if (!output) return false;
    for (int letter; (letter = fgetc(output)) != EOF;) program.log += char(letter);
    bool has_compiled = pclose(output) == 0;
    fs::remove(draft + ".cpp");
    if (has_compiled) fs::rename(draft, program.module);
    return has_compiled;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, SUCCESS; }

int nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
    *program = new Program{source, "", ""};
    return SUCCESS;
}

int nvrtcDestroyProgram(Program** program) {
    delete std::exchange(*program, nullptr);
    return SUCCESS;
}

int nvrtcCompileProgram(Program* program, int count, const char** options) {
    int capability = 0;
    for (int i = 0; i < count; i++) sscanf(options[i], "--gpu-architecture=sm_%d", &capability);
    // CUDA 13 has dropped the cards before Turing.
    if (capability < 75) {
        program->log = "nvrtc: error: invalid value for --gpu-architecture (-arch)";
        return INVALID_OPTION;
    }
    return compile(*program, capability) ? SUCCESS : COMPILATION;
}

int nvrtcGetProgramLogSize(Program* program, size_t* size) {
    *size = program->log.size() + 1;
    return SUCCESS;
}

int nvrtcGetProgramLog(Program* program, char* log) {
    strcpy(log, program->log.c_str());
    return SUCCESS;
}

int nvrtcGetPTXSize(Program* program, size_t* size) {
    *size = program->module.size() + 1;
    return SUCCESS;
}

int nvrtcGetPTX(Program* program, char* ptx) {
    strcpy(ptx, program->module.c_str());
    return SUCCESS;
}
}
