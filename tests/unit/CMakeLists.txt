# One cmocka program for each LAYER/test_*.c. The other sources of that folder are its fixtures.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The agent takes over whatever loads it, so its tests link only the parts that they try.
add_library(agent STATIC ${PROJECT_SOURCE_DIR}/src/agent/x86/patch.c
  ${PROJECT_SOURCE_DIR}/src/agent/x86/kernel.c ${PROJECT_SOURCE_DIR}/src/agent/seccomp_filter.c)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(layer ${source} DIRECTORY)
  get_filename_component(stem ${source} NAME_WE)
  string(REGEX REPLACE "^test" "${layer}" name ${stem})

  if(NOT TARGET ${layer}_fixtures)
    file(GLOB fixtures CONFIGURE_DEPENDS ${layer}/*.c)
    list(FILTER fixtures EXCLUDE REGEX "/test_[^/]*$")
    if(fixtures)
      add_library(${layer}_fixtures STATIC ${fixtures})
      hotloop_sanitize(${layer}_fixtures)
      set(scope PUBLIC)
    else()
      add_library(${layer}_fixtures INTERFACE)
      set(scope INTERFACE)
    endif()
    target_include_directories(${layer}_fixtures ${scope} ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${layer}_fixtures ${scope} ${layer} base PkgConfig::CMOCKA PkgConfig::ELFUTILS)
  endif()

  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${layer}_fixtures)
  target_compile_definitions(${name} PRIVATE TEST_PROGRAMS="${PROJECT_SOURCE_DIR}/tests/programs")
  hotloop_sanitize(${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT DEBUGINFOD_URLS=)
endforeach()

target_link_libraries(count_synthesize_cfi PRIVATE binary_fixtures)
target_link_libraries(count_patching PRIVATE binary_fixtures)
