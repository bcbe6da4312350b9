/* unwinders SECONDS: threads that live inside the locks of the unwinder and the loader. */
#include "truth.h"

#include <execinfo.h>
#include <link.h>
#include <stdexcept>
#include <thread>

static void throw_and_catch()
{
    try {
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
    }
}

static void take_backtrace()
{
    void *frames[32];
    CHECK(backtrace(frames, 32) >= 3);
}

static void list_modules()
{
    for (int i = 0; i < 100; i++)
        dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    auto keep = [&](void (*step)()) { return std::thread([=] { repeat(step, atof(argv[1])); }); };
    std::thread threads[] = {keep(throw_and_catch), keep(throw_and_catch), keep(take_backtrace),
                             keep(list_modules)};

    for (auto &thread : threads)
        thread.join();
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
