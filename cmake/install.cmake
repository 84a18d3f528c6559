# The installed tree. Nothing in it holds an absolute path, so it runs from wherever it is moved.
include(CMakePackageConfigHelpers)

# Sets `variable` to the way from one installed folder to another.
function(fallway_relative_path variable from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from})
  set(${variable} ${to} PARENT_SCOPE)
endfunction()

fallway_relative_path(bin_to_lib ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR})
set_target_properties(fallway-cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} EXPORT_NAME cli)
install(TARGETS fallway fallway-cli EXPORT Fallway LIBRARY NAMELINK_COMPONENT development)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(DIRECTORY host/include/ TYPE INCLUDE)
install(TARGETS fallway-static EXPORT Fallway)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Fallway)
write_basic_package_version_file(FallwayConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Fallway NAMESPACE Fallway:: FILE FallwayConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/FallwayConfigVersion.cmake DESTINATION ${package_folder})

set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
fallway_relative_path(pkgconfig_to_include ${pkgconfig_folder} ${CMAKE_INSTALL_INCLUDEDIR})
list(JOIN FALLWAY_STATIC_NEEDS " " static_needs)
foreach(name fallway fallway-static)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${pkgconfig_folder})
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME documentation)
install(DIRECTORY conf/ DESTINATION ${CMAKE_INSTALL_DATADIR}/fallway/conf)
set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/fallway)
install(DIRECTORY docs examples DESTINATION ${manual_folder}
        PATTERN man EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${manual_folder})
install(FILES LICENSE DESTINATION ${manual_folder} RENAME copyright)
install(FILES ${PROJECT_BINARY_DIR}/man/fallway.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/man/fallway.ini.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
