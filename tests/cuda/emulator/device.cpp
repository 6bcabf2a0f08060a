// The one emulated card, and the runtime's error strings.
#include <cstdlib>
#include <cstring>

#include "machine.h"

std::unique_lock<std::recursive_mutex> emulator::enter() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

emulator::Controls& emulator::controls() {
  static Controls controls = [] {
    const char* fault = std::getenv("EMULATED_FAULT");
    return Controls{.fault = static_cast<Fault>(fault == nullptr ? 0 : std::atoi(fault))};
  }();
  return controls;
}

cudaError_t cudaGetDeviceCount(int* count) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && *visible != '0') return cudaErrorNoDevice;
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  if (device != 0) return cudaErrorInvalidDevice;
  *prop = {};
  std::strncpy(prop->name, "an emulator for tests", sizeof prop->name);
  prop->major = 8;
  prop->multiProcessorCount = 2;  // so that small cases reach the code for a full GPU too
  prop->totalGlobalMem = emulator::controls().memory;
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorInvalidValue) return "invalid argument";
  if (error == cudaErrorInvalidConfiguration) return "invalid launch configuration";
  if (error == cudaErrorStreamCaptureUnsupported) return "not permitted during a capture";
  if (error == cudaErrorStreamCaptureInvalidated) return "the capture was spoiled";
  return "refused by the emulator";
}
