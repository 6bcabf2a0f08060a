/* A program with its own physics, which lets a trained policy swing a pendulum up.
 *   troupe train experiment.json --out run
 *   troupe export run --policy pendulum.policy
 *   build/embedded_policy pendulum.policy */
#include <math.h>
#include <stdio.h>

#include "troupe/policy.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: embedded_policy FILE\n");
    return 2;
  }
  TroupePolicy* policy = NULL;
  const char* error = troupe_policy_load(argv[1], &policy);

  float angle = 3; /* from upright */
  float spin = 0;
  for (int step = 0; step < 200 && error == NULL; ++step) {
    const float observation[3] = {cosf(angle), sinf(angle), spin};
    float torque = 0;
    error = troupe_policy_act(policy, observation, 3, NULL, 0, &torque, 1);
    spin = fminf(fmaxf(spin + 0.05F * (15 * sinf(angle) + 3 * torque), -8), 8);
    angle += 0.05F * spin;
  }
  troupe_policy_free(policy);

  if (error != NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  printf("height %.3f\n", cosf(angle));
  return 0;
}
