/* A program with the trained policy as its computer player. It plays against a beginner, who takes
 * sticks at random. The higher the temperature, the easier it is to beat.
 *   troupe export RUN --policy sticks.policy
 *   build/opponent sticks.policy 3 */
#include <stdio.h>
#include <stdlib.h>

#include "troupe/policy.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: opponent FILE TEMPERATURE\n");
    return 2;
  }
  TroupePolicy* policy = NULL;
  const char* error = troupe_policy_load(argv[1], &policy);
  if (error == NULL) error = troupe_policy_set_temperature(policy, strtof(argv[2], NULL));

  int wins = 0;
  for (int game = 0; game < 1000 && error == NULL; ++game) {
    troupe_policy_reset(policy);
    int sticks = 21;
    for (int turn = game; sticks > 0 && error == NULL; ++turn) {
      if (turn % 2 == 0) {
        sticks -= 1 + rand() % (sticks < 3 ? sticks : 3);
        continue;
      }
      const float observation = (float)sticks;
      const uint8_t mask[3] = {1, sticks >= 2, sticks >= 3};
      float taken = 0;
      error = troupe_policy_act(policy, &observation, 1, mask, 3, &taken, 1);
      sticks -= (int)taken;
      wins += sticks == 0;
    }
  }
  troupe_policy_free(policy);

  if (error != NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  printf("the computer won %d of 1000 games\n", wins);
  return 0;
}
