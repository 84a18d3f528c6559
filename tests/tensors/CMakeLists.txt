fallway_unit_test(gather SOURCES gather.c LIBRARIES PkgConfig::utf8proc)
fallway_unit_test(host-tensors SOURCES host.c)
