"""The identifiers that printed C++ must not define."""

from __future__ import annotations

import re

_WORDS = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept
    const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if import inline int long module mutable namespace new noexcept not not_eq nullptr operator
    or or_eq private protected public register reinterpret_cast requires restrict return short
    signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile while xor
    xor_eq
    main std pto half assert errno stdin stdout stderr linux unix offsetof likely unlikely aicore
    block_idx block_num get_block_idx get_block_num set_flag wait_flag pipe_barrier mem_bar
    set_mask_norm set_vector_mask get_subblockid get_subblockdim g_coreType
    alloca assert_perror issubnormal math_errhandling sched_priority strdupa strndupa timeradd
    timerclear timercmp timerisset timersub va_arg va_copy va_end va_start
    """.split()
)

#: The C library's functions. Each may also end in `f`, for single precision.
_FUNCTIONS = frozenset(
    """
    abort abs access acos acosh alarm asin asinh atan atan2 atanh atoi bind calloc cbrt ceil clock
    clone close copysign cos cosh div dup erf erfc exit exp exp2 exp10 expm1 fabs fdim floor fma fmax
    fmin fmod fork free frexp gamma getc hypot index isinf isnan j0 j1 jn kill labs ldexp lgamma link
    log log10 log1p log2 logb malloc max memcmp memcpy memmove memset min modf nan nearbyint
    nextafter nice open pause pipe pow printf putc puts qsort raise rand random read realloc
    remainder remove rename rint round scanf select signal sin sincos sinh sleep sqrt stat strcmp
    strcpy strlen sync system tan tanh tgamma time trunc wait write y0 y1 yn _exit
    """.split()
)

#: The other types, variables and macros that the headers put in the global namespace.
_GLOBALS = frozenset(
    """
    all_events_v daylight environ fd_mask fd_set getdate_err is_event opPipeList optarg opterr optind
    optopt program_invocation_name program_invocation_short_name signgam timezone tzname u_char u_int
    u_long u_short uint ulong ushort va_list
    AICORE ASSERT BUFSIZ CSIGNAL EOF FILE INFINITY MAXFLOAT NAN NFDBITS NORM NORMAL NULL NZERO PRELOAD
    BYTE_ORDER CLOCKS_PER_SEC DEBUG_CHECK DL_CALL_FCT GM_ADDR MAN_DBL MAP_INSTR_IMPL NR_OPEN
    POST_UPDATE SKIP_IF_RANKS_LT TEMP_FAILURE_RETRY TIME_UTC TIMER_ABSTIME TTILE_ASSIGN WORD_BIT
    CommMpiFinalize CommMpiInit CopyIn CopyOut GetBit HcclHostBarrier LocalMem MXType P_tmpdir SetBitOn
    """.split()
)

#: pto-isa's headers bring all of `std` into the global namespace.
_STANDARD_CLASSES = frozenset(
    """
    any array atomic bitset byte complex deque divides function greater hash identity less list map
    minus modulus multiplies negate optional pair plus queue rank ratio set span stack string thread
    tuple variant vector
    """.split()
)

#: Families of global names, none of which a kernel is likely to want.
_GLOBAL_FAMILIES = re.compile(
    r"""
    _[_A-Z]\w* | acl(rt)?[A-Z]\w* | Dl_\w+ | Lmid_t
    | (u_?)?(b?float|char|hifloat|int)(\d\w*|_\w+|max|ptr)?_t
    | (blk|c?addr|clock|cpu_set|daddr|dev|double|error|event|fpos|fs|[gup]?id|ino
        |key|l*div|locale|l?off|max_align|mbstate|mode|nlink|nullptr|pipe|pthread|ptrdiff|(u_)?quad
        |register|sem|sigset|socklen|s?size|s?useconds|timer?|wc|wint)
        (cnt|size|id|blk|fil|har|trans|type|64)*_t
    | E(2BIG|ACCES|ADDR|ADV|AFNO|AGAIN|ALREADY|BAD|BFONT|BUSY|CANCELED|CHILD|CHRNG|COMM|CONN|DEAD|DEST
        |DOM|DOTDOT|DQUOT|EXIST|FAULT|FBIG|HOST|HWPOISON|IDRM|ILSEQ|INPROGRESS|INTR|INVAL|IO|IS|KEY
        |L[23]|LIB|LNRNG|LOOP|MEDIUM|MFILE|MLINK|MSGSIZE|MULTIHOP|NA|NET|NFILE|NO|NXIO|OPNOT|OVERFLOW
        |OWNER|PERM|PFNO|PIPE|PROTO|RANGE|REM|RESTART|RFKILL|ROFS|SHUTDOWN|SOCKT|SPIPE|SR|STALE|STRPIPE
        |TIME|TOOMANY|TXTBSY|UCLEAN|UNATCH|USERS|WOULDBLOCK|XDEV|XFULL)[A-Z]*
    | SNAN\w* | W(CONTINUED|EOF|EXIT|IF|NO|STOP|TERMSIG|UNTRACED)[A-Z]*
    | (ACL|ADJ|ARCH|ASCEND|ASCENDC|ASC|ATOMIC_\w+_LOCK|ATOMIC_(FLAG|VAR)|BC|BOOL|CCE|CHAR|CLOCK|CLONE
        |CLOSE|CPU|ELEMENT|EVENT|EXIT|F|FD|FP|HALF|HCCL|HUGE|ITIMER|KERNEL_(TASK|TYPE)|L|LC|LM|M|MATH
        |MB|MOD|MODE|NL|OP|PAT|PIPE|PTHREAD|PTO|RENAME|RTLD|SCHED|SEEK|SEM|SIG|STA|SYS|TGET|TIMESPEC
        |TIMEVAL|XATTR)_\w+
    | (U?INT\w*|U?L?LONG|[SUW]CHAR|U?SHRT|S?SIZE|PTRDIFF|WINT)_(MIN|MAX|WIDTH|BIT|C|LONG_M..)
    | (AIO\w+|ARG|COLL\w+|DELAYTIMER|EXPR_NEST|F16|FOPEN|IOV|LINE|LINK|MQ_PRIO|\w*NAME|NGROUPS|PATH|RAND
        |RE_DUP|RTSIG|TMP)_MAX
    | CAST_(RINT|ROUND|FLOOR|CEIL|TRUNC|ODD|NONE) | (comparison|cookie|pthread)_\w+_t
    | MAX_(CANON|INPUT|\w+_(NUM|SZ)) | EXP_\w*DBL\w* | SET_\w+_HPP
    | [A-Z]\w*_(HPP|H|OK|ENDIAN|FILENO|OP_DEF)
    """,
    re.VERBOSE,
)

#: Families of names that no variable may have either: macros, and the types of vector registers.
_FAMILIES = re.compile(
    r"[bl]e\d\dtoh|hto[bl]e\d\d|pthread_cleanup_\w+|acl(rt)?[A-Z]\w*"
    r"|vector_(bool|align|address|([suf]|bf|hif)\d\w*)"
)

# The libraries' macros, enumerators, classes and calls start with a capital; C's types end in _t.
_LIBRARY_STYLE = re.compile(r"[A-Z]\w+|(?!v_)\w+_t")


def is_taken(name: str) -> bool:
    """Whether the language, or a macro that starts in lower case, leaves the name to nothing else."""
    return name in _WORDS or _FAMILIES.fullmatch(name) is not None


def has_library_style(name: str) -> bool:
    """Whether the name looks like one that a header may define.

    Variables avoid all such names. Renaming one is harmless, as no other file refers to it.
    """
    return _LIBRARY_STYLE.fullmatch(name) is not None


def is_global(name: str) -> bool:
    """Whether the headers are known to define the name outside any namespace."""
    is_function = name in _FUNCTIONS or name.removesuffix("f") in _FUNCTIONS
    return is_function or name in _GLOBALS or _GLOBAL_FAMILIES.fullmatch(name) is not None


def may_be_a_class(name: str) -> bool:
    """Whether a namespace that is in use may have a class of this name, which makes a call ambiguous."""
    return name[0].isupper() or name in _STANDARD_CLASSES
