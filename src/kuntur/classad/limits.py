"""The bounds that keep any one expression from stalling or crashing its reader."""

TEXT_CHARS_MAX = 4 * 1024 * 1024
TOKENS_MAX = 100_000
BACKSLASHES_MAX = 250_000
# Parsing, printing and compiling take up to three Python frames a level, of the usual 1,000.
NESTING_MAX = 200
# The heights of all the expressions that are being evaluated at one moment, added up.
EVALUATION_DEPTH_MAX = 400
# A step is one node of an expression, one list item, or CHARS_PER_STEP of a string.
STEPS_MAX = 250_000
# For what a role works out in passing for every job, as a name or a duration, and not once for many.
BRIEF_STEPS_MAX = 10_000
CHARS_PER_STEP = 32
PATTERN_CHARS_MAX = 32 * 1024
PATTERN_HEAP_KIB_MAX = 16 * 1024
