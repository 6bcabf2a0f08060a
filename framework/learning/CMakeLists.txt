file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
troupe_layer(learning SOURCES ${sources} USES troupe_acting)
