# The plugin ABI as a package of its own: it depends on nothing, and also installs alone.
cmake_minimum_required(VERSION 3.22)

file(STRINGS include/fallway/plugin.h abi_lines REGEX "^#define FWY_ABI_M..OR ")
string(REGEX REPLACE ".*MAJOR ([0-9]+).*MINOR ([0-9]+)" "\\1.\\2" abi_version "${abi_lines}")
project(FallwayPluginApi VERSION ${abi_version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(fallway-plugin-api INTERFACE)
add_library(Fallway::plugin-api ALIAS fallway-plugin-api)
set_target_properties(fallway-plugin-api PROPERTIES EXPORT_NAME plugin-api)
target_include_directories(fallway-plugin-api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/FallwayPluginApi)
write_basic_package_version_file(FallwayPluginApiConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(TARGETS fallway-plugin-api EXPORT FallwayPluginApi)
install(EXPORT FallwayPluginApi NAMESPACE Fallway:: FILE FallwayPluginApiConfig.cmake
        DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/FallwayPluginApiConfigVersion.cmake
        DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY template/ DESTINATION ${CMAKE_INSTALL_DATADIR}/fallway/plugin-template)
