/* Runs a trained policy inside your own program, from the file of `troupe export RUN --policy
 * FILE`. Link Troupe::policy, which needs only the C and C++ runtimes. Later releases keep this
 * interface and read the same files.
 *
 * A function that can fail returns null, or a message that stays valid until the next call on the
 * same thread. Several threads may work on different policies at once, but never on the same one.
 */
#ifndef TROUPE_POLICY_H
#define TROUPE_POLICY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The weights, and the memory of one episode. Load one for each character or robot. */
typedef struct TroupePolicy TroupePolicy;

/* On a failure, `*policy` becomes null. The bytes are not needed after the call. */
const char* troupe_policy_load(const char* path, TroupePolicy** policy);
const char* troupe_policy_load_bytes(const void* bytes, size_t size, TroupePolicy** policy);
void troupe_policy_free(TroupePolicy* policy);

/* These sizes are in elements. The mask's size is 0 for continuous actions. */
size_t troupe_policy_observation_size(const TroupePolicy* policy);
size_t troupe_policy_action_size(const TroupePolicy* policy);
size_t troupe_policy_mask_size(const TroupePolicy* policy);

/* Begins an episode, which clears recurrent state and stacked frames. Loading does so too. */
void troupe_policy_reset(TroupePolicy* policy);

/* Writes the action, in the environment's own units; a choice is a whole number. It
 * allocates nothing. Arguments that are refused change nothing; if the network's result is not
 * finite, the call fails and a new episode begins.
 *
 * `observation` is one step's, as the environment gives it: not normalised or stacked, with pixels
 * from 0 to 255, and with the leaves of a Dict or Tuple end to end, in the order that
 * `troupe export` prints, and without those that the policy ignores. `mask` is null, or not 0 for
 * each allowed choice of each part. */
const char* troupe_policy_act(TroupePolicy* policy, const float* observation,
                              size_t observation_size, const uint8_t* mask, size_t mask_size,
                              float* action, size_t action_size);

/* At first the temperature is 0, and actions are greedy. At 1 they are sampled as the policy has
 * learned them; below that they are closer to the greedy ones, and above it more random. The same
 * seed gives the same samples. It is 0 at first, so give each match a seed of its own. */
const char* troupe_policy_set_temperature(TroupePolicy* policy, float temperature);
void troupe_policy_seed(TroupePolicy* policy, uint64_t seed);

typedef int TroupePolicyOutput;
enum {
  TROUPE_POLICY_VALUE,         /* the return that it expects from here on */
  TROUPE_POLICY_PROBABILITIES, /* for each choice of each part */
  TROUPE_POLICY_Q_VALUES,      /* for each choice, from agents such as DQN */
  TROUPE_POLICY_MEAN,          /* for each part of a continuous action */
  TROUPE_POLICY_DEVIATION
};

/* In elements. It is 0 for an output that this policy does not have. */
size_t troupe_policy_output_size(const TroupePolicy* policy, TroupePolicyOutput which);
/* Writes more of what the last troupe_policy_act found, and computes it only now. Probabilities and
 * deviations are at that call's temperature, or at 1 if it was greedy. */
const char* troupe_policy_output(TroupePolicy* policy, TroupePolicyOutput which, float* values,
                                 size_t size);

#ifdef __cplusplus
}
#endif
#endif
