fallway_sources(sources .)
add_library(fallway-conformance STATIC ${sources})
fallway_target(fallway-conformance)
# Whoever links this also links the library, or its insides.
target_include_directories(fallway-conformance PUBLIC ../.. ../../include)
target_link_libraries(fallway-conformance PUBLIC fallway-os Fallway::plugin-api PkgConfig::libdeflate
                      PkgConfig::isal PkgConfig::zlib PkgConfig::zstd m)

fallway_sources(sources inspector)
fallway_plugin(check-inspector ${sources})
string(COMPARE NOTEQUAL "${FALLWAY_SANITIZE}" "" is_sanitized)
target_compile_definitions(fallway-check-inspector PRIVATE IS_SANITIZED=${is_sanitized})
target_link_libraries(fallway-check-inspector PRIVATE fallway-os ${CMAKE_DL_LIBS})
add_dependencies(fallway-conformance fallway-check-inspector)
install(TARGETS fallway-check-inspector DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
