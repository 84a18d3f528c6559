set(FALLWAY_PYTHON "" CACHE FILEPATH
    "A Python with python/requirements-dev.txt installed; the package's tests skip without it")

if(NOT FALLWAY_SANITIZE)
  fallway_command_test(python wheel.sh LABELS package TIMEOUT 1200
                       ENVIRONMENT FALLWAY_PYTHON=${FALLWAY_PYTHON})
endif()
