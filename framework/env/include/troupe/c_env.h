/* The C interface for environments. A shared library in any language that exports `troupe_env` is a
 * plug-in. It links nothing of Troupe's, and keeps working in later releases without a rebuild.
 *
 * Each struct starts with its size, so that later versions can append to it. A function that can
 * fail returns null, or a message that stays valid until the next call on the same thread. Several
 * threads may work on different instances at once, but never on the same one. */
#ifndef TROUPE_C_ENV_H
#define TROUPE_C_ENV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TROUPE_ENV_VERSION 1

/* The config's "env.options". Reading an option in `describe` declares it; `create` may read the
 * same ones again. It is valid, as is any text from it, only during the call that it was given to.
 */
typedef struct TroupeOptions TroupeOptions;
struct TroupeOptions {
  size_t size;
  double (*number)(const TroupeOptions* options, const char* name, double fallback, double low,
                   double high, const char* help);
  const char* (*text)(const TroupeOptions* options, const char* name, const char* fallback,
                      const char* help);
};

/* Where a reset or a step puts its results. Write all of the observation and mask every time. */
typedef struct TroupeStep {
  size_t size;
  void* const* observation; /* One array for each leaf of the space, depth first. */
  uint8_t* action_mask;     /* Null unless the spec has "action_masks". */
  /* These start as 0, and a reset leaves them so. */
  double reward;
  int32_t terminated; /* The task itself ended. */
  int32_t truncated;  /* It was cut short. Troupe applies the time limit itself. */
} TroupeStep;

typedef struct TroupeEnv TroupeEnv;
struct TroupeEnv {
  size_t size;      /* sizeof(TroupeEnv) */
  uint32_t version; /* TROUPE_ENV_VERSION */
  const char* id;
  const char* help;
  void* context; /* Passed to `describe` and `create`, which may serve several environments. */

  /* Gives the spec as JSON, which is copied at once. docs/protocol.md has its form. */
  const char* (*describe)(void* context, const TroupeOptions* options, const char** spec);
  const char* (*create)(void* context, const TroupeOptions* options, void** instance);
  void (*destroy)(void* instance);
  /* All of the episode's randomness must follow from `seed`. */
  const char* (*reset)(void* instance, uint64_t seed, TroupeStep* step);
  /* `action` is a float for each element of a Box, or else an int32_t for each part. */
  const char* (*step)(void* instance, const void* action, TroupeStep* step);

  /* The rest may be null. */
  /* After any step, fills in each of the spec's "metrics". Those of an episode's last step count.
   */
  void (*metrics)(const void* instance, double* values);
  /* For exact resumes. `save` gives the size of the state, and writes it only if it fits. */
  size_t (*save)(const void* instance, void* state, size_t capacity);
  const char* (*load)(void* instance, const void* state, size_t size);
};

/* The library defines this. It gives its environments, from index 0, and null after the last. */
__attribute__((visibility("default"))) const TroupeEnv* troupe_env(uint32_t index);

#ifdef __cplusplus
}
#endif
#endif
