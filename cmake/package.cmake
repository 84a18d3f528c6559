# `cpack` in the build tree makes a tarball and a .deb.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME fallway)
set(FALLWAY_MAINTAINER "The Fallway project <maintainers@fallway.invalid>"
    CACHE STRING "The packages' maintainer, as Name <address>")
set(CPACK_PACKAGE_CONTACT "${FALLWAY_MAINTAINER}")
set(CPACK_PACKAGE_DESCRIPTION
  "A library and command that run four bulk operations on CUDA, OpenCL or the
CPU. Every backend gives the same answer, and one that fails hands its job to
the next.")
set(CPACK_PACKAGE_FILE_NAME fallway-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

# dpkg-shlibdeps would make the OpenCL loader a hard dependency, though only a plugin needs it.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc ERROR_QUIET)
string(REGEX MATCH "[0-9]+\\.[0-9]+" glibc "${glibc}")
# Of these libraries, only utf8proc has changed its soname between supported releases.
file(REAL_PATH "${utf8proc_LINK_LIBRARIES}" utf8proc_file)
string(REGEX REPLACE ".*\\.so\\.([0-9]+).*" "libutf8proc\\1" utf8proc_package "${utf8proc_file}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "libc6 (>= ${glibc}), libbz2-1.0, libdeflate0, libinih1, libisal2, libjansson4, liblz4-1, \
liblzma5, libsnappy1v5, ${utf8proc_package}, libxxhash0, libzstd1, zlib1g")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "opencl-icd, libcuda1")
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

# CPack's own shlibs file comes with scripts that call ldconfig, where Debian wants a trigger.
file(CONFIGURE OUTPUT debian/shlibs
     CONTENT "libfallway ${PROJECT_VERSION_MAJOR} fallway (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT debian/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${PROJECT_BINARY_DIR}/debian/shlibs ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_documents.cmake)

include(CPack)
