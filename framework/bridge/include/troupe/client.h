/* Connects a simulator that keeps its own loop to a Troupe run whose env.id is external:HOST:PORT.
 * This header is the whole client: it needs C99 or C++ on a little-endian Linux
 * machine, and no library. With -std=c99, define _POSIX_C_SOURCE as 200809L.
 *
 *   TroupeOrder order = troupe_connect(&client, "127.0.0.1", "5555", spec, 30);
 *   while (order == TROUPE_RESET || order == TROUPE_STEP) {
 *     ... start an episode or apply the action, and fill in the report ...
 *     order = troupe_ask(&client, &report, &action, sizeof action);
 *   }
 */
#ifndef TROUPE_CLIENT_H
#define TROUPE_CLIENT_H

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* NOLINTBEGIN(modernize-*): this is C. */

/* What to do next. After the last two the connection is closed. */
typedef enum TroupeOrder {
  TROUPE_STEP = 1,  /* Apply the action, and report what came of it. */
  TROUPE_RESET = 2, /* Start an episode from `seed`, and report its first observation. */
  TROUPE_END = 3,   /* The run is over, or Troupe is gone. */
  TROUPE_ERROR = 4  /* See `error`. */
} TroupeOrder;

typedef struct TroupeClient {
  int socket;
  uint64_t seed;
  char error[1024];
} TroupeClient;

typedef struct TroupeReport {
  /* The leaves of the observation end to end with no padding, then the action mask if any. */
  const void* observation;
  size_t observation_bytes;
  double reward;
  int terminated; /* The task itself ended. */
  int truncated;  /* It was cut short. */
  /* One value for each of the spec's "metrics". Those of an episode's last step count. */
  const double* metrics;
  size_t metric_count;
} TroupeReport;

static inline void troupe_close(TroupeClient* client) {
  if (client->socket >= 0) close(client->socket);
  client->socket = -1;
}

/* Names that end in an underscore are not for you to call. */

static inline TroupeOrder troupe_fail_(TroupeClient* client, const char* what, const char* why) {
  snprintf(client->error, sizeof client->error, "%s: %s", what, why);
  troupe_close(client);
  return TROUPE_ERROR;
}

/* A failure shows up at the next read. `more` holds the bytes back for those that follow. */
static inline void troupe_write_(TroupeClient* client, const void* data, size_t bytes, int more) {
  const char* rest = (const char*)data;
  while (bytes > 0) {
    const ssize_t sent = send(client->socket, rest, bytes, MSG_NOSIGNAL | (more ? MSG_MORE : 0));
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return;
    rest += sent;
    bytes -= (size_t)sent;
  }
}

/* With null for `data`, the bytes are dropped. Returns 0 if the connection ends first. */
static inline int troupe_read_(TroupeClient* client, void* data, size_t bytes) {
  char dropped[256];
  size_t done = 0;
  while (done < bytes) {
    const size_t wanted = data || bytes - done < sizeof dropped ? bytes - done : sizeof dropped;
    const ssize_t got = recv(client->socket, data ? (char*)data + done : dropped, wanted, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return 0;
    done += (size_t)got;
  }
  return 1;
}

static inline TroupeOrder troupe_next_(TroupeClient* client, void* action, size_t action_bytes) {
  uint32_t header[2]; /* the length and the kind */
  uint64_t seed = 0;
  uint8_t command = 0;
  if (!troupe_read_(client, header, sizeof header)) {
    troupe_close(client);
    return TROUPE_END;
  }
  if (header[1] == 5 && header[0] >= 4) {
    char reason[900] = {0};
    const size_t length = header[0] - 4 < sizeof reason ? header[0] - 4 : sizeof reason - 1;
    if (troupe_read_(client, NULL, 4)) troupe_read_(client, reason, length);
    return troupe_fail_(client, "Troupe refuses this simulator", reason);
  }
  if (header[1] != 3 || header[0] <= sizeof seed + 1) {
    return troupe_fail_(client, "the answer", "it is not in Troupe's protocol");
  }
  if (action && header[0] != sizeof seed + action_bytes + 1) {
    return troupe_fail_(client, "the action", "its size is not 4 bytes for each part in the spec");
  }
  if (!troupe_read_(client, &seed, sizeof seed) ||
      !troupe_read_(client, action, header[0] - sizeof seed - 1) ||
      !troupe_read_(client, &command, 1)) {
    troupe_close(client);
    return TROUPE_END;
  }
  if (command == TROUPE_STEP) return TROUPE_STEP;
  client->seed = seed;
  return TROUPE_RESET;
}

static inline void troupe_dial_(TroupeClient* client, const struct addrinfo* address) {
  for (; address && client->socket < 0; address = address->ai_next) {
    client->socket = socket(address->ai_family, address->ai_socktype, address->ai_protocol);
    if (client->socket >= 0 &&
        connect(client->socket, address->ai_addr, address->ai_addrlen) != 0) {
      troupe_close(client);
    }
  }
}

/* Connects, trying for `patience` seconds, and waits until the run wants a first episode. `spec`
 * is JSON that gives the spaces; docs/protocol.md has its form. */
static inline TroupeOrder troupe_connect(TroupeClient* client, const char* host, const char* port,
                                         const char* spec, int patience) {
  static const char opening[] = "{\"protocol\": 1, \"envs\": 1, \"spec\": ";
  const uint32_t header[2] = {(uint32_t)(strlen(opening) + strlen(spec) + 1), 2};
  const int on = 1;
  struct addrinfo hints;
  struct addrinfo* addresses = NULL;
  int status = 0;
  memset(client, 0, sizeof *client);
  client->socket = -1;
  memset(&hints, 0, sizeof hints);
  hints.ai_socktype = SOCK_STREAM;
  status = getaddrinfo(host, port, &hints, &addresses);
  if (status != 0) return troupe_fail_(client, host, gai_strerror(status));
  troupe_dial_(client, addresses);
  for (long tries = 10L * patience; client->socket < 0 && tries > 0; --tries) {
    poll(NULL, 0, 100);
    troupe_dial_(client, addresses);
  }
  status = errno;
  freeaddrinfo(addresses);
  if (client->socket < 0) return troupe_fail_(client, "cannot connect to Troupe", strerror(status));

  setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  troupe_write_(client, header, sizeof header, 1);
  troupe_write_(client, opening, strlen(opening), 1);
  troupe_write_(client, spec, strlen(spec), 1);
  troupe_write_(client, "}", 1, 0);
  return troupe_next_(client, NULL, 0);
}

/* Reports on the last order, and waits for the next. For TROUPE_STEP it fills in `action`: a float
 * for each element of a Box, or else an int32_t for each part. */
static inline TroupeOrder troupe_ask(TroupeClient* client, const TroupeReport* report, void* action,
                                     size_t action_bytes) {
  const size_t metric_bytes = report->metric_count * sizeof(double);
  const uint8_t flags = (uint8_t)((report->terminated ? 1 : 0) | (report->truncated ? 2 : 0));
  const uint32_t header[2] = {
      (uint32_t)(sizeof(double) + metric_bytes + 1 + report->observation_bytes), 4};
  troupe_write_(client, header, sizeof header, 1);
  troupe_write_(client, &report->reward, sizeof(double), 1);
  troupe_write_(client, report->metrics, metric_bytes, 1);
  troupe_write_(client, &flags, 1, report->observation_bytes > 0);
  troupe_write_(client, report->observation, report->observation_bytes, 0);
  return troupe_next_(client, action, action_bytes);
}

/* NOLINTEND(modernize-*) */
#endif
