"""A small language for writing machine code in Python.

Arithmetic on a Value emits instructions, and `with` blocks emit loops and branches. A Python number, or a scalar beside
a vector, is broadcast. Floating-point instructions carry no fast-math flag: LLVM keeps them as written.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir

from howfar.codegen.target import Target

Type: TypeAlias = Any
Operand: TypeAlias = "Value | float"

BOOL, BYTE, INT16, INT32, INT, INT128 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64, 128))
SINGLE, DOUBLE, VOID, POINTER = ir.FloatType(), ir.DoubleType(), ir.VoidType(), ir.PointerType()


def float_type(dtype: np.dtype[np.floating]) -> Type:
    return SINGLE if dtype.itemsize == 4 else DOUBLE


def vector_of(element: Type, lanes: int) -> Type:
    """Return a vector type; with one lane, the element itself."""
    return element if lanes == 1 else ir.VectorType(element, lanes)


def bits_of(element: Type) -> int:
    return 32 if element == SINGLE else 64 if element in (DOUBLE, POINTER) else int(element.width)


def _mangled(kind: Type) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{_mangled(kind.element)}"
    return "p0" if kind == POINTER else f"{'f' if kind in (SINGLE, DOUBLE) else 'i'}{bits_of(kind)}"


def _arithmetic(on_floats: str, on_integers: str) -> tuple[Callable[..., "Value"], Callable[..., "Value"]]:
    def forward(self: "Value", other: Operand) -> "Value":
        a, b = self.code.unify(self, other)
        return Value(self.code, getattr(self.code.builder, on_floats if a.is_float else on_integers)(a.ir, b.ir))

    return forward, lambda self, other: forward(self.like(other), self)


def _comparison(sign: str) -> Callable[..., "Value"]:
    def compare(self: "Value", other: Operand) -> "Value":
        a, b = self.code.unify(self, other)
        floats = self.code.builder.fcmp_unordered if sign == "!=" else self.code.builder.fcmp_ordered
        return Value(self.code, (floats if a.is_float else self.code.builder.icmp_signed)(sign, a.ir, b.ir))

    return compare


class Value:
    """A number, a flag or a vector of either, at run time. Integers are signed."""

    __slots__ = ("code", "element", "ir", "lanes")

    def __init__(self, code: "Function", value: Any) -> None:
        self.code, self.ir = code, value
        kind = value.type
        self.element: Type = kind.element if isinstance(kind, ir.VectorType) else kind
        self.lanes: int = kind.count if isinstance(kind, ir.VectorType) else 1

    @property
    def is_float(self) -> bool:
        return not isinstance(self.element, ir.IntType)

    __add__, __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub")
    __mul__, __rmul__ = _arithmetic("fmul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv", "")
    __floordiv__, __rfloordiv__ = _arithmetic("", "udiv")  # of counts and positions, which are never negative
    __mod__, __rmod__ = _arithmetic("frem", "urem")
    __and__, __rand__ = _arithmetic("", "and_")
    __or__, __ror__ = _arithmetic("", "or_")
    __xor__, __rxor__ = _arithmetic("", "xor")
    __lshift__, __rlshift__ = _arithmetic("", "shl")
    __rshift__, __rrshift__ = _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))  # type: ignore[assignment]

    def __bool__(self) -> bool:
        raise TypeError("A run-time value cannot decide a Python `if`. Use Function.when or Value.choose.")

    def __neg__(self) -> "Value":
        return Value(self.code, self.code.builder.fneg(self.ir)) if self.is_float else 0 - self

    def __invert__(self) -> "Value":
        return self ^ -1

    def __abs__(self) -> "Value":
        return self.apply("fabs")

    def __getitem__(self, lane: Operand) -> "Value":
        return Value(self.code, self.code.builder.extract_element(self.ir, self.code.value(lane).ir))

    def like(self, other: Operand) -> "Value":
        """Return a Python number as a value of this type."""
        return self.code.value(other, self.ir.type)

    def apply(self, intrinsic: str, *others: Operand) -> "Value":
        """Call an LLVM intrinsic whose arguments and result have one type."""
        args = self.code.unify(self, *others)
        return self.code.intrinsic(intrinsic, args[0].ir.type, args)

    def fma(self, factor: Operand, addend: Operand) -> "Value":
        """Return self * factor + addend, rounded once where the CPU can."""
        return self.apply("fma", factor, addend) if self.code.target.has_fma else self * factor + addend

    def choose(self, yes: Operand, no: Operand) -> "Value":
        """Return `yes` where this flag is set, else `no`."""
        a, b = (value.splat(self.lanes) for value in self.code.unify(yes, no))
        return Value(self.code, self.code.builder.select(self.ir, a.ir, b.ir))

    def min(self, other: Operand) -> "Value":
        """Return the smaller, in one instruction: `other` if either is NaN."""
        return (self < other).choose(self, other)

    def max(self, other: Operand) -> "Value":
        """Return the larger, in one instruction: `other` if either is NaN."""
        return (self > other).choose(self, other)

    def to(self, element: Type) -> "Value":
        """Convert each number. A flag becomes 0 or 1, and a float is truncated to an integer."""
        if element == self.element:
            return self
        floats, wider = not isinstance(element, ir.IntType), bits_of(element) > bits_of(self.element)
        if self.is_float:
            how = ("fpext" if wider else "fptrunc") if floats else "fptosi"
        elif self.element == BOOL:
            how = "uitofp" if floats else "zext"
        else:
            how = "sitofp" if floats else "sext" if wider else "trunc"
        return Value(self.code, getattr(self.code.builder, how)(self.ir, vector_of(element, self.lanes)))

    def view(self, element: Type) -> "Value":
        """Return the same bits as numbers of another type."""
        lanes = self.lanes * bits_of(self.element) // bits_of(element)
        return Value(self.code, self.code.builder.bitcast(self.ir, vector_of(element, lanes)))

    def splat(self, lanes: int) -> "Value":
        """Return a scalar in every lane, and a vector as it is."""
        if self.lanes >= lanes:
            return self
        kind = vector_of(self.element, lanes)
        first = Value(self.code, self.code.builder.insert_element(ir.Constant(kind, ir.Undefined), self.ir, INT32(0)))
        return first.shuffle(first, [0] * lanes)

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        """Pick lanes from this vector followed by the other."""
        picks = ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes) if any(lanes) else None)
        return Value(self.code, self.code.builder.shuffle_vector(self.ir, other.ir, picks))

    def as_bits(self) -> "Value":
        """Return a vector of flags as one integer, with a bit for each lane."""
        packed = self.view(ir.IntType(self.lanes))
        return packed if self.lanes == 64 else Value(self.code, self.code.builder.zext(packed.ir, INT))

    def fold(self, combine: "Callable[[Value, Value], Value]") -> "Value":
        """Combine a vector's lanes into one value."""
        if self.lanes == 2:
            return combine(self[0], self[1])
        low, high = (self.shuffle(self, range(start, start + self.lanes // 2)) for start in (0, self.lanes // 2))
        return combine(low, high).fold(combine)

    def any(self) -> "Value":
        return self if self.lanes == 1 else self.view(ir.IntType(self.lanes)) != 0


def balanced(combine: Callable[[Value, Value], Value], values: list[Value]) -> Value:
    """Combine values as a tree, whose levels the CPU can overlap."""
    half = len(values) // 2
    return combine(balanced(combine, values[:half]), balanced(combine, values[half:])) if half else values[0]


class Pointer:
    """The address of some numbers. Offsets count numbers, and no alignment is assumed."""

    def __init__(self, code: "Function", address: Any, element: Type) -> None:
        self.code, self.ir, self.element = code, address, element

    @property
    def address(self) -> Value:
        return Value(self.code, self.code.builder.ptrtoint(self.ir, INT))

    def __add__(self, offset: Operand) -> "Pointer":
        if isinstance(offset, int) and offset == 0:
            return self
        moved = self.code.builder.gep(self.ir, [self.code.value(offset).ir], source_etype=self.element)
        return Pointer(self.code, moved, self.element)

    def __getitem__(self, index: Operand) -> Value:
        return self.load(index)

    def __setitem__(self, index: Operand, value: Operand) -> None:
        self.code.builder.store(self.code.value(value, self.element).ir, (self + index).ir, align=1)

    def load(self, index: Operand, lanes: int = 1) -> Value:
        kind = vector_of(self.element, lanes)
        return Value(self.code, self.code.builder.load((self + index).ir, typ=kind, align=1))

    def prefetch(self) -> None:
        """Start to bring this address into the second-level cache. It need not be valid."""
        self.code.intrinsic("prefetch", VOID, [self, *(self.code.value(flag, INT32) for flag in (0, 2, 1))])

    def of(self, element: Type) -> "Pointer":
        """Return the same address as that of another type."""
        return Pointer(self.code, self.ir, element)

    def follow(self, index: Operand, element: Type) -> "Pointer":
        """Return the address that is stored at an index."""
        return Pointer(self.code, self.code.builder.load((self + index).ir, typ=POINTER), element)


class Array:
    """A NumPy array as an argument. Reading its header here costs nothing; asking Python for an address takes 1 us."""

    def __init__(self, code: "Function", address: Any) -> None:
        # After the object header, NumPy's stable PyArrayObject holds: data, ndim, shape, strides.
        self.pointer = Pointer(code, address, BYTE)
        self._fields = (self.pointer + object.__basicsize__).of(INT)

    def data(self, element: Type) -> Pointer:
        return self._fields.follow(0, element)

    def shape(self, axis: int) -> Value:
        return self._fields.follow(2, INT)[axis]

    def stride(self, axis: int) -> Value:
        """Return the step along an axis, in bytes."""
        return self._fields.follow(3, INT)[axis]


class Variable:
    """A value that changes. It ends up in a register."""

    def __init__(self, code: "Function", first: Value) -> None:
        self._place, self._lanes = code.stack(first.element, first.lanes), first.lanes
        self.value = first

    @property
    def value(self) -> Value:
        return self._place.load(0, self._lanes)

    @value.setter
    def value(self, value: Operand) -> None:
        self._place[0] = self._place.code.value(value, self._place.element).splat(self._lanes)


class Function:
    """One function under construction. Each parameter is Array, Pointer (to 64-bit integers) or a number type."""

    def __init__(self, module: Any, target: Target, name: str, parameters: Sequence[Any], returns: Type = VOID) -> None:
        self.target, self.parameters, self.returns = target, parameters, returns
        self.linked: list[Any] = []
        types = [POINTER if kind in (Array, Pointer) else kind for kind in parameters]
        self.ir = ir.Function(module, ir.FunctionType(returns, types), name)
        self._entry = ir.IRBuilder(self.ir.append_basic_block())
        self.builder = ir.IRBuilder(self.ir.append_basic_block())
        self._entry.position_before(self._entry.branch(self.builder.block))
        self.args: list[Any] = [
            Array(self, arg) if kind is Array else Pointer(self, arg, INT) if kind is Pointer else Value(self, arg)
            for kind, arg in zip(parameters, self.ir.args, strict=True)
        ]

    def value(self, operand: Operand, kind: Type = INT) -> Value:
        """Return a Python number as a constant, and a value as it is."""
        if isinstance(operand, Value):
            return operand
        element = kind.element if isinstance(kind, ir.VectorType) else kind
        number = ir.Constant(element, int(operand) if isinstance(element, ir.IntType) else float(operand))
        return Value(self, number if element is kind else ir.Constant(kind, [number] * kind.count))

    def unify(self, *operands: Operand) -> list[Value]:
        """Give operands one type."""
        values = [operand for operand in operands if isinstance(operand, Value)] or [self.value(0)]
        widest = max(values, key=lambda value: value.lanes)
        return [widest.like(operand).splat(widest.lanes) for operand in operands]

    def lane_numbers(self, lanes: int, element: Type = INT) -> Value:
        return Value(self, ir.Constant(ir.VectorType(element, lanes), list(range(lanes))))

    def vector(self, lanes: Sequence[Value]) -> Value:
        """Return some scalars as one vector."""
        vector = ir.Constant(vector_of(lanes[0].element, len(lanes)), ir.Undefined)
        for number, lane in enumerate(lanes):
            vector = self.builder.insert_element(vector, lane.ir, INT32(number))
        return Value(self, vector)

    def variable(self, first: Operand) -> Variable:
        return Variable(self, self.value(first))

    def stack(self, element: Type, count: int) -> Pointer:
        """Reserve memory for the length of the call."""
        place = self._entry.alloca(ir.ArrayType(element, count))
        place.type, place.align = POINTER, 64  # llvmlite gives it a typed pointer, and all of ours are opaque
        return Pointer(self, place, element)

    def intrinsic(self, name: str, returns: Type, args: Sequence[Value | Pointer], suffix: Type = None) -> Value:
        """Call `llvm.<name>`, in its form for the first argument's type unless `suffix` names another or is ''."""
        suffix = args[0].ir.type if suffix is None else suffix
        return self.external(f"llvm.{name}.{_mangled(suffix)}" if suffix != "" else f"llvm.{name}", returns, args)

    def external(self, name: str, returns: Type, args: Sequence[Value | Pointer]) -> Value:
        module = self.ir.module
        kind = ir.FunctionType(returns, [arg.ir.type for arg in args])
        callee = module.globals.get(name) or ir.Function(module, kind, name)
        return Value(self, self.builder.call(callee, [arg.ir for arg in args]))

    def link(self, kernel: Callable[..., Any], *args: Any) -> Value:
        """Return the address of another kernel, which is kept alive as long as this one."""
        self.linked.append(kernel(self.target, *args))
        return self.value(self.linked[-1].address)

    def call_address(self, address: Value, returns: Type, *args: Value | Pointer) -> Value:
        kind = ir.FunctionType(returns, [arg.ir.type for arg in args])
        return Value(
            self, self.builder.call(self.builder.inttoptr(address.ir, kind.as_pointer()), [a.ir for a in args])
        )

    def finish(self, result: "Operand | None" = None) -> None:
        """Return from the function."""
        if result is None:
            self.builder.ret_void()
        else:
            self.builder.ret(self.value(result, self.returns).ir)

    def when(self, condition: Value, likely: bool | None = None) -> AbstractContextManager[None]:
        """Emit `if condition:`."""
        return self.builder.if_then(condition.ir, likely)  # type: ignore[no-any-return]

    def either(self, condition: Value, likely: bool | None = None) -> AbstractContextManager[Any]:
        """Emit `if condition: ... else: ...`. It gives the two branches, each for a `with`."""
        return self.builder.if_else(condition.ir, likely)  # type: ignore[no-any-return]

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        """Emit `while condition():`."""
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().ir, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
        """Emit `for index in range(start, stop, step):`, for a positive step."""
        index = self.variable(start)
        with self.as_long_as(lambda: index.value < stop):
            now = index.value
            yield now
            index.value = now + step

    @contextmanager
    def each_bit(self, bits: Value) -> Iterator[Value]:
        """Emit a loop over the positions of the bits that are set."""
        left = self.variable(bits)
        with self.as_long_as(lambda: left.value != 0):
            now = left.value
            left.value = now & (now - 1)
            yield self.intrinsic("cttz", INT, [now, self.value(1, BOOL)])

    def forget_memory(self, place: Pointer) -> None:
        """Make LLVM read `place` anew, so that it does not hold the stored values in registers meanwhile."""
        self.builder.asm(ir.FunctionType(VOID, [POINTER]), "", "r,~{memory}", [place.ir], side_effect=True)
