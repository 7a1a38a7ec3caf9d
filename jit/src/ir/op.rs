//! Types and operations. Every operation is defined for all its inputs, to the bit.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    /// No result.
    Unit,
    /// Abstract: a mask register, a vector of all-ones lanes or a flag, as the target has it.
    Bool,
    I32,
    F32,
    /// An address or a set of lanes. Always the same in every lane.
    I64,
    /// What a load of several words gives. [`Op::Word`] takes it apart.
    Words,
}

/// The shape of a load or store, at `base + offset + displacement + stride * lane`.
/// The offset is signed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    /// Bytes in an element: 1, 2, 4 or 8. Narrow elements are zero-extended.
    pub size: u8,
    /// Consecutive elements: 1, or 2 or 4 words.
    pub count: u8,
    /// The memory doesn't change while the function runs, so the load may be moved or merged.
    pub constant: bool,
    /// A hint that the memory is large, and likely to be read from start to end.
    pub streams: bool,
    /// A hint that the load is seldom run.
    pub seldom: bool,
    pub displacement: i32,
    pub stride: i32,
}

impl Access {
    pub const WORD: Self = Self {
        size: 4,
        count: 1,
        constant: false,
        streams: false,
        seldom: false,
        displacement: 0,
        stride: 0,
    };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    UMin,
    UMax,
    Exchange,
    /// Takes the expected value as a last argument.
    CompareExchange,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Atomic {
    pub op: AtomicOp,
    /// Other threads may see the memory.
    pub shared: bool,
    /// Done once for all lanes, not once by each: what the vectorizer leaves to the back end.
    pub once: bool,
}

impl AtomicOp {
    pub(crate) const ALL: [Self; 10] = {
        use AtomicOp::*;
        [Add, And, Or, Xor, Min, Max, UMin, UMax, Exchange, CompareExchange]
    };

    /// The operand that changes nothing.
    pub(crate) fn neutral(self) -> Option<u32> {
        Some(match self {
            Self::Add | Self::Or | Self::Xor | Self::UMax => 0,
            Self::And | Self::UMin => u32::MAX,
            Self::Min => i32::MAX as u32,
            Self::Max => i32::MIN as u32,
            Self::Exchange | Self::CompareExchange => return None,
        })
    }

    /// The operation that makes the new value from the old one and the operand.
    pub(crate) fn combiner(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::Add,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::Min => Op::Min,
            Self::Max => Op::Max,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::Exchange | Self::CompareExchange => return None,
        })
    }
}

