#include "call_site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include "subprocess.h"
#include "troupe/error.h"

namespace troupe {
namespace {

const link_map* module_of(const void* address) {
  Dl_info info;
  void* module = nullptr;
  dladdr1(address, &info, &module, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(module);
}

/// A "file:line" for each function that was inlined at a return address, innermost first.
std::string lines_at(const link_map& module, const void* address) {
  std::array<int, 2> ends{};
  checked_call(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK));
  const Descriptor from(ends[0]), to(ends[1]),
      nothing(checked_call(open("/dev/null", O_RDWR | O_CLOEXEC)));
  const std::string file =
      *module.l_name != '\0' ? module.l_name : fmt::format("/proc/{}/exe", getpid());
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - module.l_addr - 1;
  Subprocess({{"addr2line", "-ie", file, fmt::format("{:#x}", offset)},
              {nothing.get(), to.get(), nothing.get()}})
      .wait(5);
  std::string text(1 << 14, '\0');
  text.resize(std::max<ssize_t>(read(from.get(), text.data(), text.size()), 0));
  return text;
}

}  // namespace

CallSite CallSite::here(const CallSite& outer) {
  constexpr std::ptrdiff_t kOwnFrames = 4;  // at most so many of `outer` have returned since
  CallSite site;
  site.frames_.resize(256);
  const std::ptrdiff_t depth = backtrace(site.frames_.data(), 256);
  site.frames_.resize(
      std::clamp<std::ptrdiff_t>(depth + kOwnFrames - std::ssize(outer.frames_), 0, depth));
  return site;
}

std::string CallSite::describe() const try {
  const link_map* own = module_of(reinterpret_cast<const void*>(&module_of));
  for (const void* frame : frames_) {
    const link_map* module = module_of(frame);
    if (module == own || module == nullptr) continue;
    std::istringstream lines(lines_at(*module, frame));
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("??") || line.ends_with("?") ||
          line.find("/include/troupe/") != std::string::npos ||
          line.find("/include/c++/") != std::string::npos ||
          line.find("sanitizer") != std::string::npos)
        continue;
      return fmt::format(
          " (at {})",
          std::filesystem::path(line.substr(0, line.find(" (discriminator"))).filename().string());
    }
  }
  return "";
} catch (const Error&) {  // the error that this would add to matters more
  return "";
}

}  // namespace troupe
