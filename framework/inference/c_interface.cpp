// The C interface: checks the arguments, and keeps exceptions from crossing it.
#include "troupe/policy.h"

#include <cerrno>
#include <cstdio>
#include <memory>

#include "running_policy.h"

struct TroupePolicy : troupe::RunningPolicy {
  using RunningPolicy::RunningPolicy;
};

namespace {

/// Stops early at what is no policy file, since that could have no end.
std::vector<std::byte> read_file(const char* path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rb"), std::fclose);
  if (!file) throw troupe::Error(std::strerror(errno));
  constexpr std::size_t kPiece = 1 << 16;
  std::vector<std::byte> bytes;
  std::size_t size = 0;
  do {
    bytes.resize(size + kPiece);
    size += std::fread(&bytes[size], 1, kPiece, file.get());
  } while (size == bytes.size() && std::memcmp(bytes.data(), troupe::kPolicySignature.data(),
                                               troupe::kPolicySignature.size()) == 0);
  if (std::ferror(file.get()) != 0) throw troupe::Error(std::strerror(errno));
  bytes.resize(size);
  return bytes;
}

template <class Source>
const char* load(const char* name, Source source, TroupePolicy** policy) {
  thread_local std::array<char, 1024> message;
  if (policy == nullptr) return "there is nowhere to put the policy";
  *policy = nullptr;
  if (name == nullptr) return "the path or the bytes are null";
  try {
    *policy = new TroupePolicy(troupe::read_policy_file(source()));
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(message.data(), message.size(), "cannot load %s: %s", name, error.what());
    return message.data();
  }
}

}  // namespace

const char* troupe_policy_load(const char* path, TroupePolicy** policy) {
  return load(
      path, [&] { return read_file(path); }, policy);
}

const char* troupe_policy_load_bytes(const void* bytes, size_t size, TroupePolicy** policy) {
  const auto source = [&] { return std::span(static_cast<const std::byte*>(bytes), size); };
  return load(bytes == nullptr ? nullptr : "the policy", source, policy);
}

void troupe_policy_free(TroupePolicy* policy) { delete policy; }

size_t troupe_policy_observation_size(const TroupePolicy* policy) {
  return policy == nullptr ? 0 : policy->observation_size;
}
size_t troupe_policy_action_size(const TroupePolicy* policy) {
  return policy == nullptr ? 0 : policy->action_size;
}
size_t troupe_policy_mask_size(const TroupePolicy* policy) {
  return policy == nullptr ? 0 : policy->mask_size;
}

void troupe_policy_reset(TroupePolicy* policy) {
  if (policy != nullptr) policy->reset();
}

const char* troupe_policy_act(TroupePolicy* policy, const float* observation,
                              size_t observation_size, const uint8_t* mask, size_t mask_size,
                              float* action, size_t action_size) {
  if (policy == nullptr || observation == nullptr || action == nullptr) {
    return "the policy, the observation or the action is null";
  }
  if (observation_size != policy->observation_size)
    return "observation_size is not what troupe_policy_observation_size gives";
  if (action_size != policy->action_size)
    return "action_size is not what troupe_policy_action_size gives";
  if (mask != nullptr && mask_size != policy->mask_size)
    return "mask_size is not what troupe_policy_mask_size gives";
  return policy->act(observation, mask, action);
}

void troupe_policy_seed(TroupePolicy* policy, uint64_t seed) {
  if (policy != nullptr) policy->seed(seed);
}

const char* troupe_policy_set_temperature(TroupePolicy* policy, float temperature) {
  return policy == nullptr ? "the policy is null" : policy->set_temperature(temperature);
}

size_t troupe_policy_output_size(const TroupePolicy* policy, TroupePolicyOutput which) {
  return policy == nullptr ? 0 : policy->output_size(which);
}

const char* troupe_policy_output(TroupePolicy* policy, TroupePolicyOutput which, float* values,
                                 size_t size) {
  if (policy == nullptr || values == nullptr) return "the policy or the values are null";
  return policy->output(which, {values, size});
}
