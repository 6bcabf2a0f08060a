/* A simulator that keeps its own loop, and asks Troupe what to do: keep a drifting ball on a table.
 *   troupe train experiment.json &
 *   build/simulator 127.0.0.1 5555 */
#include <stdlib.h>

#include "troupe/client.h"

static const char* const kSpec =
    "{\"observation\": {\"type\": \"box\", \"shape\": [2]},"
    " \"action\": {\"type\": \"box\", \"shape\": [1], \"low\": -1, \"high\": 1},"
    " \"time_limit\": 100}";

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: simulator HOST PORT\n");
    return 2;
  }
  float ball[2] = {0, 0}; /* its place and its speed */
  float push = 0;
  TroupeClient client;
  TroupeOrder order = troupe_connect(&client, argv[1], argv[2], kSpec, 30);
  while (order == TROUPE_RESET || order == TROUPE_STEP) {
    TroupeReport report = {.observation = ball, .observation_bytes = sizeof ball};
    if (order == TROUPE_RESET) {
      ball[0] = (float)(client.seed % 101) / 100 - 0.5F;
      ball[1] = 0;
    } else {
      ball[1] += 0.2F * (push + ball[0]); /* the table is a dome */
      ball[0] += 0.1F * ball[1];
      report.reward = 1;
      report.terminated = ball[0] < -1 || ball[0] > 1;
    }
    order = troupe_ask(&client, &report, &push, sizeof push);
  }
  if (order == TROUPE_ERROR) fprintf(stderr, "%s\n", client.error);
  return order == TROUPE_END ? EXIT_SUCCESS : EXIT_FAILURE;
}
