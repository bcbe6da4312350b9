# One libFuzzer program for each fuzz_*.c. tests/system/test_fuzz.py builds and runs them all.

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
add_custom_target(fuzzers)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE analyze)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  hotloop_sanitize(${name})
  add_dependencies(fuzzers ${name})
endforeach()

target_sources(fuzz_seccomp PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/process/seccomp_filter.c)
