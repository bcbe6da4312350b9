"""Seeded random programs that count their own operations. Each is both C and C++; as C++ it also throws.

Their control flow is the compiler's to arrange. Their arithmetic is volatile assembly (programs/random_program.h),
which no compiler adds to or takes from."""
import itertools
import random

FUNCTIONS = 12
OPERATIONS = ["ADD(x, 0.375)", "MULTIPLY(x, 0.75)", "ADD(y, x)", "MULTIPLY(y, 0.5)", "ADD(x, table[roll(8)])",
              "ADD_FOUR(v)", "ADD_X87(y)"]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.function = 0

    def program(self):
        names = ", ".join(f"f{i}" for i in range(FUNCTIONS))
        return "\n".join(['#include "random_program.h"', *map(self.definition, range(FUNCTIONS)),
                          f"int main(void) {{ static Function all[] = {{{names}}}; return run(all, {FUNCTIONS}); }}\n"])

    def definition(self, number):
        self.function = number
        body = self.block(self.random.randint(1, 4), False)
        return (f"FUNCTION(f{number}) {{\ndouble y = 1; Four v = {{1, 2, 3, 4}};\n{body}\n"
                "note(y); note(v[2]); return x; }")

    def block(self, depth, in_loop):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth, in_loop):
        if depth == 0 or self.random.random() < 0.2:
            return self.simple(in_loop)
        kind = self.random.choice([self.loop, self.loop, self.tight_loop, self.condition, self.switch,
                                   self.computed_goto, self.tangle, self.guard])
        return kind(depth - 1, in_loop)

    def operations(self, most=3):
        return " ".join(f"{self.random.choice(OPERATIONS)};" for _ in range(self.random.randint(1, most)))

    def call(self):
        return f"f{self.random.randrange(self.function)}(x)" if self.function else "leaf(x)"

    def simple(self, in_loop):
        if self.random.random() < 0.5:
            return self.operations(self.random.choice([1, 3, 12]))
        return self.random.choice([
            f"if (fuel-- > 0) x = {self.call()};", f"if (fuel-- > 0 && !roll(8)) return {self.call()};",
            "x = leaf(x);", "y = through_pointer(y);", "if (!roll(16)) return y;",
            "if (!roll(32)) jump_out();", "if (!roll(32)) throw_out();", "if (!roll(64)) raise(SIGUSR1);",
            "if (!roll(64)) { forbid(); ADD(x, *guarded); }",
            *(["if (!roll(4)) break;", "if (!roll(4)) continue;"] if in_loop else [])])

    def loop(self, depth, _):
        i, body = f"i{next(self.numbers)}", self.block(depth, True)
        return self.random.choice([f"for (int {i} = roll(8); {i} > 0; {i}--) {{\n{body}\n}}",
                                   f"while (roll(4)) {{\n{body}\n}}", f"do {{\n{body}\n}} while (roll(2));"])

    def tight_loop(self, *_):
        return f"for (int i = 0, n = roll(64); i < n; i++) {{ {self.operations()} }}"

    def condition(self, depth, in_loop):
        test = self.random.choice(["roll(2)", "x > y", "__builtin_expect(!roll(4), 0)", "x < 1 || roll(2)"])
        return f"if ({test}) {{\n{self.block(depth, in_loop)}\n}} else {{\n{self.block(depth, in_loop)}\n}}"

    def switch(self, depth, in_loop):
        cases = [f"case {i}: {{ {self.statement(depth // 2, in_loop)} }} {self.random.choice(['break;', 'break;', ''])}"
                 for i in range(self.random.randint(5, 8))]
        return "switch (roll(8)) {\n" + "\n".join(cases) + "\n}"

    def computed_goto(self, *_):
        """An interpreter, in a function of its own if it is C++: such a jump may not leave a destructor's scope."""
        name = f"op{next(self.numbers)}"
        labels = [f"{name}_{i}" for i in range(4)]
        steps = " ".join(f"{label}: {self.operations()} goto *{name}[roll(4)];" for label in labels[:-1])
        return f"APART(static void *const {name}[] = {{&&{', &&'.join(labels)}}}; {steps} {labels[-1]}:;);"

    def tangle(self, *_):
        """A loop with two ways in."""
        label = f"middle{next(self.numbers)}"
        return f"if (roll(2)) goto {label}; do {{ {self.operations()} {label}: {self.operations()} }} while (roll(4));"

    def guard(self, depth, in_loop):
        if self.random.random() < 0.3:
            return f"if (fuel-- > 0) x = with_landing({self.call()[:-3]}, x);"
        return f"TRY {{ CLEANUP;\n{self.block(depth, in_loop)}\n}} CATCH {{ {self.operations()} }}"


def random_program(seed):
    return Writer(seed).program()