/// What the verifier asks of an operation's types.
pub(crate) enum Signature {
    /// So many arguments, and a result, all of one type from the list.
    Same(usize, &'static [Type]),
    /// Two arguments of one type from the list, and a `Bool` result.
    Compare(&'static [Type]),
    Exact(&'static [Type], Type),
    /// The verifier has a rule of its own.
    Special,
}

macro_rules! operations {
    (
        plain { $($(#[$doc:meta])* $op:ident $name:literal $signature:expr;)* }
        $($rest:tt)*
    ) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Op { $($(#[$doc])* $op,)* $($rest)* }

        impl Op {
            /// The operations that carry no data, with their names in the text form.
            pub(crate) const PLAIN: &[(Self, &str)] = &[$((Self::$op, $name)),*];

            pub(crate) fn signature(self) -> Signature {
                use {Signature::*, Type::*};
                const INTEGER: &[Type] = &[I32, I64];
                const BITS: &[Type] = &[Bool, I32, I64];
                match self {
                    $(Self::$op => $signature,)*
                    _ => Special,
                }
            }
        }
    };
}

operations! {
    plain {
        Add "add" Same(2, INTEGER);
        Sub "sub" Same(2, INTEGER);
        Mul "mul" Same(2, INTEGER);
        /// The high half of the unsigned product.
        MulHigh "mulhigh" Same(2, &[I32]);
        /// Unsigned division. A divisor of zero acts as one.
        UDiv "udiv" Same(2, &[I32]);
        And "and" Same(2, BITS);
        /// `a & !b`.
        AndNot "andnot" Same(2, &[Bool]);
        Or "or" Same(2, BITS);
        Xor "xor" Same(2, BITS);
        Not "not" Same(1, &[Bool]);
        /// Shift counts are taken modulo the width.
        Shl "shl" Same(2, INTEGER);
        Shr "shr" Same(2, INTEGER);
        Sar "sar" Same(2, &[I32]);
        Min "min" Same(2, &[I32]);
        Max "max" Same(2, &[I32]);
        UMin "umin" Same(2, &[I32]);
        UMax "umax" Same(2, &[I32]);
        Eq "eq" Compare(INTEGER);
        Ne "ne" Compare(INTEGER);
        Lt "lt" Compare(&[I32]);
        Le "le" Compare(&[I32]);
        ULt "ult" Compare(&[I32]);
        ULe "ule" Compare(&[I32]);

        /// Each 16-bit half times its counterpart: the low bits.
        Mul16 "mul16" Same(2, &[I32]);
        /// Each unsigned 16-bit half times its counterpart: the high bits.
        MulHigh16 "mulhigh16" Same(2, &[I32]);
        /// The sum of the products of the signed 16-bit halves.
        Dot16 "dot16" Same(2, &[I32]);

        FAdd "fadd" Same(2, &[F32]);
        FSub "fsub" Same(2, &[F32]);
        FMul "fmul" Same(2, &[F32]);
        FDiv "fdiv" Same(2, &[F32]);
        /// `a * b + c`, rounded once.
        Fma "fma" Same(3, &[F32]);
        /// `a * b - c`, rounded once.
        Fms "fms" Same(3, &[F32]);
        /// `c - a * b`, rounded once.
        Fnma "fnma" Same(3, &[F32]);
        /// `if a < b { a } else { b }`, so `b` if either is NaN.
        FMin "fmin" Same(2, &[F32]);
        /// `if a > b { a } else { b }`, so `b` if either is NaN.
        FMax "fmax" Same(2, &[F32]);
        Neg "neg" Same(1, &[F32]);
        Abs "abs" Same(1, &[F32]);
        Sqrt "sqrt" Same(1, &[F32]);
        Floor "floor" Same(1, &[F32]);
        Ceil "ceil" Same(1, &[F32]);
        Trunc "trunc" Same(1, &[F32]);
        /// To the nearest integer, ties to even.
        Round "round" Same(1, &[F32]);
        FEq "feq" Compare(&[F32]);
        FNe "fne" Compare(&[F32]);
        FLt "flt" Compare(&[F32]);
        FLe "fle" Compare(&[F32]);
        FNotLt "fnotlt" Compare(&[F32]);
        FNotLe "fnotle" Compare(&[F32]);

        /// From a signed integer.
        ToFloat "tofloat" Exact(&[I32], F32);
        UToFloat "utofloat" Exact(&[I32], F32);
        /// `i32::MIN` for NaN and for what is out of range.
        TruncToInt "trunctoint" Exact(&[F32], I32);
        /// Ties to even. `i32::MIN` for NaN and for what is out of range.
        RoundToInt "roundtoint" Exact(&[F32], I32);
        /// The bits of the nearest half-precision number.
        ToHalf "tohalf" Exact(&[F32], I32);
        /// From the half-precision number in the low 16 bits.
        FromHalf "fromhalf" Exact(&[I32], F32);
        /// Between `I32` and `F32`.
        Bitcast "bitcast" Special;
        /// Zero-extends a value that is the same in every lane.
        Widen "widen" Exact(&[I32], I64);
        Narrow "narrow" Exact(&[I64], I32);
        /// The index of the lowest set bit, and 63 for zero.
        LowestBit "lowestbit" Exact(&[I64], I32);
        /// `if a { b } else { c }`.
        Select "select" Special;
        /// A value that nothing depends on. It lets passes drop selects.
        Undef "undef" Special;

        /// The pointer that the function was called with.
        Arg "arg" Exact(&[], I64);
        Lane "lane" Exact(&[], I32);
        Lanes "lanes" Exact(&[], I32);
        /// Whether the argument holds in any lane, executing or not.
        Any "any" Exact(&[Bool], Bool);
        /// A bit for each lane, executing or not.
        Ballot "ballot" Exact(&[Bool], I64);
        /// Each lane takes its own bit.
        LaneBit "lanebit" Exact(&[I64], Bool);
        /// The value in lane 0.
        First "first" Exact(&[I32], I32);
        /// Whether the lane is executing, for other lanes to read.
        Active "active" Exact(&[], Bool);
        /// Every lane of the workgroup finishes what comes before, before any goes on.
        Barrier "barrier" Exact(&[], Unit);
        /// `base, offset`: a hint that texels near these will be wanted. Only lanes on the diagonals
        /// of each square of 16 are heeded, and the addresses needn't be valid.
        Prefetch "prefetch" Exact(&[I64, I32], Unit);
        /// Starts a shader's time afresh.
        Rearm "rearm" Exact(&[], Unit);
        /// Leaves the function at once if the shader's time is up.
        Poll "poll" Exact(&[], Unit);

        /// A parameter of a label. It stands in no region.
        Param "param" Special;
        /// A variable, with its first value. Variables don't outlive the `ssa` pass.
        Declare "declare" Special;
        Get "get" Special;
        Set "set" Special;
        /// `array, index, mask`: zero where the mask is off. Elsewhere the index is in bounds.
        Read "read" Exact(&[I64, I32, Bool], I32);
        /// `array, index, mask, value`.
        Write "write" Exact(&[I64, I32, Bool, I32], Unit);
    }

    Const(u64),
    /// An address in the function's scratch memory, which all lanes share.
    Scratch(u32),
    /// An address in the function's constant data.
    Data(u32),
    /// So many words for each lane, to `Read` and `Write`.
    Array(u32),
    /// Lane `i` of each four takes the value of the lane that bits `2i` and `2i + 1` name.
    Quad(u8),
    Word(u8),
    /// `base, offset, mask`: zero where the mask is off. The mask alone must make it safe, since
    /// lanes that aren't executing may load too.
    Load(Access),
    /// `base, offset, mask, values...`, in lane order.
    Store(Access),
    /// `base, offset, value`: flips the value's bits in memory. Unlike a store, it lets lanes share
    /// an address when all but one of them pass zero. All lanes must be executing, and each quad's
    /// words must be consecutive.
    Toggle(Access),
    /// `base, offset, mask, value`: gives the old value, or zero where the mask is off.
    Atomic(Atomic),
}

impl Op {
    /// Whether the result depends on the arguments alone, so that it may be computed anywhere.
    pub fn is_pure(self) -> bool {
        match self {
            Self::Load(access) => access.constant,
            Self::Active | Self::Param | Self::Declare | Self::Get => false,
            Self::Array(_) | Self::Read => false,
            _ => !self.has_effect(),
        }
    }

    /// Whether the operation matters even if its result is unused.
    pub fn has_effect(self) -> bool {
        matches!(
            self,
            Self::Barrier
                | Self::Prefetch
                | Self::Rearm
                | Self::Poll
                | Self::Set
                | Self::Write
                | Self::Store(_)
                | Self::Toggle(_)
                | Self::Atomic(_)
        )
    }

    pub(crate) fn commutes(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | MulHigh | And | Or | Xor | Min | Max | UMin | UMax | Eq | Ne)
            || matches!(
                self,
                Mul16 | MulHigh16 | Dot16 | FAdd | FMul | Fma | Fms | Fnma | FEq | FNe
            )
    }

    /// The comparison with the opposite result, and whether it takes its arguments swapped.
    pub(crate) fn negated(self) -> Option<(Self, bool)> {
        use Op::*;
        const PAIRS: [(Op, Op, bool); 6] = [
            (Eq, Ne, false),
            (Lt, Le, true),
            (ULt, ULe, true),
            (FEq, FNe, false),
            (FLt, FNotLt, false),
            (FLe, FNotLe, false),
        ];
        let &(a, b, swap) = PAIRS.iter().find(|&&(a, b, _)| a == self || b == self)?;
        Some((if a == self { b } else { a }, swap))
    }

    /// Roughly how many simple instructions the operation is worth.
    pub(crate) fn cost(self) -> u32 {
        use Op::*;
        match self {
            Const(_) | Undef | Arg | Lane | Lanes | Scratch(_) | Data(_) | Array(_) => 0,
            Bitcast | Word(_) | Declare | Get | Set | Active | Rearm | Poll => 0,
            FDiv | Sqrt | Read | Load(_) => 4,
            UDiv | Write | Store(_) | Toggle(_) | Atomic(_) | Barrier => 16,
            _ => 1,
        }
    }
}
