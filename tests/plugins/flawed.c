/* Built once for each FLAW that a plug-in can have. */
#include "troupe/c_env.h"

#if FLAW == 1 /* no entry point */
int something_else(void) { return 0; }
#elif FLAW == 2 /* C++ for another release */
const char* troupe_plugin_version(void) { return "0.0.1"; }
void troupe_plugin(void) {}
#else           /* another version of the C interface, or a table with nothing in it */
const TroupeEnv* troupe_env(uint32_t index) {
  static const TroupeEnv table = {.size = sizeof table, .version = FLAW == 3 ? 2 : 1, .id = "Odd"};
  return index == 0 ? &table : NULL;
}
#endif
