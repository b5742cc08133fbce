"""Seeded Nikaia programs."""


def generated(rng):
    def number(depth=2):
        if not depth or rng.random() < 0.4:
            return rng.choice(["a", "b", "x", "y", "xs.len()", str(rng.randint(1, 5))])
        sign = rng.choice(["+", "-", "*", "/", "%", "&", "|", "index"])
        return f"xs[{number(depth - 1)}]" if sign == "index" else f"({number(depth - 1)} {sign} {rng.choice('abxy')})"

    def test():
        return f"{number(1)} {rng.choice(['<', '<=', '==', '!=', '>='])} {number(1)}"

    def statements(depth, looping):
        def inner(loop=looping):
            return "{\n" + statements(depth - 1, loop) + "\n}"

        simple = [lambda: f"{rng.choice('xy')} {rng.choice(['=', '+=', '-='])} {number()}", lambda: f"assert({test()})",
                  lambda: f"xs[{number(1)}] = {number(1)}", lambda: f"xs.push({number(1)})", lambda: "bump(y)",
                  lambda: "x = xs.pop() ?? 3", lambda: f"y = pick({number(1)}) catch {{ x }}",
                  lambda: f"{rng.choice(['break', 'continue']) if looping else 'return'} if {test()}"]  # fmt: skip
        nested = [lambda: f"if {test()} {inner()} else {inner()}", lambda: f"for i in 0..<{number(0)} {inner(True)}",
                  lambda: f"while x < {number(0)} {{ x += 1\n{inner(True)} }}"]  # fmt: skip
        return "\n".join(rng.choice(simple + nested * (2 * depth > 0))() for _ in range(rng.randint(1, 3)))

    return f"""enum Fault {{ Negative }}
fn bump(mut n: int) {{ n = n % 7 + 1 }}
fn pick(n: int) -> int throws {{ throw Fault::Negative if n < 0; n }}
fn main(a: int, b: int) {{ let mut x: int = 0; let mut y: int = 1; let mut xs: Vec[int] = [1, 2, 3]
{statements(2, False)}
println(f"{{x}} {{y}} {{xs.len()}}") }}"""
