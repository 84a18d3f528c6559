fallway_sources(sources .)
add_library(fallway-conformance STATIC ${sources})
fallway_target(fallway-conformance)
# Whoever links this also links the library, or its insides.
target_include_directories(fallway-conformance PUBLIC ../.. ../../include)
target_link_libraries(fallway-conformance PUBLIC fallway-os Fallway::plugin-api PkgConfig::libdeflate
                      PkgConfig::isal PkgConfig::zstd m)
