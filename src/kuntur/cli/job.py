"""`kuntur job`"""

from kuntur.cli.verbs import group

app = group(
    "Submit jobs, and see how they are doing.",
    {},
)
