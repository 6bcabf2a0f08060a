/* An environment in plain C: walk along a line to a goal at one of its ends. Without CMake:
 *   cc -shared -fPIC -I PREFIX/include c_env.c -o libc_env.so */
#include "troupe/c_env.h"

#include <stdlib.h>
#include <string.h>

typedef struct Walk {
  int32_t reach; /* from the middle to either end */
  int32_t place;
  int32_t goal;
} Walk;

static int32_t read_reach(const TroupeOptions* options) {
  return (int32_t)options->number(options, "reach", 5, 1, 20, "steps from the middle to an end");
}

static const char* describe(void* context, const TroupeOptions* options, const char** spec) {
  (void)context;
  read_reach(options); /* declares it */
  *spec =
      "{\"observation\": {\"type\": \"box\", \"shape\": [2], \"low\": -1, \"high\": 1},"
      " \"action\": {\"type\": \"discrete\", \"count\": 2}, \"time_limit\": 50}";
  return NULL;
}

static const char* create(void* context, const TroupeOptions* options, void** instance) {
  (void)context;
  Walk* walk = calloc(1, sizeof *walk);
  if (!walk) return "out of memory";
  walk->reach = read_reach(options);
  *instance = walk;
  return NULL;
}

static void show(const Walk* walk, TroupeStep* result) {
  float* observation = result->observation[0];
  observation[0] = (float)walk->place / (float)walk->reach;
  observation[1] = (float)walk->goal / (float)walk->reach;
}

static const char* reset(void* instance, uint64_t seed, TroupeStep* result) {
  Walk* walk = instance;
  walk->place = 0;
  walk->goal = seed % 2 ? walk->reach : -walk->reach;
  show(walk, result);
  return NULL;
}

static const char* step(void* instance, const void* action, TroupeStep* result) {
  Walk* walk = instance;
  walk->place += *(const int32_t*)action ? 1 : -1;
  show(walk, result);
  result->reward = walk->place == walk->goal;
  result->terminated = abs(walk->place) == walk->reach;
  return NULL;
}

static size_t save(const void* instance, void* state, size_t capacity) {
  if (capacity >= sizeof(Walk)) memcpy(state, instance, sizeof(Walk));
  return sizeof(Walk);
}

static const char* load(void* instance, const void* state, size_t size) {
  if (size != sizeof(Walk)) return "the saved state has another size";
  memcpy(instance, state, size);
  return NULL;
}

const TroupeEnv* troupe_env(uint32_t index) {
  static const TroupeEnv walk = {.size = sizeof(TroupeEnv),
                                 .version = TROUPE_ENV_VERSION,
                                 .id = "Walk-v0",
                                 .help = "walk to the end that is shown",
                                 .describe = describe,
                                 .create = create,
                                 .destroy = free,
                                 .reset = reset,
                                 .step = step,
                                 .save = save,
                                 .load = load};
  return index == 0 ? &walk : NULL;
}
