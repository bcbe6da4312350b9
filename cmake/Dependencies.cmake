# Every dependency comes from the system's packages.

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
