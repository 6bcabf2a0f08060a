// All that a C++ plug-in needs. It is a shared library that links Troupe::troupe and has one
//
//   TROUPE_PLUGIN(registry) { registry.add_env(...); }
//
// It must be rebuilt for each version of Troupe, unlike a plug-in that uses troupe/c_env.h.
#pragma once

#include "troupe/actor_critic.h"
#include "troupe/game.h"
#include "troupe/registry.h"
#include "troupe/resident.h"
#include "troupe/returns.h"
#include "troupe/version.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a parameter
#define TROUPE_PLUGIN(registry)                                                   \
  extern "C" [[gnu::visibility("default")]] const char* troupe_plugin_version() { \
    return TROUPE_VERSION;                                                        \
  }                                                                               \
  extern "C" [[gnu::visibility("default")]] void troupe_plugin(::troupe::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
