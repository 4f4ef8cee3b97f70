"""Writes shaders/wgsl/library/f64_tables.wgsl: the constants of the float64 math functions.

python scripts/f64_tables.py
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

OUTPUT = Path(__file__).parent.parent / "shaders/wgsl/library/f64_tables.wgsl"
TERMS = 12
NODES = 60
# Enough words of 1 / 2 pi for the largest float64.
TURN_WORDS = 21

mp.prec = 64 * (TURN_WORDS + 1)


@dataclass(frozen=True)
class Fit:
    """A polynomial P(x) that approximates `function` between `low` and `high`."""

    name: str
    meaning: str
    function: Callable[[mpf], mpf]
    low: mpf
    high: mpf
    weight: Callable[[mpf], mpf] = lambda _: mpf(1)

    def nodes(self) -> list[mpf]:
        """Chebyshev's points, on which least squares comes close to the least worst error."""
        angles = (mp.pi * (k + mpf(0.5)) / NODES for k in range(NODES))
        return [self.low + (self.high - self.low) * (1 + mp.cos(angle)) / 2 for angle in angles]

    def coefficients(self) -> list[int]:
        """In units of 2^-63, highest power first."""
        powers = mp.matrix([[self.weight(x) * x**n for n in reversed(range(TERMS))] for x in self.nodes()])
        values = mp.matrix([self.weight(x) * self.function(x) for x in self.nodes()])
        return [int(mp.nint(c * 2**63)) for c in mp.lu_solve(powers, values)]

    def error(self, coefficients: list[int], x: mpf) -> mpf:
        total = mpf(0)
        for coefficient in coefficients:
            total = total * x + mpf(coefficient) / 2**63
            assert -0.25 < total < 1.75, f"a partial sum of {self.name} leaves the range of real_polynomial"
        return abs(total - self.function(x)) * self.weight(x)

    def wgsl(self) -> str:
        coefficients = self.coefficients()
        bits = int(-mp.log(max(self.error(coefficients, x) for x in self.nodes()), 2))
        interval = f"x from {mp.nstr(self.low, 3)} to {mp.nstr(self.high, 3)}"
        comment = f"// {self.meaning}, for {interval}, to 2^-{bits}."
        return f"{comment}\nconst {self.name}_POLYNOMIAL = Polynomial(\n{rows(coefficients)});\n"


def over_root(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    """An odd function f(t) / t, in terms of t^2 or -t^2."""
    return lambda x: function(mp.sqrt(abs(x))) / mp.sqrt(abs(x))


def erfc_argument(x: mpf) -> mpf:
    return (1 - 3 * x) / (1 + x)


def gaussian(x: mpf) -> mpf:
    return mp.exp(-(erfc_argument(x) ** 2))


FITS = [
    Fit("EXP2", "(2^x - 1) / x", lambda x: (2**x - 1) / x, mpf(-0.5), mpf(0.5)),
    Fit("LOG2", "atanh(t) / (t ln 2) with x = t^2", over_root(lambda t: mp.atanh(t) / mp.ln2), mpf(0), mpf(0.0295)),
    Fit("SINE", "sin(t pi / 2) / t with x = -t^2", over_root(lambda t: mp.sinpi(t / 2)), mpf(-1), mpf(0)),
    Fit(
        "ARCTANGENT",
        "atan(t) / (t pi / 4) with x = -t^2",
        over_root(lambda t: mp.atan(t) * 4 / mp.pi),
        mpf(-0.172),
        mpf(0),
    ),
    Fit("ERF", "erf(t) / t with x = -t^2", over_root(mp.erf), mpf(-1), mpf(0)),
    Fit(
        "ERFC",
        "erfc(t) exp(t^2) with x = (1 - t) / (3 + t), weighted by exp(-t^2)",
        lambda x: mp.erfc(erfc_argument(x)) / gaussian(x),
        mpf(-5) / 9,
        mpf(0),
        gaussian,
    ),
]


def words(value: int) -> str:
    return f"vec2u(0x{value % 2**32:08x}u, 0x{(value >> 32) % 2**32:08x}u)"


def rows(values: list[int]) -> str:
    return "".join(f"    {', '.join(map(words, values[at : at + 3]))},\n" for at in range(0, len(values), 3))


def real(name: str, value: mpf) -> str:
    fraction, exponent = mp.frexp(value)
    return f"const REAL_{name} = Real(0u, {exponent - 1}, {words(int(mp.nint(fraction * 2**64)))});\n"


def turns_per_radian() -> str:
    bits = int(2 ** (64 * (TURN_WORDS - 2)) / (2 * mp.pi))
    table = rows([bits >> (64 * at) for at in reversed(range(TURN_WORDS))])
    return f"// The bits of 1 / 2 pi, after 128 zeros.\nconst TURNS_PER_RADIAN = array(\n{table});\n"


def main() -> None:
    reals = {"LOG2_E": 1 / mp.ln2, "LN_2": +mp.ln2, "LOG10_2": mp.log10(2), "QUARTER_PI": mp.pi / 4}
    sections = [
        "// The constants of the float64 math functions. Written by scripts/f64_tables.py: do not edit.\n",
        "".join(real(name, value) for name, value in reals.items()),
        f"const POLYNOMIAL_TERMS = {TERMS}u;\n",
        "// Coefficients in units of 2^-63, highest power first.\nalias Polynomial = array<vec2u, POLYNOMIAL_TERMS>;\n",
        *(fit.wgsl() for fit in FITS),
        turns_per_radian(),
    ]
    OUTPUT.write_text("\n".join(sections))


if __name__ == "__main__":
    main()
