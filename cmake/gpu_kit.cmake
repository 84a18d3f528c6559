# The GPU kit: all of a GPU plugin but its device table, installed as the package FallwayGpuKit. It
# is an archive, so a plugin keeps the release that it was built with and the table needs no ABI.
include(CMakePackageConfigHelpers)

set(kit_parts fallway-gpu fallway-gpu-operations fallway-algorithms fallway-plugin-common)
list(TRANSFORM kit_parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
set(kit_include ${CMAKE_INSTALL_INCLUDEDIR}/fallway/gpu-kit)

add_library(fallway-gpu-kit STATIC ${kit_parts})
set_target_properties(fallway-gpu-kit PROPERTIES EXPORT_NAME gpu-kit LINKER_LANGUAGE C)
target_include_directories(fallway-gpu-kit INTERFACE $<INSTALL_INTERFACE:${kit_include}>)
target_link_libraries(fallway-gpu-kit INTERFACE Fallway::plugin-api Threads::Threads m
                      $<INSTALL_INTERFACE:ZLIB::ZLIB>)

set(kit_package ${CMAKE_INSTALL_LIBDIR}/cmake/FallwayGpuKit)
write_basic_package_version_file(FallwayGpuKitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
file(CONFIGURE OUTPUT FallwayGpuKitConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(FallwayPluginApi 1)
find_dependency(Threads)
find_dependency(ZLIB)
include(${CMAKE_CURRENT_LIST_DIR}/FallwayGpuKitTargets.cmake)
]])

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(TARGETS fallway-gpu-kit EXPORT FallwayGpuKit)
install(EXPORT FallwayGpuKit NAMESPACE Fallway:: FILE FallwayGpuKitTargets.cmake
        DESTINATION ${kit_package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/FallwayGpuKitConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/FallwayGpuKitConfigVersion.cmake
        DESTINATION ${kit_package})
install(FILES gpu/entry.h gpu/device.h gpu/types.h gpu/portable.cl DESTINATION ${kit_include}/gpu)
install(FILES common/job.h DESTINATION ${kit_include}/common)
install(DIRECTORY gpu-template/ DESTINATION ${CMAKE_INSTALL_DATADIR}/fallway/gpu-plugin-template)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
