# The programs that the benchmarks run: one for each source or folder here.

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
endforeach()
target_link_libraries(write_build_log PRIVATE format)
target_link_libraries(short_lives PRIVATE -pthread)

add_executable(write_run write_run/main.c write_run/program.c)
target_link_libraries(write_run PRIVATE analyze profile record m)

add_executable(write_traces write_traces/main.c write_traces/stacks.c)
target_link_libraries(write_traces PRIVATE binary machine record m)
