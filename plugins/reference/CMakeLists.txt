fallway_sources(operations ${FALLWAY_OPERATIONS})
fallway_plugin(reference plugin.c ${operations})
target_link_libraries(fallway-reference PRIVATE fallway-plugin-common PkgConfig::libdeflate
                      PkgConfig::isal PkgConfig::xxhash m)
install(TARGETS fallway-reference DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
