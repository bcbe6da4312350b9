// Control flow that is hard to recover. It is compiled, and never run.

#define CASE(n, call) \
    case n:           \
        call;         \
        break;
#define SIX_CASES CASE(0, a()) CASE(1, b()) CASE(2, c()) CASE(3, d()) CASE(4, e()) CASE(5, f())
#define EXTERNAL(name)                \
    __attribute__((weak)) void name() \
    {                                 \
    }

extern "C" {
// clang-format off
EXTERNAL(a) EXTERNAL(b) EXTERNAL(c) EXTERNAL(d) EXTERNAL(e) EXTERNAL(f) EXTERNAL(g) EXTERNAL(h)
    // clang-format on

    __attribute__((weak, cold)) void seldom()
{
}

void checked(int x)
{
    switch (x) {
        SIX_CASES
    }
    g();
}

void hoisted(const unsigned char *codes, int count)
{
    for (int i = 0; i < count; i++)
        switch (codes[i]) {
            SIX_CASES
        }
}

void masked(unsigned x)
{
    switch (x & 7) {
        SIX_CASES CASE(6, g()) CASE(7, h())
    }
    a();
}

void unchecked(int x)
{
    switch (x) {
        SIX_CASES
    default:
        __builtin_unreachable();
    }
    g();
}

void threaded(const unsigned char *codes)
{
    static void *const labels[] = {&&first, &&second, &&last};

    goto *labels[*codes++];
first:
    a();
    goto *labels[*codes++];
second:
    b();
    goto *labels[*codes++];
last:
    c();
}

void forwards(void (**callee)())
{
    callee[1]();
}

void splits(int x)
{
    if (x == 42) {
        seldom();
        b();
    }
    a();
    c();
}

void catches()
{
    try {
        a();
    } catch (...) {
        b();
    }
}
}

int main()
{
}
