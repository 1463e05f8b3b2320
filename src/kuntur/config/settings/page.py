"""The table of settings as a page: python -m kuntur.config.settings.page > docs/reference/settings.md"""

from kuntur.config.detected import DETECTED
from kuntur.config.settings import SECTIONS
from kuntur.config.settings.setting import Setting

_INTRODUCTION = """\
# Settings

These are the settings that Kuntur acts on. [Configuration](configuration.md) says how to write them, and
what becomes of HTCondor's others. A part in angle brackets stands for a name or number of your choice.

`python -m kuntur.config.settings.page` prints this page from the table in `src/kuntur/config/settings/`.
"""


def render() -> str:
    page = _INTRODUCTION
    for title, settings in SECTIONS.items():
        if settings:
            page += f"\n## {title}\n\n| Name | Type | Default | Meaning |\n|---|---|---|---|\n"
            page += "".join(map(_row, settings))
    return page


def _row(setting: Setting) -> str:
    default = f"`{setting.default}`" if setting.default else "detected" * (setting.name.lower() in DETECTED)
    cells = (f"`{setting.name}`", setting.type, default, setting.description)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    print(render(), end="")
